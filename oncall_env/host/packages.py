"""The libraries that a release needs, and how a runtime keeps them."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from oncall_env.host.accounts import ROOT, User
from oncall_env.host.inodes import FileType
from oncall_env.host.layout import Directory, File, Layout, Symlink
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
    entries: tuple[str, ...] = ()  # of a release, that installing packages may change
    store: str = ""  # the folder among them that holds the packages
    # Command lines for a release's directory. The first shows what it lacks.
    list_command: str = "true"
    install_command: str = "true"
    unmet: str = "(?!)"  # a regular expression for what the first says of a missing one, if it names any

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

    def is_as_published(self, earlier: Tree, fs: Tree, release: str) -> bool:
        """Whether `entries` hold what the release declared earlier, as the registry ships it, and no more."""
        return False


def text_of(fs: Tree, path: str, user: User = ROOT) -> str:
    """Empty for a file that cannot be read."""
    try:
        return fs.text(path, user)
    except OSError:
        return ""


def holds_only(fs: Tree, folder: str, layout: Layout) -> bool:
    """Whether a folder has exactly these files and links, whatever their owners and times."""
    nodes = fs.walk(folder) if fs.find(folder) else ()
    held = {path: node.target or node.data for path, node in nodes if node.kind is not FileType.DIRECTORY}
    return held == dict(_contents(folder, layout))


def _contents(path: str, layout: Layout) -> Iterator[tuple[str, object]]:
    if isinstance(layout, dict | Directory):
        for name, child in (layout if isinstance(layout, dict) else layout.entries).items():
            yield from _contents(f"{path}/{name}", child)
    elif isinstance(layout, Symlink):
        yield path, layout.target
    else:
        content = layout.content if isinstance(layout, File) else layout
        yield path, content.encode() if isinstance(content, str) else content
