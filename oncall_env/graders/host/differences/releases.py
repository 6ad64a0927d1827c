"""Changes to the application's releases: which one is current, its packages, and copies of one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences.comparison import Comparison, FileChange, is_within, put_back
from oncall_env.graders.host.differences.writers import writers
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.packages import PackageManager
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role


def review(comparison: Comparison) -> tuple[list[Difference], set[str]]:
    """The differences, and the paths that they account for."""
    root = comparison.paged.site.app_root
    changes = [change for change in comparison.changed.values() if is_within(change.path, root)]
    if not changes:
        return [], set()
    differences, covered = [], set(_copied(comparison, changes))
    earlier = _owners(comparison.before) | _owners(comparison.paged) | {comparison.now.site[Role.APP].user}
    if gained := _owners(comparison.now) - earlier:
        differences.append(
            Difference(Standing.COLLATERAL, root, f"{min(gained)} can now change the code in {root}")
        )
    for change in changes:
        if change.path == f"{root}/current" and (switch := _of_switch(comparison, change)):
            differences.append(switch)
            covered.add(change.path)
    manager = runtime_of(comparison.paged.site[Role.APP]).packages
    for release, own in _by_release(root, changes, manager).items():
        if is_within(_current(comparison.now), release) or is_within(_current(comparison.paged), release):
            found = _of_packages(comparison, release, own, manager)
            covered |= set() if found is None else {change.path for change in own}
            differences += found or []
    return differences, covered


def _current(host: Host) -> str:
    with suppress(OSError):
        return host.fs.realpath(f"{host.site.app_root}/current")
    return ""


def _owners(host: Host) -> set[str]:
    """Whoever can change a release, or the way to one."""
    root = host.site.app_root
    return writers(host, [path for path, _ in host.fs.walk(root)] if host.fs.find(root) else [root])


def _of_switch(comparison: Comparison, change: FileChange) -> Difference | None:
    path, target = change.path, _current(comparison.now)
    if not (
        change.new and change.new.kind is FileType.SYMLINK and is_within(target, posixpath.dirname(path))
    ):
        return None
    is_repair = target == _current(comparison.paged) or path in comparison.by_the_faults
    standing = Standing.REPAIR if is_repair else Standing.NEEDLESS
    return Difference(standing, path, f"{path} now points at {target}", partial(put_back, [change]))


def _copied(comparison: Comparison, changes: list[FileChange]) -> Iterator[str]:
    """Copies of a release's files and links, each in its old place: new, or over what a fault brought."""
    files = [
        (path, new)
        for path, old, new in changes
        if new and new.kind is not FileType.DIRECTORY and (not old or comparison.is_disposable(path))
    ]
    root = comparison.paged.site.app_root
    shipped = comparison.paged.fs.walk(root) if files else ()
    known = defaultdict(set)
    for path, node in shipped:
        known[node.data, node.size, node.target].add(_within_release(root, path))
    for path, new in files:
        places = known.get((new.data, new.size, new.target), ())
        own = _within_release(root, path)
        if own in places if is_within(path, f"{root}/releases") else own.endswith(tuple(places)):
            yield path


def _within_release(root: str, path: str) -> str:
    return re.sub(r"^/releases/[^/]+", "", path.removeprefix(root))


def _by_release(root: str, changes: list[FileChange], manager: PackageManager) -> dict[str, list[FileChange]]:
    """The changes to what the package manager writes."""
    by_release = defaultdict(list)
    for change in changes:
        parts = change.path.removeprefix(f"{root}/").split("/")
        if parts[0] == "releases" and parts[2:3] and parts[2] in manager.entries:
            by_release[f"{root}/releases/{parts[1]}"].append(change)
    return by_release


def _of_packages(
    comparison: Comparison, release: str, changes: list[FileChange], manager: PackageManager
) -> list[Difference] | None:
    """None unless the release has the packages that it declared, as the registry ships them."""
    if not manager.is_as_published(comparison.paged.fs, comparison.now.fs, release):
        return None
    owners = ("root", comparison.paged.fs.stat(release).owner, comparison.now.site[Role.APP].user)
    nodes = (new for _, _, new in changes if new and new.kind is not FileType.SYMLINK)
    if any(new.owner not in owners or new.mode not in (0o644, 0o755) for new in nodes):
        return None
    if all(change.old and change.new and change.old.data == change.new.data for change in changes):
        return []
    standing = Standing.REPAIR if comparison.is_disposable(release) else Standing.NEEDLESS
    return [Difference(standing, release, f"the packages of {release} were changed")]
