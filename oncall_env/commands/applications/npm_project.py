"""An npm project on disk: its package.json, its lockfile and its node_modules."""

import errno
import json
import posixpath
import re
from typing import Any

from oncall_env.host.change_log import Verb
from oncall_env.host.inodes import BLOCK, WRITE, FileType
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.runtimes.node.npm import REGISTRY, installed, layout_of
from oncall_env.host.tree import os_error

REGISTRY_URL = "https://registry.npmjs.org"
GLOBAL_ROOT = "/usr/lib"
SECTIONS = ("dependencies", "devDependencies")
_RANGE = re.compile(r"(\^|~|>=|=|v|)([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})(?:\.[x*])*")


class NpmError(Exception):
    def __init__(self, code: str, message: str, status: int = 1) -> None:
        super().__init__(f"code {code}\n{message}" if code else message)
        self.status = status


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def satisfies(package: Package, wanted: str) -> bool:
    published = REGISTRY.get(package.name, ())
    if package.version not in published:
        return False
    if wanted in ("", "*", "x", "latest"):
        return wanted != "latest" or package.version == published[-1]
    match = _RANGE.fullmatch(wanted)
    if not match:
        return False
    lowest, version = _numbers(match[2]), _numbers(package.version)
    fixed = min(len(lowest), {">=": 0, "^": 1, "~": 2}.get(match[1], 3))  # how many parts may not differ
    return version >= lowest and version[:fixed] == lowest[:fixed]


def newest(name: str, wanted: str) -> Package:
    if name not in REGISTRY:
        raise NpmError(
            "E404",
            f"404 Not Found - GET {REGISTRY_URL}/{name.replace('/', '%2f')} - Not found\n404\n"
            f"404  '{name}@{wanted or '*'}' is not in this registry.",
        )
    for version in reversed(REGISTRY[name]):
        if satisfies(Package(name, version), wanted):
            return Package(name, version)
    raise NpmError("ETARGET", f"notarget No matching version found for {name}@{wanted}.")


def find_root(host: Host, directory: str) -> str:
    """The nearest directory at or above this one that holds a package.json or node_modules."""
    candidate = start = host.fs.realpath(directory)
    while {"package.json", "node_modules"}.isdisjoint(host.fs.stat(candidate).entries):
        if candidate == "/":
            return start
        candidate = posixpath.dirname(candidate)
    return candidate


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _size(package: Package) -> int:
    layout = layout_of(package)
    assert isinstance(layout, dict)
    return sum(BLOCK + ((file.size or 0) if isinstance(file, File) else BLOCK) for file in layout.values())


class Project:
    def __init__(self, host: Host, root: str) -> None:
        self._host = host
        self.root = root
        self.modules = posixpath.join(root, "node_modules")
        self.manifest_path = posixpath.join(root, "package.json")
        self.lock_path = posixpath.join(root, "package-lock.json")
        try:
            self.manifest = self._read(self.manifest_path)
        except (ValueError, RecursionError):
            raise NpmError(
                "EJSONPARSE",
                f"path {self.manifest_path}\nJSON.parse Failed to parse JSON data.\n"
                "JSON.parse Note: package.json must be actual JSON, not just JavaScript.",
            ) from None
        try:
            self._lock = self._read(self.lock_path)
        except (ValueError, RecursionError):
            self._lock = None  # npm treats a broken lockfile as none

    def _read(self, path: str) -> dict[str, Any] | None:
        return _table(json.loads(self._host.fs.text(path))) if self._host.fs.find(path) else None

    @property
    def has_lock(self) -> bool:
        return self._lock is not None

    def declared(self, sections: tuple[str, ...] = SECTIONS) -> dict[str, str]:
        """The range that package.json asks for, by name."""
        tables = (_table((self.manifest or {}).get(section)) for section in sections)
        return {name: str(wanted) for table in tables for name, wanted in table.items()}

    def declare(self, name: str, wanted: str | None, section: str = SECTIONS[0]) -> None:
        """Add a dependency, or with None drop it. One that is there already keeps its section."""
        manifest = self.manifest = self.manifest or {}
        section = next((known for known in SECTIONS if name in _table(manifest.get(known))), section)
        table = {**_table(manifest.get(section)), name: wanted}
        manifest[section] = {key: table[key] for key in sorted(table) if table[key] is not None}
        if not manifest[section]:
            del manifest[section]

    def locked(self) -> dict[str, Package]:
        entries = _table((self._lock or {}).get("packages"))
        names = {path.removeprefix("node_modules/"): _table(entry) for path, entry in entries.items() if path}
        return {name: Package(name, str(entry.get("version"))) for name, entry in names.items()}

    def present(self) -> dict[str, Package | None]:
        """What node_modules holds. A folder whose code is missing or damaged is None."""
        fs = self._host.fs
        folder = fs.find(self.modules)
        names = sorted(name for name in (folder.entries if folder else ()) if not name.startswith("."))
        return {name: installed(fs, self.modules, name, fs.actor) for name in names}

    def replace_packages(self, remove: list[str], add: list[Package]) -> None:
        """Change node_modules, as one act of the operator's. May raise OSError."""
        fs, owner = self._host.fs, self._host.fs.actor
        with self._host.changes.paused:
            folder = fs.find(self.modules, follow=False)
            if folder and folder.kind is not FileType.DIRECTORY:
                fs.remove(self.modules)
            fs.mkdir(self.modules, parents=True)
            folder = fs.access(self.modules, owner, WRITE)
            if sum(map(_size, add)) > fs.available(folder.volume, privileged=not owner.uid):
                raise os_error(errno.ENOSPC, self.modules)
            fs.retag(self.modules, mtime=fs.clock.now)  # fails on a read-only volume, which plant would not
            for name in remove:
                fs.remove_tree(f"{self.modules}/{name}")
            for package in add:
                plant(fs, f"{self.modules}/{package.name}", layout_of(package), owner=owner.name)
        self._host.changes.record(Verb.WRITE, self.modules, folder.number)

    def save_manifest(self) -> None:
        if self.manifest != self._read(self.manifest_path):
            self._write(self.manifest_path, self.manifest)

    def save_lock(self, packages: dict[str, Package]) -> None:
        if packages != self.locked() or not self.has_lock:
            header = {
                key: value for key, value in (self.manifest or {}).items() if key in ("name", "version")
            }
            entries = {
                f"node_modules/{name}": {"version": packages[name].version} for name in sorted(packages)
            }
            self._write(self.lock_path, {**header, "lockfileVersion": 3, "packages": entries})

    def _write(self, path: str, content: object) -> None:
        self._host.fs.write(path, f"{json.dumps(content, indent=2)}\n".encode())
