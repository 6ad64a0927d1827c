"""The libraries that a release needs, and how a runtime keeps them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from oncall_env.host.accounts import User
from oncall_env.host.layout import Layout
from oncall_env.host.tree import Tree


class Package(NamedTuple):
    """One published version of a library."""

    name: str
    version: str

    @property
    def major(self) -> str:
        return self.version.partition(".")[0]


class PackageManager:
    """The default is for a runtime whose builds need no packages."""

    # Each package's published versions, oldest first. Releases pin the first.
    registry: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    essentials: tuple[str, ...] = ()  # that every application needs

    def pinned(self, name: str) -> Package:
        return Package(name, self.registry[name][0])

    def files(
        self, project: Package, requires: tuple[Package, ...], installed: tuple[Package, ...]
    ) -> dict[str, Layout]:
        """What lies beside a project's code, by name: the list of what it requires, and what is installed."""
        return {}

    def installed(self, fs: Tree, release: str, name: str, user: User) -> Package | None:
        """The package of that name in a release, going by its code."""
        return None
