"""npm packages: what the registry offers, and how node finds an installed one."""

import json
import posixpath
from contextlib import suppress
from functools import cache
from typing import Any

from oncall_env.common.units import KB
from oncall_env.host.accounts import ROOT, User
from oncall_env.host.layout import File, Layout
from oncall_env.host.packages import Package, PackageManager, holds_only
from oncall_env.host.tree import Tree

REGISTRY = {
    "ajv": ("6.12.6", "8.17.1"),
    "dayjs": ("1.11.10", "1.11.13"),
    "dotenv": ("16.3.1", "16.4.7"),
    "express": ("4.21.2", "5.1.0"),
    "helmet": ("7.2.0", "8.0.0"),
    "ioredis": ("5.3.2", "5.4.2"),
    "jose": ("4.15.9", "5.9.6"),
    "lodash": ("4.17.21",),
    "nanoid": ("3.3.8", "5.0.9"),
    "pg": ("8.11.3", "8.13.1"),
    "pino": ("8.21.0", "9.6.0"),
    "undici": ("5.28.4", "7.2.0"),
    "uuid": ("9.0.1", "11.0.3"),
    "zod": ("3.22.4", "3.24.1"),
}


@cache
def _source(package: Package) -> bytes:
    return f'/*! {package.name} v{package.version} | MIT */\n"use strict";exports.__esModule=!0;\n'.encode()


def files_of(package: Package) -> dict[str, bytes]:
    """What the registry ships, by name."""
    manifest = (
        f'{{\n  "name": "{package.name}",\n  "version": "{package.version}",\n  "main": "index.js"\n}}\n'
    )
    return {"package.json": manifest.encode(), "index.js": _source(package)}


@cache
def layout_of(package: Package) -> Layout:
    """The package's folder in node_modules."""
    files = files_of(package)
    return {
        "package.json": File(files["package.json"]),
        "index.js": File(files["index.js"], size=(90 + 61 * len(package.name)) * KB),
    }


def installed(fs: Tree, modules: str, name: str, user: User) -> Package | None:
    """The package of that name in one node_modules folder, going by its code and not by its manifest."""
    try:
        code = fs.read(f"{modules}/{name}/index.js", user)
    except OSError:
        return None
    candidates = (Package(name, version) for version in REGISTRY.get(name, ()))
    return next((package for package in candidates if _source(package) == code), None)


def search_path(fs: Tree, directory: str) -> list[str]:
    """The node_modules folders that `require` looks in from a directory, nearest first."""
    folders = (
        [f"{directory.rstrip('/')}/node_modules"] if "node_modules" in fs.stat(directory).entries else []
    )
    return folders if directory == "/" else folders + search_path(fs, posixpath.dirname(directory))


class Npm(PackageManager):
    registry = REGISTRY
    essentials = ("express", "pg")
    entries = ("node_modules", "package.json", "package-lock.json")
    store = "node_modules"
    list_command = "npm ls"
    install_command = "npm ci"
    unmet = "UNMET DEPENDENCY|missing: [a-z]+@"

    def files(
        self, project: Package, requires: tuple[Package, ...], installed: tuple[Package, ...]
    ) -> dict[str, Layout]:
        if not requires:
            return {}
        header = f'{{\n  "name": "{project.name}",\n  "version": "{project.version}",\n'
        ranges = ",\n".join(f'    "{package.name}": "^{package.version}"' for package in requires)
        locked = ",\n".join(
            f'    "node_modules/{p.name}": {{\n      "version": "{p.version}"\n    }}' for p in requires
        )
        files: dict[str, Layout] = {
            "package.json": f'{header}  "private": true,\n  "dependencies": {{\n{ranges}\n  }}\n}}\n',
            "package-lock.json": f'{header}  "lockfileVersion": 3,\n  "packages": {{\n{locked}\n  }}\n}}\n',
        }
        if installed:
            files["node_modules"] = {package.name: layout_of(package) for package in installed}
        return files

    def installed(self, fs: Tree, release: str, name: str, user: User) -> Package | None:
        return installed(fs, f"{release}/node_modules", name, user)

    def is_as_published(self, earlier: Tree, fs: Tree, release: str) -> bool:
        was, now = _manifest(earlier, release), _manifest(fs, release)
        declared = was.get("dependencies", {})
        found = {name: self.installed(fs, release, name, ROOT) for name in declared}
        shipped: Layout = {name: layout_of(package) for name, package in found.items() if package}
        return (
            bool(declared)
            and now | {"dependencies": declared} == was
            and set(now.get("dependencies", ())) == set(declared)
            and all(found.values())
            and holds_only(fs, f"{release}/node_modules", shipped)
            and _locks(fs, release, declared)
        )


def _manifest(fs: Tree, release: str, name: str = "package.json") -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(manifest := json.loads(fs.text(f"{release}/{name}")), dict):
            return manifest if isinstance(manifest.get("dependencies", {}), dict) else {}
    return {}


def _locks(fs: Tree, release: str, names: dict[str, str]) -> bool:
    """Whether the lock file and the manifest ask for published versions of these packages, and no more."""
    locked, wanted = _manifest(fs, release, "package-lock.json"), _manifest(fs, release)["dependencies"]
    entries = locked.get("packages")
    return (
        isinstance(entries, dict)
        and len(entries) == len(names)
        and all(
            entries.get(f"node_modules/{name}") in [{"version": each} for each in REGISTRY[name]]
            and str(wanted[name]).lstrip("^~") in REGISTRY[name]
            for name in names
        )
    )
