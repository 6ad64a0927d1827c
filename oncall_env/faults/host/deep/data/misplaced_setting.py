from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import stream
from oncall_env.common.units import DAY
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import DataFault
from oncall_env.faults.host.deep.data.steps import find_schedule, psql, read_guide, rows_in, table_of
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores import logins
from oncall_env.host.programs.stores.access import alter, process_of
from oncall_env.host.provision import releases
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.stores import chores
from oncall_env.host.site import Role

_SYMPTOMS = {logins.READ_ONLY: "read-only transaction", "statement_timeout": "due to statement timeout"}


def _setting(host: Host) -> str:
    return stream(host.seed, "login").choice(list(_SYMPTOMS))


class MisplacedSetting(DataFault):
    """A limit for the reporting role was set for the whole database, and struck the application when a
    release made it log in again. The reporting role must keep the limit, and a job may set it again."""

    task_id = "misplaced_setting"
    cause = Cause.BAD_CONFIG
    symptom = "|".join(_SYMPTOMS.values())
    commands = 22

    def prepare(self, scene: Scene) -> None:
        settings = scene.host.stored.database.settings
        alter(
            scene.host, settings={k: value for k, value in settings.items() if k[2] != _setting(scene.host)}
        )

    def inject(self, scene: Scene) -> Injection:
        host, draw, name = scene.host, scene.draw, _setting(scene.host)
        database, table, app = host.stored.database, host.site.resource, process_of(host, Role.APP)
        assert app
        too_short = int(host.site.workload.export_milliseconds * draw.uniform(0.3, 0.8)) // 100 * 100
        value = "on" if name == logins.READ_ONLY else str(too_short)
        # A second attempt may have gone to the wrong role.
        scopes = [("", table), *draw.choice([[], [(table, "")], [(table, table)]])]
        alter(host, settings={**database.settings, **{(*scope, name): value for scope in scopes}})
        when = draw.randrange(max(app.started, host.clock.now - DAY), host.clock.now + 1)
        note_change(
            host, f"database: limited the sessions of {database.roles[0]}, for the audit", when, always=True
        )
        accomplices = set[str]()
        if draw.random() < 0.6:
            sql = chores.enforcement(f"database {table}", name, value)
            accomplices = {chores.schedule(host, draw, sql, is_nightly=False, age=host.clock.now - when + 1)}
        releases.deploy(host, releases.next_release(releases.running_build(host), draw))

        def is_lifted(now: Host) -> bool:
            process = process_of(now, Role.APP)
            limit = logins.of_service(now, process).get(name, "0") if process else value
            return limit in ("0", "off") or (
                limit.isdigit() and int(limit) > now.site.workload.export_milliseconds
            )

        facts = (
            Fact("what the database refused", _SYMPTOMS[name]),
            Fact("where that was set", rf"{name}={value}|{name} .* {value} .*\b(database|user)\b"),
        )
        involved, others = units_of(host, Role.APP, Role.DATABASE), frozenset({Cause.PERMISSION_DENIED})
        return Injection("postgresql", facts, (is_lifted,), involved, frozenset(accomplices), others)

    def investigate(self, survey: Survey) -> Play[Plan]:
        name, table = next(key for key, words in _SYMPTOMS.items() if words in survey.log), table_of(survey)
        scope, values = ("", ""), dict[tuple[str, str], str]()
        for role, database, setting in rows_in((yield from run(psql(survey, "\\drds", database="postgres"))))[
            1:
        ]:
            scope = (role, database) if role or database else scope
            values |= (
                {scope: setting.partition("=")[2].rstrip(" +")} if setting.startswith(f"{name}=") else {}
            )
        require(("", table) in values)
        reader = find(r"The role (\w+) is for reports", (yield from read_guide(survey)))
        stop = yield from find_schedule(f"alter database {table} set {name}")
        resets = [
            f"alter role {role}{f' in database {database}' * bool(database)} reset {name}"
            if role
            else f"alter database {database} reset {name}"
            for role, database in values
        ]
        keep = f"alter role {reader} set {name} = {values['', table]}"
        exempt = (
            f"alter role {table} in database {table} set {name} = {'off' if name == logins.READ_ONLY else 0}"
        )

        def apply(*statements: str) -> str:
            return psql(survey, *statements, database="postgres")

        move = f"{apply(keep, *resets)} && {survey.restart}"
        log_out = f"select pg_terminate_backend(pid) from pg_stat_activity where usename = '{table}'"
        return Plan(
            "postgresql",
            f"{name} was meant for the role {reader} but set for the whole database"
            f"{f' and for the role {table}' * any(role == table for role, _ in values)}, and "
            f"reached {survey.app} when a release made it log in again. {reader} must keep it at "
            f"{values['', table]}, and nobody else. {survey.app} had to log in anew."
            f"{' A job in cron sets it again, and is now off its schedule.' * bool(stop)}",
            repair="; ".join(filter(None, [stop, move])),
            other_repair=apply(exempt, log_out),
            wrong_repairs={
                "restarting": survey.restart,
                **({"leaving the job that sets it": move} if stop else {}),
                "not logging in again": apply(keep, *resets),
                "lifting it for everyone": f"{apply(*resets)}; {survey.restart}",
                "resetting the server's": f"{apply(f'alter system reset {name}')}; {survey.restart}",
            },
        )
