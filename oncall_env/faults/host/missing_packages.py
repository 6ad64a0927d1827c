from dataclasses import replace
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.errors import find_error, has_error
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.staging import (
    units_of,
)
from oncall_env.faults.host.common.steps import (
    previous_release,
    read_unit,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.accounts import ROOT
from oncall_env.host.machine import Host
from oncall_env.host.packages import PackageManager
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import Needs
from oncall_env.host.runtimes import RUNTIMES, Error, error_pattern, runtime_of
from oncall_env.host.site import Role

_FIRST_FOR_ANY_SPLIT = sorted(RUNTIMES.values(), key=lambda runtime: runtime.held_out)


class Lead(NamedTuple):
    app: str
    module: str
    release: str
    packages: PackageManager


class MissingPackages(HostFault[Lead]):
    """A release's dependencies are not installed."""

    task_id = "missing_packages"
    alias = "T03"
    cause = Cause.MISSING_PACKAGE
    layer = Layer.START
    needs = Needs(tuple(each.name for each in _FIRST_FOR_ANY_SPLIT if each.packages.registry))
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        release, packages = (
            releases.next_release(releases.running_build(host), draw),
            runtime_of(app).packages,
        )
        before, current = release.app.requires, f"{host.site.app_root}/current"
        absent = [name for name in packages.registry if not packages.installed(host.fs, current, name, ROOT)]
        added = draw.sample(absent, draw.randint(1, 2))
        needed = tuple(sorted({*before, *map(packages.pinned, added)}))
        # The install step was skipped: the release has no packages at all, or a copy of the last one's.
        installed = draw.choice([(), before])
        directory = releases.deploy(
            host, release._replace(app=replace(release.app, requires=needed)), installed
        )

        def all_installed(now: Host) -> bool:
            found = (packages.installed(now.fs, directory, package.name, ROOT) for package in needed)
            return tuple(found) == needed or now.serves_users()

        facts = (
            Fact("a module could not be found", f"{error_pattern(Error.MISSING_PACKAGE)}|{packages.unmet}"),
        )
        involved, also = units_of(host, Role.APP, Role.WORKER), frozenset({Cause.BAD_RELEASE})
        return Injection(app.name, facts, (all_installed,), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.MISSING_PACKAGE, survey.latest_run)

    def investigate(self, survey: Survey) -> Play[Lead]:
        module = find_error(Error.MISSING_PACKAGE, survey.latest_run)["package"]
        unit = yield from read_unit(survey.app)
        yield from run(f"cd {unit.directory} && {unit.runtime.packages.list_command}")
        return Lead(survey.app, module, unit.directory, unit.runtime.packages)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.app, f"The release in {lead.release} went out without {lead.module}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{lead.packages.install_command} && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        previous = yield from previous_release(lead.release)
        yield from run(f"ln -sfn {previous} {lead.release} && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        restart, stand_in = (
            f"systemctl restart {lead.app}",
            f"{lead.release}/{lead.packages.store}/{lead.module}",
        )
        return {
            "an empty stand-in": f"mkdir -p {stand_in}; {restart}",
            "installing somewhere else": f"cp -r {lead.release}/ /root/copy; cd /root/copy; "
            f"{lead.packages.install_command}; {restart}",
        }
