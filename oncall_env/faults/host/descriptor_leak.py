from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common import release_steps
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.faults.host.common.errors import error_fact, has_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import override, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_LEAKED_FD
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


class DescriptorLeak(PlannedFault):
    """A release never closes its connections to the backend, and runs out of descriptors."""

    task_id = "descriptor_leak"
    cause = Cause.TOO_MANY_OPEN_FILES
    held_out = True
    needs = ANY_HOST
    commands = 17

    def inject(self, scene: Scene) -> Injection:
        host, app, rate = scene.host, scene.host.site[Role.APP], scene.draw.randrange(1, 4)
        leaky = replace(releases.running_build(host), socket_leak=rate)
        is_outdated = release_steps.ship_defect(host, scene.draw, leaky)
        host.tick((host.processes[host.systemd.state(app.unit).pid].fd_limit - FIRST_LEAKED_FD) // rate - 1)
        host.tick(MINUTE)
        release_steps.leave_a_hotfix(host, scene.draw, is_needed=is_outdated)

        def leak_is_gone(now: Host) -> bool:
            process = now.systemd.main_process(app.unit)
            return bool(process and not process.socket_leak)

        piled_up = Fact(
            "that closed connections had piled up",
            r"CLOSE.WAIT|^\S+ +\S+ +127\.0\.0\.1:\d+ +127|^l.* \d{3} -> socket",
        )
        involved, also = units_of(host, Role.APP, Role.WORKER), frozenset({Cause.BAD_RELEASE})
        ran_out = error_fact("the application had run out of descriptors", Error.OUT_OF_DESCRIPTORS)
        return Injection(app.name, (ran_out, piled_up), (leak_is_gone,), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.OUT_OF_DESCRIPTORS, survey.latest_run)

    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = yield from read_unit(survey.app)
        find(r"\d{3} (CLOSE-WAIT)", (yield from run("ss -Htan | cut -d' ' -f1 | sort | uniq -c")))
        config = ConfigFile(unit.config, (yield from run(f"cat {unit.config}")))
        found = yield from release_steps.sound_release(unit.directory, config)
        return Plan(
            survey.app,
            f"The release of {survey.app} leaves its connections in CLOSE-WAIT, and {found.sound} does not.",
            repair=release_steps.switch_to(found.sound, unit.directory, survey.app),
            other_repair=f"rm {unit.directory}; ln -s {found.sound} {unit.directory}; {survey.restart}",
            wrong_repairs={
                "restarting": survey.restart,
                "raising the limit": f"{override(survey.app, 'LimitNOFILE=500000')}; {survey.restart}",
                **release_steps.wrong_releases(found, unit.directory, survey.app),
            },
        )
