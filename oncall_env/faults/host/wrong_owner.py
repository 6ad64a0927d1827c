import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.backends import blamed_backend, draw_server, follow_blame, units_above
from oncall_env.faults.host.common.errors import find_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import is_up, let_dependants_give_up
from oncall_env.faults.host.common.steps import database_failure, override, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import find, run
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.runtimes import Error, error_pattern
from oncall_env.host.site import Role

_REFUSED = "must not be owned by root|wrong ownership|Permission denied"


def _draw_folder(scene: Scene) -> tuple[Role, str]:
    """With the service that needs it."""
    site, data = scene.host.site, scene.host.site.data_directory
    role = Role.DATABASE if (drawn := draw_server(scene)) is Role.APP else drawn
    of_data = scene.draw.choice([data, f"{data}/global", f"{data}/pg_wal"])
    return role, of_data if role is Role.DATABASE else posixpath.dirname(site[role].config)


class WrongOwner(PlannedFault):
    """A restore left the database's files, or a backend's config, with the wrong owner."""

    task_id = "wrong_owner"
    cause = Cause.PERMISSION_DENIED
    layer = Layer.DEPENDENCY
    needs = ANY_HOST
    commands = 13
    weight = 2

    def as_command(self, scene: Scene) -> str:
        role, folder = _draw_folder(scene)
        unit = scene.host.site[role].unit
        return f"systemctl stop {unit}; chown -R root:root {folder}; systemctl start {unit}"

    def inject(self, scene: Scene) -> Injection:
        host, (role, restored) = scene.host, _draw_folder(scene)
        service = host.site[role]
        host.systemd.stop(service.unit)
        for path, _ in list(host.fs.walk(restored)):
            host.fs.retag(path, owner="root", group="root")
        note_change(host, "maintenance: storage")
        host.systemd.try_start(service.unit)
        let_dependants_give_up(host)
        names = "|".join(map(re.escape, [posixpath.basename(restored), *host.fs.stat(restored).entries]))
        facts = (
            Fact("that it was refused its files", f"{_REFUSED}|{error_pattern(Error.PERMISSION_DENIED)}"),
            Fact("who owned them", rf"root +root .*\b({names}|pg_control|0000\w+)$"),
        )
        return Injection(service.name, facts, (is_up(service),), units_above(host, role))

    def suspected(self, survey: Survey) -> bool:
        return (
            "postgresql" in survey.down or bool(blamed_backend(survey.latest_run))
        ) and not survey.full_disks

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        return (yield from (self._of_database if "postgresql" in survey.down else self._of_backend)(survey))

    def _of_database(self, survey: Survey) -> Play[Plan]:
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

    def _of_backend(self, survey: Survey) -> Play[Plan]:
        trail = yield from follow_blame(survey)
        name, folder = trail.name, posixpath.dirname(find_error(Error.PERMISSION_DENIED, trail.log)["path"])
        user = find(r"^User=(\S+)", (yield from read_unit(name)).text)
        yield from run(f"ls -ld {folder} {folder}/*")
        return Plan(
            name,
            f"{folder} belonged to root's group, so {user} could not read its config.",
            repair=f"chgrp -R {user} {folder} && {survey.start_all}",
            other_repair=f"chown root:{user} {folder}; {survey.start_all}",
            wrong_repairs={
                "opening it to all": f"chmod 755 {folder}; {survey.start_all}",
                "running it as root": f"{override(name, 'User=root')}; {survey.start_all}",
            },
        )
