"""The everyday edits of a healthy host. They touch the files that faults touch, and as lately."""

import posixpath

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import DAY, MINUTE
from oncall_env.host import network
from oncall_env.host.firewall import SAVED_RULES
from oncall_env.host.history import Edit, FileEdit
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.programs import timesync
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.provision.etckeeper import edits
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS

AUTHORS = Pool(
    (
        *("Ana Ribeiro", "Tom Becker", "Priya Nair", "Jonas Lund", "Mei Chen", "Omar Haddad", "Sara Conti"),
        *("Ken Ito", "Lena Novak", "Femi Adeyemi", "Ruth Katz", "Diego Vera"),
    ),
    ("Ines Moreau", "Viktor Hale", "Noor Rahman", "Paul Okoro"),
)
_CHORES = (
    "maintenance: storage",
    "maintenance: upgrading packages",
    "maintenance: restarting services",
    "maintenance: network",
    "access: keys reviewed",
    "backup: restore tested",
)
_SYSTEM_FILES = (network.RESOLV_CONF, network.HOSTS, SAVED_RULES, "/etc/fstab", timesync.CONFIG)
_LATELY = 12 * MINUTE  # about as long as a fault takes to bring a page


def add_everyday_edits(host: Host, draw: Draw, noise: int) -> None:
    """Only their times are set here. What they changed is made up when the history is read."""
    oldest, candidates = host.history.oldest_cause, _candidates(host)
    for number in range(1 + 5 * noise):
        is_recent = oldest and number % 3
        age = edits.draw_age(draw, oldest) if is_recent else draw.randrange(DAY, 18 * DAY)
        time = host.clock.now - age - draw.randrange(_LATELY)
        path = draw.choice(candidates)
        if (node := host.fs.find(path, follow=False)) and node.kind is FileType.FILE:
            edits.redate(host, node, max(time, node.mtime))
            trace, author = edits.draw_trace(host, draw), draw.choice(host.history.authors)
            edits.add(host, Edit((FileEdit(path, node, node),), time, trace, author))
    for chore in draw.sample(_CHORES, 2 * min(noise, 3) if oldest else 0):
        note_change(host, chore, host.clock.now - edits.draw_age(draw, oldest) - draw.randrange(_LATELY))


def _candidates(host: Host) -> list[str]:
    """The more often faults strike a file, the more often it is listed."""
    site, app = host.site, host.site[Role.APP]
    paths = [*_SYSTEM_FILES, *[app.config] * 5, *[f"{ADMIN_UNITS}/{app.unit}"] * 2]
    for service in site.own.values():
        paths += [service.config, f"{ADMIN_UNITS}/{service.unit}", f"/etc/logrotate.d/{service.name}"]
    paths += [site[role].config for role in (Role.PROXY, Role.DATABASE, Role.CACHE)] * 2
    paths += [proxy_of(site).site_file(host)] * 2
    paths.append(f"{posixpath.dirname(site[Role.DATABASE].config)}/pg_hba.conf")
    return paths + [f"/etc/cron.d/{name}" for name in host.fs.stat("/etc/cron.d").entries]
