"""The units that are active from boot onwards and hold no process: targets, slices, sockets and mounts."""

import re
from typing import NamedTuple

from oncall_env.host.machine import Host
from oncall_env.host.unit_files import BOOT_TARGET, TIMERS_TARGET

SYSTEM_SLICE = "system.slice"
JOURNAL = "systemd-journald.service"


class Socket(NamedTuple):
    description: str
    paths: tuple[str, ...]
    activates: str


SOCKETS = {
    "syslog.socket": Socket("Syslog Socket", ("/run/systemd/journal/syslog",), "rsyslog.service"),
    "systemd-journald-dev-log.socket": Socket(
        "Journal Socket (/dev/log)", ("/run/systemd/journal/dev-log",), JOURNAL
    ),
    "systemd-journald.socket": Socket(
        "Journal Socket", ("/run/systemd/journal/socket", "/run/systemd/journal/stdout"), JOURNAL
    ),
}
_DESCRIPTIONS = {
    BOOT_TARGET: "Multi-User System",
    TIMERS_TARGET: "Timer Units",
    "basic.target": "Basic System",
    "local-fs.target": "Local File Systems",
    "network.target": "Network",
    "network-online.target": "Network is Online",
    "nss-lookup.target": "Host and Network Name Lookups",
    "nss-user-lookup.target": "User and Group Name Lookups",
    "remote-fs.target": "Remote File Systems",
    "sockets.target": "Socket Units",
    "swap.target": "Swaps",
    "sysinit.target": "System Initialization",
    SYSTEM_SLICE: "System Slice",
    "user.slice": "User and Session Slice",
    **{name: socket.description for name, socket in SOCKETS.items()},
}


def escaped(text: str) -> str:
    """As a part of a unit's name."""
    pieces = re.sub(rb"^\.|[^\w:./]", lambda found: b"\\x%02x" % found[0][0], text.encode())
    return pieces.decode().replace("/", "-")


def escaped_path(path: str) -> str:
    return escaped("/".join(filter(None, path.split("/")))) or "-"


def mount_units(host: Host) -> dict[str, str]:
    """Those of the disks that are mounted, with their descriptions."""
    points = (volume.mountpoint for volume in host.fs.mounts() if volume.survives_reboot)
    return {f"{escaped_path(point)}.mount": "Root Mount" if point == "/" else point for point in points}


def standing_units(host: Host) -> dict[str, str]:
    """By name, with their descriptions."""
    return _DESCRIPTIONS | mount_units(host)
