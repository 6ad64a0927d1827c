import re
from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common import release_steps
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.build import Build
from oncall_env.host.provision import other_releases, releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role

_UNFINISHED = words(".partial .tmp .uploading", ".incomplete .part")
_NO_DIRECTORY = "step (CHDIR|EXEC)|200/CHDIR|203/EXEC"  # the second where the interpreter lies in the release


class DanglingRelease(PlannedFault):
    """A deploy broke off: `current` points at nothing, and the newest release on disk is half copied."""

    task_id = "dangling_release"
    cause = Cause.BAD_RELEASE
    layer = Layer.START
    needs = ANY_HOST
    commands = 15
    weight = 5

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        build = releases.running_build(host)
        # Those that were unpacked and held back, for a reason.
        for _ in range(0 if host.site.plain else draw.choice([0, 1, 1, 2])):
            leaky = other_releases.hotfix(host, replace(build, socket_leak=draw.randrange(1, 4)), draw)
            ahead = other_releases.ahead_of_its_config(other_releases.hotfix(host, build, draw))
            other_releases.leave_unpacked(host, draw.choice([leaky, ahead]), draw)
        host.systemd.stop(app.unit)
        release = releases.next_release(build, draw)
        directory = releases.unpack(host, release, (), host.clock.now)
        host.fs.remove_tree(f"{directory}/{runtime_of(app).code_folder}")
        host.fs.rename(directory, f"{directory}{draw.pick(_UNFINISHED)}")
        host.systemd.try_start(app.unit)
        current = f"{host.site.app_root}/current"
        facts = (
            Fact("that the application had no directory", _NO_DIRECTORY),
            Fact("where `current` pointed", rf"{re.escape(directory)}$"),
        )

        def has_a_sound_release(now: Host) -> bool:
            entry = now.fs.find(f"{current}/{runtime_of(app).entry(Role.APP)}")
            found = now.bundles.get(entry.data) if entry else None
            if isinstance(found, Build):
                return found.sections == build.sections and not found.socket_leak
            return now.serves_users()

        return Injection(app.name, facts, (has_a_sound_release,), units_of(host, Role.APP, Role.WORKER))

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(_NO_DIRECTORY, survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = yield from read_unit(survey.app)
        link, config = unit.directory, ConfigFile(unit.config, (yield from run(f"cat {unit.config}")))
        found = yield from release_steps.sound_release(link, config)
        missing, whole = found.current, found.sound
        return Plan(
            survey.app,
            f"{link} pointed at {missing}, which was never finished. The last sound release is {whole}.",
            repair=release_steps.switch_to(whole, link, survey.app),
            other_repair=f"cp -a {whole} {missing}; {survey.restart}",
            wrong_repairs={
                "the half-copied release": f"mv {missing}.* {missing}; {survey.restart}",
                **release_steps.wrong_releases(found, link, survey.app),
            },
        )
