"""npm packages: what the registry offers, and how node finds an installed one."""

import posixpath
from functools import cache
from typing import NamedTuple

from oncall_env.common.units import KB
from oncall_env.host.accounts import User
from oncall_env.host.layout import File, Layout
from oncall_env.host.tree import Tree


class Package(NamedTuple):
    """One published version of an npm package."""

    name: str
    version: str

    @property
    def major(self) -> str:
        return self.version.partition(".")[0]


# Each package's published versions, oldest first. Releases pin the first.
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
