"""Debian's generator, which makes `postgresql.service` want each cluster that starts by itself."""

from contextlib import suppress

from oncall_env.host.filesystem import Filesystem
from oncall_env.host.layout import Layout, Symlink, plant
from oncall_env.host.unit_files import GENERATED_UNITS, VENDOR_UNITS

CLUSTERS = "/etc/postgresql"
_WANTS = f"{GENERATED_UNITS}/postgresql.service.wants"


def generate(fs: Filesystem) -> None:
    """It runs at each boot and daemon-reload."""
    links: dict[str, Layout] = {
        f"postgresql@{version}-{name}.service": Symlink(f"{VENDOR_UNITS}/postgresql@.service")
        for version in _names_in(fs, CLUSTERS)
        for name in _names_in(fs, f"{CLUSTERS}/{version}")
        if _starts_by_itself(fs, f"{CLUSTERS}/{version}/{name}")
    }
    if _names_in(fs, _WANTS) != sorted(links):
        with suppress(OSError):
            plant(fs, _WANTS, links)


def _names_in(fs: Filesystem, path: str) -> list[str]:
    return sorted(node.entries) if (node := fs.find(path)) else []


def _starts_by_itself(fs: Filesystem, directory: str) -> bool:
    if not fs.find(f"{directory}/postgresql.conf"):
        return False
    start = fs.find(f"{directory}/start.conf")
    lines = (line.partition(b"#")[0].strip() for line in start.settings.splitlines()) if start else [b"auto"]
    return list(filter(None, lines)) == [b"auto"]
