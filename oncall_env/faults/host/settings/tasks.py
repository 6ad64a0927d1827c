"""The tasks that draw from the table of settings faults."""

import re
from contextlib import suppress
from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import let_dependants_give_up
from oncall_env.faults.host.common.survey import Survey, check_health, check_traffic
from oncall_env.faults.host.settings import owners, table, two_sides
from oncall_env.faults.host.settings.expert.trail import investigate
from oncall_env.faults.host.settings.spoiling import Spoiled, spoil
from oncall_env.faults.host.settings.symptoms import symptoms
from oncall_env.faults.host.settings.table import Row, Way
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.faults.pages import Page
from oncall_env.host import log_reading
from oncall_env.host.machine import Host
from oncall_env.host.programs.redis.limits import LIFETIME
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role

_AFTER_ALL_OTHERS = 9
_WEIGHT_OF_GROWTH = 3  # of a row that no earlier value mends, against any other
_SHARE_THAT_HOLD = 0.75  # of the words that would rule out the obvious repair
_LINES_WITH_SYMPTOMS = 20  # more than a minute of a log that has every request


class SettingsFault(PlannedFault):
    """One row of the table, drawn from those that can break the host."""

    cause = Cause.BAD_CONFIG
    needs = ANY_HOST

    @property
    def precedence(self) -> int:
        """A setting is suspected once nothing else explains the symptom."""
        return _AFTER_ALL_OTHERS

    def inject(self, scene: Scene) -> Injection:
        host, rows = scene.host, table.rows_of(self.task_id, scene.draw.split)
        rows += [row for row in rows if row.way is Way.OUTGROWN] * (_WEIGHT_OF_GROWTH - 1)
        for row in dict.fromkeys(scene.draw.sample(rows, len(rows))):
            seed, trial = scene.draw.getrandbits(48), host.fork()
            with suppress(Unfit), trial.changes.paused:
                _strike(trial, row, Draw(seed, scene.draw.split))
                if not trial.serves_everyone():
                    healthy, spoiled = host.fork(), _strike(host, row, Draw(seed, scene.draw.split))
                    injection = _injection(host, row, spoiled)
                    if host.site.plain:
                        return injection
                    # Where the load grew, the other limits were raised with it.
                    sound = host if row.way is Way.OUTGROWN else healthy
                    return _with_owners(scene, sound, row, spoiled, injection)
        raise Unfit(f"No row of {self.task_id} can break this host.")

    def suspected(self, survey: Survey) -> bool:
        is_failing = bool(survey.failing) or not survey.serving
        return is_failing and not (survey.full_disks or survey.short_of_memory)

    def investigate(self, survey: Survey) -> Play[Plan]:
        return investigate(survey)

    @staticmethod
    def verify(survey: Survey) -> Play[bool]:
        return check_traffic(survey) if survey.serving else check_health(survey)


def _strike(host: Host, row: Row, draw: Draw) -> Spoiled:
    """Raises Unfit."""
    spoiled = spoil(host, row, draw)
    if host.serves_users():
        host.tick(LIFETIME)  # of a cached key: a cache that was restarted has then filled again
    else:
        let_dependants_give_up(host)
    return spoiled


def _injection(host: Host, row: Row, spoiled: Spoiled) -> Injection:
    site, culprit = host.site, host.site[spoiled.role]
    host.tick(MINUTE)
    names = dict.fromkeys(each.name for each in (culprit, site[Role.APP]))
    logs = "\n".join(line for n in names for line in log_reading.latest_lines(host, n, _LINES_WITH_SYMPTOMS))
    shown = "|".join(each for each in symptoms() if re.search(each, logs))
    facts = [
        Fact("how requests or a start had failed", shown),
        Fact("how the setting stood", spoiled.pattern),
    ]
    stopped = {each.unit for each in site.services.values() if not host.systemd.main_process(each.unit)}
    # Too large a pool and too few connections are two views of one sum.
    other_side = [site[Role.DATABASE]] * (row.key == "database.pool" and row.way is Way.TOO_HIGH)
    return Injection(
        culprit.name,
        tuple(fact for fact in facts if fact.pattern),
        (type(host).serves_everyone,),
        frozenset({*stopped, *(each.unit for each in (culprit, site[Role.APP], *other_side))}),
        frozenset(each.name for each in other_side),
        frozenset({*row.also, *[Cause.MISSING_CONFIG] * (row.way in (Way.MISSING, Way.MISTYPED))}),
        row.name,
    )


def _with_owners(scene: Scene, sound: Host, row: Row, spoiled: Spoiled, injection: Injection) -> Injection:
    """A word that rules out the obvious repair may also be there and no longer hold."""
    host, draw = scene.host, scene.draw
    against = two_sides.word_against(host, row, spoiled, draw)
    skip = [against.setting] if against else []
    words = owners.idle_words(sound, draw, two_sides.in_play(host, spoiled), skip)
    duties = [each.obligation(sound) for each in words if each.holds]
    host.site = replace(host.site, obligations=(*host.site.obligations, *duties))
    words += [against._replace(holds=draw.random() < _SHARE_THAT_HOLD)] if against else []
    names = {each: owners.leave(host, draw, each) for each in draw.sample(words, len(words))}
    if against not in names:
        return injection
    two_sides.bind(host, against)
    parties = [host.site[role] for role in two_sides.parties(host, against)]
    return injection._replace(
        facts=(*injection.facts, Fact("what the setting's owner had said", re.escape(names[against]))),
        involved=injection.involved | {each.unit for each in parties},
        accomplices=injection.accomplices | {each.name for each in parties},
    )


class RefusedSetting(SettingsFault):
    """A program refuses to start over a mistyped key, a wrong unit, a stale path or a lost line."""

    task_id = "refused_setting"
    weight = 14
    beginners_weight = 4
    commands = 21


class MismatchedSetting(SettingsFault):
    """A client and its server disagree over an address, a port, a name or who may log in."""

    task_id = "mismatched_setting"
    weight = 16
    beginners_weight = 4
    commands = 27


class UnfitLimit(SettingsFault):
    """A limit does not suit the load, so that only uploads, exports, writes or the peak's requests fail."""

    task_id = "unfit_limit"
    pages = (Page.ERRORS, Page.TIMEOUTS)
    weight = 24
    beginners_weight = 4
    commands = 22
    not_on_twin = "a guest's users send no uploads, exports or peaks"
