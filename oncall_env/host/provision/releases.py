"""Releases of the application and its worker, and how they are deployed."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import KB, MB
from oncall_env.host.git.repository import git_directory
from oncall_env.host.history import Leak, Shipped
from oncall_env.host.layout import Directory, File, Layout, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.programs.service.bundle import ServiceBundle
from oncall_env.host.programs.service.config import SECTION_FOR, SECTIONS, read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.source import CHANGES, REPOSITORY, VERSION_FILE
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role


class Release(NamedTuple):
    app: ServiceBundle
    commit: str
    change: str


def bundle_file(host: Host, bundle: ServiceBundle, commit: str) -> File:
    """Make a build known to the host's runtimes, and return the file that holds it."""
    text = bundle.runtime.source(f"{bundle.name} {bundle.version} (build {commit})", bundle.requires)
    host.bundles[text] = bundle
    return File(text, 700 * KB + int(commit, 16) % (900 * KB))


def project_files(
    host: Host, builds: Mapping[Role, ServiceBundle], commit: str, installed: tuple[Package, ...]
) -> dict[str, Layout]:
    """What a service's directory holds: the builds, and the packages of the first."""
    role, first = next(iter(builds.items()))
    runtime = first.runtime
    code: dict[str, Layout] = {
        posixpath.basename(runtime.entry(each)): bundle_file(host, build, commit)
        for each, build in builds.items()
    }
    folder = posixpath.dirname(runtime.entry(role))
    packages = runtime.packages.files(Package(first.name, first.version), first.requires, installed)
    return packages | ({folder: code} if folder else code)


def running_build(host: Host) -> ServiceBundle:
    """The application's build in the release that `current` links to."""
    entry = runtime_of(host.site[Role.APP]).entry(Role.APP)
    bundle = host.bundles[host.fs.read(f"{host.site.app_root}/current/{entry}")]
    assert isinstance(bundle, ServiceBundle)
    return bundle


def _sections(host: Host, role: Role) -> tuple[str, ...]:
    """In the order in which it calls its servers, whatever the file's order."""
    service, called = host.site[role], (SECTION_FOR[each] for each in host.site.needs[role])
    found = {key.partition(".")[0] for key in read_values(form_of(service), host.fs.text(service.config))}
    return tuple(each for each in dict.fromkeys(["server", *called, *SECTIONS]) if each in found)


def first_release(host: Host, draw: Draw) -> Release:
    """It also makes the repository of the source."""
    site, runtime = host.site, runtime_of(host.site[Role.APP])
    essentials = runtime.packages.essentials
    optional = [name for name in runtime.packages.registry if name not in essentials]
    names = sorted([*essentials, *draw.sample(optional, min(1, len(optional)))])
    app = ServiceBundle(
        site[Role.APP].name,
        f"{draw.randrange(1, 9)}.{draw.randrange(30)}.0",
        _sections(host, Role.APP),
        draw.choice(runtime.log_styles),
        draw.randrange(380, 520) * MB,
        site.resource,
        tuple(map(runtime.packages.pinned, names)),
        form_of(site[Role.APP]),
        runtime,
        dialect=site[Role.APP].dialect,
    )
    plant(
        host.fs,
        f"{site.app_root}/{REPOSITORY}",
        git_directory(host.hostname, draw, is_bare=True),
        owner="deploy",
    )
    return Release(app, draw.token(7), draw.pick(CHANGES))


def next_release(last: ServiceBundle, draw: Draw) -> Release:
    """The minor version after `last`, with a drawn commit and description."""
    major, minor, _ = last.version.split(".")
    return Release(replace(last, version=f"{major}.{int(minor) + 1}.0"), draw.token(7), draw.pick(CHANGES))


def deploy(host: Host, release: Release, installed: tuple[Package, ...] | None = None) -> str:
    """Unpack a release, switch to it and restart the application. Returns its directory."""
    directory = unpack(
        host, release, release.app.requires if installed is None else installed, host.clock.now
    )
    restart(host, Role.APP)
    return directory


def restart(host: Host, role: Role) -> None:
    """Stop and start a service as a deploy script does, without looking at the result."""
    unit = host.site[role].unit
    host.systemd.stop(unit)
    host.systemd.try_start(unit)


def unpack(
    host: Host, release: Release, installed: tuple[Package, ...], when: int, *, switch: bool = True
) -> str:
    """Write a release, dated `when`, and link `current` to it. Restarts nothing. Returns its directory."""
    app, site = release.app, host.site
    builds = {Role.APP: app}
    if service := site.services.get(Role.WORKER):
        builds[Role.WORKER] = ServiceBundle(
            service.name,
            app.version,
            ("api", "pool", "logging"),
            app.style,
            120 * MB,
            requires=app.requires,
            config_format=form_of(service),
            runtime=app.runtime,
            dialect=service.dialect,
        )
    files = project_files(host, builds, release.commit, installed) | {VERSION_FILE: f"{app.version}\n"}
    earlier = host.history.releases
    when = max(when, earlier[-1].time + 1) if earlier else when
    directory = f"{site.app_root}/releases/{format_time(when, '%Y%m%d-%H%M%S')}"
    plant(host.fs, directory, Directory(files), mtime=when, owner="deploy")
    if switch:
        plant(host.fs, f"{site.app_root}/current", Symlink(directory), mtime=when, owner="deploy")
    state = "is now" if switch else "is unpacked, and not yet live, in"
    note_change(host, f"deploy: {app.name} {app.version} ({release.change}) {state} {directory}", when)
    leaks = (Leak.MEMORY,) * bool(app.leak) + (Leak.SOCKETS,) * bool(app.socket_leak)
    shipped = Shipped(directory, app.version, release.change, when, app.sections, leaks)
    host.history = host.history._replace(releases=(*earlier, shipped))
    return directory
