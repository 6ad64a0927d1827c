"""Reading systemd's unit files, drop-ins included."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from oncall_env.host.inodes import FileType, Inode, settings_of
from oncall_env.host.tree import Tree
from oncall_env.host.unit_keys import is_known

ADMIN_UNITS = "/etc/systemd/system"
TRANSIENT_UNITS = "/run/systemd/transient"
VENDOR_UNITS = "/lib/systemd/system"
UNIT_PATH = (TRANSIENT_UNITS, ADMIN_UNITS, VENDOR_UNITS)
BOOT_TARGET = "multi-user.target"
WANTED_AT_BOOT = f"{ADMIN_UNITS}/{BOOT_TARGET}.wants"

_LISTS = frozenset({"After", "Before", "Requires", "Wants", "ExecStart", "Environment", "EnvironmentFile"})
_MODELLED = {
    "Unit": "Description Documentation After Before Requires Wants StartLimitBurst StartLimitIntervalSec",
    "Service": "Type User Group WorkingDirectory Environment EnvironmentFile ExecStart ExecReload Restart "
    "RestartSec MemoryMax OOMScoreAdjust LimitNOFILE SyslogIdentifier TimeoutStartSec TimeoutStopSec",
    "Install": "WantedBy",
}
_KEYS = {section: frozenset(keys.split()) for section, keys in _MODELLED.items()}
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}

Source = tuple[str, Inode]


class UnitFile(NamedTuple):
    """A unit's settings, merged from its file and its drop-ins."""

    name: str
    sources: tuple[Source, ...]  # the main file, then its drop-ins
    settings: Mapping[str, tuple[str, ...]]
    complaints: tuple[str, ...]  # about lines that were ignored

    @property
    def path(self) -> str:
        return self.sources[0][0]

    @property
    def masked(self) -> bool:
        return self.sources[0][1].kind is FileType.DEVICE or not self.sources[0][1].size

    @property
    def title(self) -> str:
        return f"{self.name} - {self.get('Description')}" if "Description" in self.settings else self.name

    def get(self, key: str, default: str = "") -> str:
        values = self.settings.get(key)
        return values[-1] if values else default

    def words(self, key: str) -> list[str]:
        return [word for value in self.settings.get(key, ()) for word in _split(value)]

    def number(self, key: str, default: int) -> int:
        return int(value) if re.fullmatch(r"-?\d{1,9}", value := self.get(key), re.ASCII) else default

    def seconds(self, key: str, default: int) -> int:
        match = re.fullmatch(r"(\d{1,9})\s*([a-z]*)", self.get(key))
        return int(int(match[1]) * _SECONDS[match[2]]) if match and match[2] in _SECONDS else default

    def memory_max(self, total: int) -> int:
        """In bytes; 0 for no limit."""
        return memory_size(self.get("MemoryMax"), total)


def memory_size(text: str, total: int) -> int:
    """The bytes that a unit's setting stands for on a host with `total`; 0 for no limit."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)([KMGT%]?)", text)
    if not match:
        return 0
    scale = total / 100 if match[2] == "%" else 1024 ** " KMGT".index(match[2] or " ")
    return int(float(match[1]) * scale)


@lru_cache(maxsize=256)
def _split(value: str) -> tuple[str, ...]:
    if "'" not in value and '"' not in value:  # shlex is slow, and rarely needed
        return tuple(value.split())
    try:
        return tuple(shlex.split(value))
    except ValueError:
        return ()


def full_name(name: str) -> str:
    """A unit's name with `.service` added, unless it has a suffix of its own."""
    return (
        name if name.endswith((".service", ".scope", ".target", ".timer", ".socket")) else f"{name}.service"
    )


def sources_of(fs: Tree, name: str) -> tuple[Source, ...]:
    for directory in UNIT_PATH:
        node = fs.find(f"{directory}/{name}")
        if node and node.kind is not FileType.DIRECTORY:
            return ((f"{directory}/{name}", node), *_drop_ins(fs, f"{ADMIN_UNITS}/{name}.d"))
    return ()


def _drop_ins(fs: Tree, directory: str) -> list[Source]:
    node = fs.find(directory)
    paths = [f"{directory}/{name}" for name in sorted(node.entries) if name.endswith(".conf")] if node else []
    return [(path, file) for path in paths if (file := fs.find(path))]


def read_unit(fs: Tree, name: str) -> UnitFile | None:
    """The unit of this full name as it is on disk now, or None where it has no file."""
    sources = sources_of(fs, name)
    if not sources:
        return None
    paths, nodes = zip(*sources, strict=True)
    return UnitFile(name, sources, *_parse(tuple(zip(paths, settings_of(nodes), strict=True))))


def assignments(data: bytes) -> Iterator[tuple[str, str, str]]:
    """The section, key and value of each line of a unit file that is no comment or header, known or not."""
    return (assignment for _, assignment in _numbered_assignments(data))


def _numbered_assignments(data: bytes) -> Iterator[tuple[int, tuple[str, str, str]]]:
    section = ""
    for number, raw in enumerate(data.decode(errors="replace").replace("\\\n", " ").splitlines(), 1):
        line = raw.strip()
        if line.startswith("["):
            section = line.strip("[]")
        elif line and line[0] not in "#;":
            key, _, value = line.partition("=")
            yield number, (section, key.rstrip(), value.lstrip())


@lru_cache(maxsize=64)
def _parse(files: tuple[tuple[str, bytes], ...]) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
    settings: dict[str, tuple[str, ...]] = {}
    complaints = []
    for path, data in files:
        for number, (section, key, value) in _numbered_assignments(data):
            if not section:
                complaints.append(f"{path}:{number}: Assignment outside of section. Ignoring.")
            elif not is_known(section, key):
                complaints.append(f"{path}:{number}: Unknown key '{key}' in section [{section}], ignoring.")
            elif key not in _KEYS.get(section, ()):
                continue
            elif not value:
                settings.pop(key, None)
            else:
                settings[key] = (*settings.get(key, ()), value) if key in _LISTS else (value,)
    return settings, tuple(complaints)


def installed_units(fs: Tree) -> list[str]:
    """The full names of all services that have a unit file, sorted."""
    directories = [node for path in UNIT_PATH if (node := fs.find(path))]
    return sorted({name for node in directories for name in node.entries if name.endswith(".service")})


def enablement(fs: Tree, name: str) -> str:
    """What `systemctl is-enabled` says."""
    unit = read_unit(fs, name)
    if unit is None:
        return "not-found"
    if unit.masked:
        return "masked"
    if unit.path.startswith(TRANSIENT_UNITS):
        return "transient"
    if fs.find(f"{WANTED_AT_BOOT}/{name}", follow=False):
        return "enabled"
    return "disabled" if unit.get("WantedBy") else "static"
