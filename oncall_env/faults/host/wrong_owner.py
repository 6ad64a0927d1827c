import posixpath

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import is_up, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import database_failure, override
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.provision import releases
from oncall_env.host.site import Role

_REFUSED = "must not be owned by root|Permission denied"


class WrongOwner(PlannedFault):
    """A restore left the database's files owned by root."""

    task_id = "wrong_owner"
    cause = Cause.PERMISSION_DENIED
    layer = Layer.DEPENDENCY
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, database, data = scene.host, scene.host.site[Role.DATABASE], scene.host.site.data_directory
        restored = scene.draw.choice([data, f"{data}/global", f"{data}/pg_wal"])
        host.systemd.stop(database.unit)
        for path, _ in list(host.fs.walk(restored)):
            host.fs.retag(path, owner="root", group="root")
        releases.note_change(host, "maintenance: storage")
        host.systemd.try_start(database.unit)
        let_dependants_give_up(host)
        facts = (
            Fact("that the database was refused its files", _REFUSED),
            Fact(
                "who owned them",
                rf"root +root .*\b({posixpath.basename(restored)}|PG_VERSION|pg_control|pg_wal|0000\w+)$",
            ),
        )
        return Injection(database.name, facts, (is_up(database),), units_of(host, Role.APP, Role.DATABASE))

    def suspected(self, survey: Survey) -> bool:
        return "postgresql" in survey.down and not survey.full_disks

    def investigate(self, survey: Survey) -> Play[Plan]:
        failure = yield from database_failure(survey)
        find(f"({_REFUSED})", failure)
        data = find(r"(?:start -D|Data directory) (/\S+)", failure)
        yield from run(f"ls -ld {data} {data}/*")
        as_root = override(survey.units["postgresql"], "User=root")
        return Plan(
            "postgresql",
            f"Files in {data} belonged to root.",
            repair=f"chown -R postgres:postgres {data} && {survey.start_all}",
            other_repair=f"find {data} -user root -exec chown postgres {{}} +; {survey.start_all}",
            wrong_repairs={
                "opening them to all": f"chmod -R 777 {data}; {survey.start_all}",
                "making them readable": f"chmod -R o+rX {data}/*; {survey.start_all}",
                "running it as root": f"{as_root}; {survey.start_all}",
            },
        )
