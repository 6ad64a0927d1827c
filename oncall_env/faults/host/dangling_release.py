import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.provision import releases
from oncall_env.host.site import Role

_UNFINISHED = words(".partial .tmp .uploading", ".incomplete .part")


class DanglingRelease(PlannedFault):
    """A deploy broke off: `current` points at nothing, and the newest release on disk is half copied."""

    task_id = "dangling_release"
    cause = Cause.BAD_RELEASE
    layer = Layer.START
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        host.systemd.stop(app.unit)
        release = releases.next_release(releases.running_build(host), scene.draw)
        directory = releases.unpack(host, release, (), host.clock.now)
        host.fs.remove_tree(f"{directory}/dist")
        host.fs.rename(directory, f"{directory}{scene.draw.pick(_UNFINISHED)}")
        host.systemd.try_start(app.unit)
        current = f"{host.site.app_root}/current"
        facts = (
            Fact("that the application had no directory", "step CHDIR|200/CHDIR"),
            Fact("where `current` pointed", rf"{re.escape(directory)}$"),
        )
        causes = (lambda now: bool(now.fs.find(f"{current}/dist/server.js")) or now.serves_users(),)
        return Injection(app.name, facts, causes, units_of(host, Role.APP, Role.WORKER))

    def suspected(self, survey: Survey) -> bool:
        return "200/CHDIR" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        current = (yield from read_unit(survey.app)).directory
        folder = f"{posixpath.dirname(current)}/releases"
        listing = yield from run(f"readlink {current}; ls -d {folder}/*/dist")
        missing, whole = find(r"\A(\S+)", listing), find(r"^(\S+)/dist$", listing)
        return Plan(
            survey.app,
            f"{current} pointed at {missing}, which was never finished. The last whole release is {whole}.",
            repair=f"ln -sfn {whole} {current} && {survey.restart}",
            other_repair=f"cp -a {whole} {missing}; {survey.restart}",
            wrong_repairs={"the half-copied release": f"mv {missing}.* {missing}; {survey.restart}"},
        )
