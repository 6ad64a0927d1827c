"""The releases that lie beside the current one: older ones, ones that no longer start, and hotfixes."""

from dataclasses import replace

from oncall_env.common.names import SERVICES
from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.history import Edit, FileEdit, Trace
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.service.bundle import ServiceBundle
from oncall_env.host.programs.service.config import SECTION_FOR, read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision import releases
from oncall_env.host.provision.etckeeper import edits
from oncall_env.host.provision.releases import Release
from oncall_env.host.site import BACKENDS, Role


def install_older(host: Host, draw: Draw) -> None:
    """Those from before the host booted, the last of which is current."""
    count = 1 if host.site.plain else draw.randint(3, 4)
    times = sorted(host.clock.now - age for age in draw.sample(range(DAY, 4 * count * DAY, HOUR + 7), count))
    first_that_starts, release = draw.randrange(count), releases.first_release(host, draw)
    for number, time in enumerate(times):
        if number == first_that_starts:
            outdate_all(host, draw, time)
        releases.unpack(host, release, release.app.requires, time)
        release = releases.next_release(release.app, draw)


def release_lately(host: Host, draw: Draw) -> None:
    """Often there is none, so that the application has not read its config for days."""
    build = releases.running_build(host)
    if host.site.plain or draw.random() < 0.4:
        releases.deploy(host, releases.next_release(build, draw))
    elif draw.random() < 0.5:
        leave_unpacked(host, hotfix(host, build, draw), draw)


def unused_section(build: ServiceBundle) -> str | None:
    """That of a backend which the application does not call."""
    return next(
        (SECTION_FOR[role] for role in BACKENDS[::-1] if SECTION_FOR[role] not in build.sections), None
    )


def ahead_of_its_config(release: Release) -> Release:
    """It calls a backend that the host does not have yet, and so does not start."""
    sections = (*release.app.sections, *filter(None, [unused_section(release.app)]))
    return release._replace(app=replace(release.app, sections=sections))


def outdate_all(host: Host, draw: Draw, when: int) -> bool:
    """Have every release so far need a backend that was retired then, with its section of the config."""
    if not (host.history.releases and (section := unused_section(releases.running_build(host)))):
        return False
    app, outdated = host.site[Role.APP], []
    for shipped in host.history.releases:
        entry = f"{shipped.directory}/{releases.running_build(host).runtime.entry(Role.APP)}"
        build = host.bundles[host.fs.read(entry)]
        assert isinstance(build, ServiceBundle)
        build = replace(build, sections=tuple(dict.fromkeys([*build.sections, section])))
        outdated.append((entry, build, shipped._replace(sections=build.sections)))
    for entry, build, shipped in outdated:
        plant(
            host.fs,
            entry,
            releases.bundle_file(host, build, draw.token(7)),
            mtime=shipped.time,
            owner="deploy",
        )
    host.history = host.history._replace(releases=tuple(shipped for _, _, shipped in outdated))

    node, form, name = host.fs.stat(app.config), form_of(app), draw.pick(SERVICES)
    retired = {
        "name": name,
        "url": f"http://{LOOPBACK}:{draw.randrange(9100, 9200)}",
        "token": draw.token(24),
    }
    values = {**read_values(form, node.data.decode()), **{f"{section}.{k}": v for k, v in retired.items()}}
    file = FileEdit(app.config, node._replace(chunks=(form.dump(values).encode(),), mtime=0), node)
    host.fs.store(node._replace(mtime=max(when, node.mtime)))
    edits.add(host, Edit((file,), when, Trace.ALONE, draw.choice(host.history.authors), f"Retire {name}"))
    return True


def hotfix(host: Host, build: ServiceBundle, draw: Draw) -> Release:
    """The patch version after the newest release."""
    series, _, patch = host.history.releases[-1].version.rpartition(".")
    return releases.next_release(build, draw)._replace(
        app=replace(build, version=f"{series}.{int(patch) + 1}")
    )


def leave_unpacked(host: Host, release: Release, draw: Draw) -> None:
    """At some time since the newest release, if there has been any."""
    if (since := host.history.releases[-1].time + 1) < host.clock.now:
        when = draw.randrange(max(since, host.clock.now - DAY), host.clock.now)
        releases.unpack(host, release, release.app.requires, when, switch=False)
