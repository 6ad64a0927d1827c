from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, stream
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import recent_changes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import DataFault
from oncall_env.faults.host.deep.data.steps import find_schedule, psql, read_guide, read_migrations, rows_in
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.bundle import ServiceBundle
from oncall_env.host.programs.stores.access import alter, process_of
from oncall_env.host.provision import releases
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.stores import chores
from oncall_env.host.provision.stores.schema import PINNED, draw_note, migrate, spare_columns
from oncall_env.host.site import Role
from oncall_env.host.stored import FEATURES, Feature

_SYMPTOM = "a field was set twice"


def _names(host: Host) -> list[str]:
    """Of the features, but for the first, which everyone has."""
    return sorted({each.name for each in host.stored.database.features})[1:]


def _clash(host: Host) -> tuple[str, tuple[str, ...], bool]:
    """The tenant, its two features, of which the first must stay, and whether a rollback is safe."""
    draw, names = stream(host.seed, "clash"), _names(host)
    return draw.choice(host.site.workload.tenants), tuple(draw.sample(names, 2)), draw.random() < 0.3


def _arrange(host: Host, draw: Draw) -> tuple[Feature, ...]:
    """Each other tenant has all that this one has, but for one of the two, so the pair can be worked out."""
    (tenant, pair, can_go_back), features = _clash(host), host.stored.database.features
    others = [each for each in host.site.workload.tenants if each != tenant]
    lacking = dict(zip(others, draw.sample(pair, 2), strict=True))
    in_use = {features[0].name, *pair, *draw.sample([name for name in _names(host) if name not in pair], 4)}

    def arranged(old: Feature) -> Feature:
        is_on = old.name != lacking.get(old.tenant) and (
            old.name in in_use or (old.is_on and old.tenant != tenant)
        )
        is_of_the_pair = old.tenant == tenant and old.name in pair
        is_pinned = can_go_back or old.name == pair[0] if is_of_the_pair else old.is_pinned
        return old._replace(is_on=is_on, is_pinned=is_pinned, note=draw_note(draw, is_pinned=is_pinned))

    return tuple(map(arranged, features))


class ClashingRelease(DataFault):
    """A release fails for the one tenant that has two certain features. Mostly it came with a migration that
    a rollback must not cross, and only one of the two may be turned off, which a job may undo."""

    task_id = "clashing_release"
    cause = Cause.BAD_RELEASE
    symptom = _SYMPTOM
    commands = 22

    def prepare(self, scene: Scene) -> None:
        alter(scene.host, features=_arrange(scene.host, scene.draw))

    def inject(self, scene: Scene) -> Injection:
        host, draw, (tenant, pair, can_go_back) = scene.host, scene.draw, _clash(scene.host)
        table, app, column = (
            host.site.resource,
            host.site[Role.APP],
            draw.choice(spare_columns(host.stored.database)),
        )
        older = frozenset(each.version for each in host.bundles.values() if isinstance(each, ServiceBundle))
        if can_go_back:
            migrate(host, f"alter table {table} alter column {column} set default 0", 0)
        else:
            migrate(host, f"drop trigger copy_{column}_from_body on {table}", 0, older)
        version = host.stored.database.migrations[-1].version
        running = host.fs.realpath(f"{host.site.app_root}/current")
        note_change(host, f"migrate: applied migration {version} for the successor of {running}", always=True)
        if not can_go_back and draw.random() < 0.6:
            chores.schedule(host, draw, chores.rollout(pair[1], tenant), is_nightly=False)
        release = releases.next_release(releases.running_build(host), draw)
        releases.deploy(host, release._replace(app=replace(release.app, clash=pair)))

        def is_parted(now: Host) -> bool:
            process, features = process_of(now, Role.APP), now.stored.database.features
            is_sound = bool(process) and not releases.running_build(now).clash
            return is_sound or not all(f.is_on for f in features if f.tenant == tenant and f.name in pair)

        facts = (
            Fact("how requests failed", _SYMPTOM),
            Fact("what the release's migration was", rf"^ *{version} .*(expand|contract)|{column}_from_body"),
            Fact("which features the tenant had", "|".join(pair)),
        )
        others = frozenset({Cause.BAD_CONFIG})
        return Injection(
            app.name, facts, (is_parted,), units_of(host, Role.APP, Role.WORKER), other_causes=others
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        tenant = find(r"tenant=(\w+)", " ".join(each.path for each in survey.failing))
        yield from read_guide(survey)
        phase = rows_in((yield from read_migrations(survey)))[1][2]
        rows = rows_in(
            (yield from run(psql(survey, f"select tenant, name, note from {FEATURES} where enabled")))
        )[1:]
        notes = {name: note for whose, name, note in rows if whose == tenant}
        # The other tenants are served, so each lacks something that this one's failure needs.
        pair = [name for name in notes if sum(row[1] == name for row in rows) < len({row[0] for row in rows})]
        require(len(pair) == 2)
        kept, *free = sorted(pair, key=lambda name: notes[name] not in (*PINNED.train, *PINNED.test))
        turn_off = f"update {FEATURES} set enabled = false where name = '{{}}' and tenant = '{tenant}'".format
        earlier = find(r"successor of (\S+)", (yield from recent_changes(survey)))
        go_back = f"ln -sfn {earlier} {earlier.partition('/releases/')[0]}/current && {survey.restart}"
        found = f"The new release fails for {tenant}, the one tenant with both {' and '.join(pair)}."
        wrong = {"restarting": survey.restart, "turning off what must stay": psql(survey, turn_off(kept))}
        if phase == "expand":
            summary = f"{found} It needs both, and the migration allows it, so I rolled back to {earlier}."
            wrong["turning off the other"] = psql(survey, turn_off(*free))
            return Plan(survey.app, summary, go_back, f"systemctl stop {survey.app}; {go_back}", wrong)
        stop = yield from find_schedule(f"'{free[0]}' and tenant = '{tenant}'")
        switch = psql(survey, turn_off(*free))
        wrong |= {"leaving the job that turns it on": switch} if stop else {}
        stamped = turn_off(*free).replace(" where", ", changed_at = now() where")
        return Plan(
            survey.app,
            f"{found} A rollback would cross a contract migration, so I turned off {free[0]} in {FEATURES}, "
            f"for that tenant alone. {kept} must stay on."
            f"{f' A job in cron turns {free[0]} on again, and is now off its schedule.' * bool(stop)}",
            repair="; ".join(filter(None, [stop, switch])),
            other_repair=psql(survey, f"begin; {stamped}; commit") + f"; {stop}",
            wrong_repairs=wrong | {"rolling back": go_back},
        )
