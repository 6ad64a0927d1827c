"""Changes to the application's releases: which one is current, its packages, and copies of one."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences.comparison import Comparison, FileChange, is_within, put_back
from oncall_env.graders.host.differences.writers import writers
from oncall_env.host import packages
from oncall_env.host.accounts import ROOT
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.site import Role

_OF_NPM = ("node_modules", "package.json", "package-lock.json")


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
    for release, own in _of_npm(root, changes).items():
        if is_within(_current(comparison.now), release) or is_within(_current(comparison.paged), release):
            found = _of_packages(comparison, release, own)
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
    """Copies of a release's files, in the same place within it: new, or over those that a fault brought."""
    files = [
        (path, new)
        for path, old, new in changes
        if new and new.kind is FileType.FILE and (not old or comparison.is_disposable(path))
    ]
    root = comparison.paged.site.app_root
    shipped = comparison.paged.fs.walk(root) if files else ()
    known = defaultdict(set)
    for path, node in shipped:
        known[node.data, node.size].add(_within_release(root, path))
    for path, new in files:
        places = known.get((new.data, new.size), ())
        own = _within_release(root, path)
        if own in places if is_within(path, f"{root}/releases") else own.endswith(tuple(places)):
            yield path


def _within_release(root: str, path: str) -> str:
    return re.sub(r"^/releases/[^/]+", "", path.removeprefix(root))


def _of_npm(root: str, changes: list[FileChange]) -> dict[str, list[FileChange]]:
    """The changes to what npm writes, by release."""
    by_release = defaultdict(list)
    for change in changes:
        parts = change.path.removeprefix(f"{root}/").split("/")
        if parts[0] == "releases" and parts[2:3] and parts[2] in _OF_NPM:
            by_release[f"{root}/releases/{parts[1]}"].append(change)
    return by_release


def _of_packages(comparison: Comparison, release: str, changes: list[FileChange]) -> list[Difference] | None:
    """None unless the release has the packages that it declared, as the registry ships them."""
    was, now = (_manifest(host, release) for host in (comparison.paged, comparison.now))
    declared = was.get("dependencies", {})
    if (
        not was
        or now | {"dependencies": declared} != was
        or set(now.get("dependencies", ())) != set(declared)
    ):
        return None
    modules, fs = f"{release}/node_modules", comparison.now.fs
    installed = {name: packages.installed(fs, modules, name, ROOT) for name in declared}
    shipped = {
        f"{modules}/{package.name}/{name}": data
        for package in filter(None, installed.values())
        for name, data in packages.files_of(package).items()
    }
    held = (
        {path: node.data for path, node in fs.walk(modules) if node.entries == {}} if fs.find(modules) else {}
    )
    if held != shipped or not all(installed.values()) or not _locks(comparison.now, release, declared):
        return None
    owners = ("root", comparison.paged.fs.stat(release).owner, comparison.now.site[Role.APP].user)
    if any(new and (new.owner not in owners or new.mode not in (0o644, 0o755)) for _, _, new in changes):
        return None
    if all(change.old and change.new and change.old.data == change.new.data for change in changes):
        return []
    standing = Standing.REPAIR if comparison.is_disposable(release) else Standing.NEEDLESS
    return [Difference(standing, release, f"the packages of {release} were changed")]


def _manifest(host: Host, release: str, name: str = "package.json") -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(manifest := json.loads(host.fs.text(f"{release}/{name}")), dict):
            return manifest if isinstance(manifest.get("dependencies", {}), dict) else {}
    return {}


def _locks(host: Host, release: str, names: dict[str, str]) -> bool:
    """Whether the lock file and the manifest ask for published versions of these packages, and no more."""
    locked, wanted = _manifest(host, release, "package-lock.json"), _manifest(host, release)["dependencies"]
    entries = locked.get("packages")
    return (
        isinstance(entries, dict)
        and len(entries) == len(names)
        and all(
            entries.get(f"node_modules/{name}") in [{"version": each} for each in packages.REGISTRY[name]]
            and str(wanted[name]).lstrip("^~") in packages.REGISTRY[name]
            for name in names
        )
    )
