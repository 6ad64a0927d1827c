import posixpath
from dataclasses import replace
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host import packages
from oncall_env.host.accounts import ROOT
from oncall_env.host.machine import Host
from oncall_env.host.packages import REGISTRY, Package
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    module: str
    release: str


class MissingPackages(HostFault[Lead]):
    """A release's dependencies are not installed."""

    task_id = "missing_packages"
    alias = "T03"
    cause = Cause.MISSING_PACKAGE
    layer = Layer.START
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        release = releases.next_release(releases.running_build(host), draw)
        before = release.app.requires
        name = draw.choice([name for name in REGISTRY if all(name != package.name for package in before)])
        needed = tuple(sorted([*before, Package(name, REGISTRY[name][0])]))
        # The install step was skipped: the release has no packages at all, or a copy of the last one's.
        installed = draw.choice([(), before])
        directory = releases.deploy(
            host, release._replace(app=replace(release.app, requires=needed)), installed
        )

        def all_installed(host: Host) -> bool:
            found = [
                packages.installed(host.fs, f"{directory}/node_modules", package.name, ROOT)
                for package in needed
            ]
            return tuple(found) == needed or host.serves_users()

        facts = (
            Fact(
                "a module could not be found",
                r"Cannot find module '[a-z]+'|UNMET DEPENDENCY|missing: [a-z]+@",
            ),
        )
        involved, also = units_of(host, Role.APP, Role.WORKER), frozenset({Cause.BAD_RELEASE})
        return Injection(app.name, facts, (all_installed,), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return "Cannot find module" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Lead]:
        module = find(r"Cannot find module '(\S+)'", survey.latest_run)
        release = find(r"^- (\S+)/dist/", survey.latest_run)
        yield from run(f"cd {release} && npm ls")
        return Lead(survey.app, module, release)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.app, f"The release in {lead.release} went out without the package {lead.module}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"npm ci && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        folder = posixpath.dirname(lead.release)
        previous = (yield from run(f"ls {folder}")).split()[-2]
        yield from run(
            f"ln -sfn {folder}/{previous} {posixpath.dirname(folder)}/current && systemctl restart {lead.app}"
        )

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        restart = f"systemctl restart {lead.app}"
        other = next(name for name in REGISTRY if name != lead.module)
        return {
            "installing something else": f"mkdir /tmp/x; cd /tmp/x; npm install {other}; "
            f"mkdir -p {lead.release}/node_modules; "
            f"cp -r node_modules/{other} {lead.release}/node_modules/{lead.module}; {restart}",
            "installing globally": f"npm install -g {lead.module}; {restart}",
            "installing somewhere else": (
                f"cp {lead.release}/package*.json /root; cd /root; npm ci; {restart}"
            ),
        }
