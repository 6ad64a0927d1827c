from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import OUT_OF_DESCRIPTORS, units_of
from oncall_env.faults.host.common.steps import override, previous_release, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_LEAKED_FD
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class DescriptorLeak(PlannedFault):
    """A release never closes its connections to the backend, and runs out of descriptors."""

    task_id = "descriptor_leak"
    cause = Cause.TOO_MANY_OPEN_FILES
    held_out = True
    commands = 15

    def inject(self, scene: Scene) -> Injection:
        host, app, rate = scene.host, scene.host.site[Role.APP], scene.draw.randrange(1, 4)
        release = releases.next_release(releases.running_build(host), scene.draw)
        releases.deploy(host, release._replace(app=replace(release.app, socket_leak=rate)))
        host.tick((host.processes[host.systemd.state(app.unit).pid].fd_limit - FIRST_LEAKED_FD) // rate - 1)
        host.tick(MINUTE)

        def leak_is_gone(now: Host) -> bool:
            process = now.systemd.main_process(app.unit)
            return bool(process and not process.socket_leak)

        piled_up = Fact(
            "that closed connections had piled up",
            r"CLOSE.WAIT|^\S+ +\S+ +127\.0\.0\.1:\d+ +127|^l.* \d{3} -> socket",
        )
        involved, also = units_of(host, Role.APP, Role.WORKER), frozenset({Cause.BAD_RELEASE})
        return Injection(
            app.name, (OUT_OF_DESCRIPTORS, piled_up), (leak_is_gone,), involved, other_causes=also
        )

    def suspected(self, survey: Survey) -> bool:
        return "EMFILE" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        current = (yield from read_unit(survey.app)).directory
        find(r"\d{3} (CLOSE-WAIT)", (yield from run("ss -Htan | cut -d' ' -f1 | sort | uniq -c")))
        previous = yield from previous_release(current)
        return Plan(
            survey.app,
            f"The latest release of {survey.app} leaves its connections in CLOSE-WAIT.",
            repair=f"ln -sfn {previous} {current} && {survey.restart}",
            other_repair=f"{override(survey.app, f'WorkingDirectory={previous}')}; {survey.restart}",
            wrong_repairs={
                "restarting": survey.restart,
                "raising the limit": f"{override(survey.app, 'LimitNOFILE=500000')}; {survey.restart}",
            },
        )
