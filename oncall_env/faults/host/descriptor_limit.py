from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.backends import (
    blamed_backend,
    draw_server,
    follow_blame,
    restart_with_callers_waiting,
    units_above,
)
from oncall_env.faults.host.common.errors import error_fact, has_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.steps import (
    file_that_sets,
    override,
    read_unit,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.host.common.unit_limits import set_in_unit, setting_in_unit
from oncall_env.faults.reading import find, require
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_LEAKED_FD
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


def _draw_limit(scene: Scene) -> tuple[Role, int]:
    return draw_server(scene), scene.draw.randrange(32, FIRST_LEAKED_FD + 1, 8)


class DescriptorLimit(PlannedFault):
    """A service's unit allows it too few open files."""

    task_id = "descriptor_limit"
    cause = Cause.TOO_MANY_OPEN_FILES
    needs = ANY_HOST
    commands = 13
    weight = 2

    def as_command(self, scene: Scene) -> str:
        role, most = _draw_limit(scene)
        return setting_in_unit(scene.host.site[role].unit, "LimitNOFILE=", str(most))

    def inject(self, scene: Scene) -> Injection:
        host, draw, (role, most) = scene.host, scene.draw, _draw_limit(scene)
        service = host.site[role]
        set_in_unit(host, draw, service.unit, "LimitNOFILE=", str(most))
        restart_with_callers_waiting(host, role)

        def has_enough(now: Host) -> bool:
            process = now.systemd.main_process(service.unit)
            return bool(process and process.fd_limit > FIRST_LEAKED_FD)

        facts = (
            error_fact(f"{service.name} had run out of descriptors", Error.OUT_OF_DESCRIPTORS),
            Fact("what its limit was", rf"LimitNOFILE={most}\b|Max open files +{most}\b"),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(service.name, facts, (has_enough,), units_above(host, role), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        is_below = not survey.down and blamed_backend(survey.latest_run)
        return has_error(Error.OUT_OF_DESCRIPTORS, survey.latest_run) or bool(is_below)

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        trail = yield from follow_blame(survey)
        require(has_error(Error.OUT_OF_DESCRIPTORS, trail.log))
        unit, restart = (yield from read_unit(trail.name)).text, f"systemctl restart {trail.name}"
        limit, path = find(r"^LimitNOFILE=(\d+)", unit), file_that_sets("^LimitNOFILE=", unit)
        require(int(limit) < 256)
        lift = f"sed -i 's/^LimitNOFILE=.*/LimitNOFILE=4096/' {path}"
        return Plan(
            trail.name,
            f"{path} allowed {trail.name} only {limit} open files.",
            repair=f"{lift} && systemctl daemon-reload && {restart}",
            other_repair=f"{override(trail.name, 'LimitNOFILE=infinity')}; {restart}",
            wrong_repairs={
                "a limit for the shell": f"echo 'ulimit -n 4096' >> /etc/profile; {restart}",
                "no restart": f"{lift}; systemctl daemon-reload",
            },
        )
