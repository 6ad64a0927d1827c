"""The Debian installation that every host starts from. Build it once, and share it."""

import posixpath
import re
from collections.abc import Mapping

from oncall_env.common.units import GB, KB, MB
from oncall_env.host.change_log import ChangeLog
from oncall_env.host.clock import Clock
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import Volume
from oncall_env.host.kernel import KERNEL_RELEASE
from oncall_env.host.layout import Device, Directory, File, Layout, Symlink, plant
from oncall_env.host.programs import postgres
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.provision import system_files, vendor_units
from oncall_env.host.runtimes import NODE
from oncall_env.host.tree import PROC
from oncall_env.host.unit_files import ADMIN_UNITS, VENDOR_UNITS

ROOT_VOLUME = "root"
INSTALLED = 1_732_531_380  # 2024-11-25

_FILES_LEFT_OUT = 41_370  # of a real installation; only `df -i` counts them
_ELF = b"\x7fELF\x02\x01\x01" + bytes(9)
_BINARIES = {
    "/usr/bin/bash": 1236 * KB,
    "/usr/bin/prometheus-node-exporter": 18 * MB,
    "/usr/bin/redis-server": 1480 * KB,
    "/usr/lib/systemd/systemd": 92 * KB,
    "/usr/lib/systemd/systemd-journald": 181 * KB,
    "/usr/lib/systemd/systemd-timesyncd": 55 * KB,
    "/usr/sbin/cron": 52 * KB,
    **{proxy.executable: proxy.executable_size for proxy in PROXIES.values()},
    "/usr/sbin/nologin": 14 * KB,
    "/usr/sbin/rsyslogd": 707 * KB,
    "/usr/sbin/sshd": 1232 * KB,
    NODE.executable: 93 * MB,
    postgres.EXECUTABLE: 8907 * KB,
}
# Whatever has one of these in its name belongs to the application's stack, which a workstation lacks.
_STACK = (*PROXIES, "postgres", "pg_", "redis", "node_modules", "vdb")


def binary(size: int, mode: int = 0o644) -> File:
    return File(_ELF, size, mode)


def _skeleton() -> dict[str, Layout]:
    disk, log = Device(0o660), File(mode=0o640)
    return {
        "/bin": Symlink("usr/bin"),
        "/sbin": Symlink("usr/sbin"),
        "/lib": Symlink("usr/lib"),
        "/boot": {
            f"vmlinuz-{KERNEL_RELEASE}": binary(8 * MB),
            f"initrd.img-{KERNEL_RELEASE}": binary(31 * MB),
        },
        "/etc": {"cron.d": {}, "opt": {}, "systemd": {"system": {}}},
        "/home": {},
        "/mnt": {},
        "/opt": {},
        "/root": Directory({}, 0o700),
        "/srv": {},
        "/sys": {},
        "/tmp": Directory({}, 0o1777),
        "/usr": {
            "bin": {},
            "sbin": {"init": Symlink("../lib/systemd/systemd")},
            "lib": {
                "x86_64-linux-gnu": {"libc.so.6": binary(1877 * KB), "libLLVM-14.so.1": binary(105 * MB)},
                "modules": {KERNEL_RELEASE: {"kernel": {"ext4.ko": binary(2 * MB)}}},
                "locale": {"locale-archive": binary(217 * MB)},
                "firmware": {"linux-firmware.cpio": binary(392 * MB)},
                "node_modules": {},
            },
            "local": {"bin": {}, "sbin": {}, "etc": {}},
        },
        "/var": {
            "cache": {"apt": {"pkgcache.bin": binary(35 * MB), "archives": {}}},
            "lib": {
                "logrotate": {},
                "postgresql": Directory({}, owner="postgres"),
                "prometheus": Directory({}, owner="prometheus"),
                "redis": Directory({}, 0o750, "redis"),
            },
            "log": {
                "journal": {"system.journal": binary(48 * MB, 0o640)},
                **dict.fromkeys(("syslog", "auth.log", "kern.log"), log._replace(group="adm")),
                "postgresql": Directory({}, 0o1775, group="postgres"),
                "redis": Directory({}, 0o750, "redis", "adm"),
            },
            "run": Symlink("/run"),
            "spool": {"cron": {"crontabs": Directory({}, 0o1730, group="crontab")}},
            "tmp": Directory({}, 0o1777),
            "www": {},
        },
        "/dev/pts": {"0": Device(0o620)},
        **{f"/dev/{name}": Device() for name in ("null", "zero", "random", "urandom", "tty")},
        **{f"/dev/{name}": disk for name in ("vda", "vda1", "vdb")},
        "/run/systemd": {"system": {}, "transient": {}},
        "/run/sshd": {},
    }


def workstation_image(executables: Mapping[str, bytes]) -> Filesystem:
    """As `server_image`, without the application's stack."""
    fs = server_image(executables)
    unwanted = [path for path, _ in fs.walk("/") if any(name in posixpath.basename(path) for name in _STACK)]
    for path in sorted([*unwanted, NODE.executable], reverse=True):
        fs.remove_tree(path)
    return fs


def server_image(executables: Mapping[str, bytes]) -> Filesystem:
    """`executables` are the shell's commands, as files. Hosts fork the result and never change it."""
    fs = Filesystem(Clock(INSTALLED), ChangeLog())
    restricted = "rw,nosuid,nodev,noexec,relatime"
    fs.add_volume(
        Volume(ROOT_VOLUME, "/dev/vda1", "ext4", "/", 40 * GB, 2_621_440, "rw,relatime,errors=remount-ro")
    )
    fs.add_volume(Volume(PROC, "proc", "proc", "/proc", 0, 0, restricted), 0o555)
    fs.add_volume(
        Volume("dev", "udev", "devtmpfs", "/dev", 3900 * MB, 998_400, "rw,nosuid,relatime,mode=755")
    )
    fs.add_volume(Volume("run", "tmpfs", "tmpfs", "/run", 796 * MB, 819_200, f"{restricted},mode=755"))
    fs.add_volume(Volume("shm", "tmpfs", "tmpfs", "/dev/shm", 3900 * MB, 998_400, "rw,nosuid,nodev"), 0o1777)
    files = _skeleton() | system_files.FILES
    files |= {path: binary(size, 0o755) for path, size in _BINARIES.items()}
    files |= {path: File(body, _BINARIES.get(path), 0o755) for path, body in executables.items()}
    files |= {path: layout for proxy in PROXIES.values() for path, layout in proxy.package.items()}
    units = vendor_units.UNITS | {proxy.service.unit: proxy.unit_text for proxy in PROXIES.values()}
    for name, text in units.items():
        files[f"{VENDOR_UNITS}/{name}"] = text
        if "@" not in name and (target := re.search("WantedBy=(.*)", text)):
            files[f"{ADMIN_UNITS}/{target[1]}.wants/{name}"] = Symlink(f"{VENDOR_UNITS}/{name}")
    for path, layout in files.items():
        plant(fs, path, layout)
    fs.inodes_used[ROOT_VOLUME] += _FILES_LEFT_OUT
    return fs
