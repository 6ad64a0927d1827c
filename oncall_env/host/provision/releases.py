"""Releases of the application and its worker, and how they are deployed."""

import json
from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, KB, MB
from oncall_env.host.layout import Directory, File, Layout, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.packages import REGISTRY, Package, layout_of
from oncall_env.host.programs.service import ServiceBundle
from oncall_env.host.programs.service_log import LogStyle
from oncall_env.host.site import Role

SCRIPTS = {Role.APP: "dist/server.js", Role.WORKER: "dist/worker.js"}
CHANGES = Pool(
    (
        "add pagination to the list endpoint",
        "trace slow requests",
        "validate request bodies",
        "retry idempotent upstream calls",
        "emit an event when a record changes",
        "tidy error responses",
    ),
    ("support conditional requests", "report per-route timings", "accept bulk updates"),
)
_ALWAYS_NEEDED = ("express", "pg")


class Release(NamedTuple):
    app: ServiceBundle
    commit: str
    change: str


def bundle_file(host: Host, bundle: ServiceBundle, commit: str) -> File:
    """Make a bundle known to the host's node, and return the file that holds it."""
    requires = "".join(f'require("{package.name}"),' for package in bundle.requires)
    text = (
        f"/*! {bundle.name} {bundle.version} (commit {commit}). Minified build from CI: do not edit. */\n"
        f'"use strict";var m=[{requires}require("node:fs")],c=process.argv[3];\n'
    ).encode()
    host.bundles[text] = bundle
    return File(text, 700 * KB + int(commit, 16) % (900 * KB))


def running_build(host: Host) -> ServiceBundle:
    """The application's build in the release that `current` links to."""
    bundle = host.bundles[host.fs.read(f"{host.site.app_root}/current/{SCRIPTS[Role.APP]}")]
    assert isinstance(bundle, ServiceBundle)
    return bundle


def _sections(host: Host, role: Role) -> tuple[str, ...]:
    return tuple(json.loads(host.fs.read(host.site[role].config)))


def install_first(host: Host, draw: Draw) -> None:
    site = host.site
    names = sorted([*_ALWAYS_NEEDED, draw.choice([name for name in REGISTRY if name not in _ALWAYS_NEEDED])])
    app = ServiceBundle(
        site[Role.APP].name,
        f"{draw.randrange(1, 9)}.{draw.randrange(30)}.0",
        _sections(host, Role.APP),
        draw.choice(list(LogStyle)),
        draw.randrange(380, 520) * MB,
        site.resource,
        tuple(Package(name, REGISTRY[name][0]) for name in names),
    )
    release = Release(app, draw.token(7), draw.pick(CHANGES))
    plant(host.fs, site.change_log, "")
    unpack(host, release, app.requires, host.clock.now - draw.randrange(DAY, 4 * DAY))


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


def note_change(host: Host, text: str, when: int | None = None) -> None:
    """Add a line to the host's log of deployments and config changes, dated now or `when`."""
    line = f"{format_time(when or host.clock.now, '%Y-%m-%d %H:%M:%S')} {text}\n".encode()
    host.fs.log(host.fs.stat(host.site.change_log).number, line, len(line), privileged=True)


def unpack(host: Host, release: Release, installed: tuple[Package, ...], when: int) -> str:
    """Write a release, dated `when`, and link `current` to it. Restarts nothing. Returns its directory."""
    app, site = release.app, host.site
    worker = ServiceBundle(
        site[Role.WORKER].name, app.version, ("api", "pool"), app.style, 120 * MB, requires=app.requires
    )
    header = f'{{\n  "name": "{app.name}",\n  "version": "{app.version}",\n'
    ranges = ",\n".join(f'    "{package.name}": "^{package.version}"' for package in app.requires)
    locked = ",\n".join(
        f'    "node_modules/{p.name}": {{\n      "version": "{p.version}"\n    }}' for p in app.requires
    )
    files: dict[str, Layout] = {
        "package.json": f'{header}  "private": true,\n  "dependencies": {{\n{ranges}\n  }}\n}}\n',
        "package-lock.json": f'{header}  "lockfileVersion": 3,\n  "packages": {{\n{locked}\n  }}\n}}\n',
        "dist": {
            "server.js": bundle_file(host, app, release.commit),
            "worker.js": bundle_file(host, worker, release.commit[::-1]),
        },
    }
    if installed:
        files["node_modules"] = {package.name: layout_of(package) for package in installed}
    directory = f"{site.app_root}/releases/{format_time(when, '%Y%m%d-%H%M%S')}"
    plant(host.fs, directory, Directory(files), mtime=when, owner="deploy")
    plant(host.fs, f"{site.app_root}/current", Symlink(directory), mtime=when, owner="deploy")
    note_change(host, f"deploy: {app.name} {app.version} ({release.change}) is now {directory}", when)
    return directory
