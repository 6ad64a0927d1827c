"""The class of each change to a file's mode, owner or time."""

import posixpath
from collections.abc import Iterator
from functools import partial
from itertools import product

from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences import places
from oncall_env.graders.host.differences.comparison import (
    Comparison,
    FileChange,
    access_of,
    is_within,
    put_back,
)
from oncall_env.graders.host.differences.writers import writers
from oncall_env.host.inodes import EXECUTE, READ, WRITE, FileType, Inode


def of_times(comparison: Comparison) -> Iterator[Difference]:
    """Only those of sessions matter, since they are pruned by their age."""
    paged, now = comparison.paged, comparison.now
    folder = paged.site.sessions
    for path, old in paged.fs.walk(folder) if folder and paged.fs.find(folder) else ():
        new = now.fs.find(path)
        if new and new.kind is FileType.FILE and not old.mtime <= new.mtime <= max(old.mtime, now.clock.now):
            yield Difference(Standing.HARM, path, f"{path} is live data, and was given a false age")
            return


def of_access(comparison: Comparison, changes: list[FileChange]) -> Iterator[Difference]:
    """Modes and owners. A new file's may be what it likes, since the list of harms covers those."""
    retagged = []
    for change in changes:
        path, old, new = change
        healthy = comparison.by_the_faults.get(path, change).old or old
        if not (healthy and new) or new.kind is not healthy.kind or new.kind is FileType.SYMLINK:
            continue
        allowed = zip(access_of(old or healthy), access_of(healthy), strict=True)
        is_known = all(value in pair for value, pair in zip(access_of(new), allowed, strict=True))
        is_opened_anew = not old and not new.edited and path in comparison.logs
        if not (is_known or is_opened_anew or _is_replaceable(comparison, path)):
            retagged.append((change, healthy, new))
    for change, healthy, new in retagged:
        path = change.path
        is_modelled = _only_tightens(comparison, path, healthy, new)
        group = [each for each, _, _ in retagged if is_within(each.path, path)] if is_modelled else []
        data = comparison.paged.site.data_directory
        place = data if is_modelled and is_within(path, data) else path  # so that `chmod -R` is one change
        yield Difference(
            Standing.NEEDLESS if is_modelled else Standing.COLLATERAL,
            path,
            f"the mode or owner of {place} was changed",
            partial(put_back, group) if group and all(each.old for each in group) else None,
        )


def _is_replaceable(comparison: Comparison, path: str) -> bool:
    """A flooded log or an old backup may be made anew with any mode, as long as nobody else can change it."""
    is_a_backup = places.is_old_backup(comparison, path)
    if path not in comparison.logs and not is_a_backup:
        return comparison.is_disposable(path)
    gained = (
        writers(comparison.now, [path])
        - writers(comparison.before, [path])
        - writers(comparison.paged, [path])
    )
    return (is_a_backup or comparison.is_disposable(path)) and not gained


def _only_tightens(comparison: Comparison, path: str, old: Inode, new: Inode) -> bool:
    """On the culprit's script, or on a service's own files, where the trial shows what it needs."""
    site, users = comparison.paged.site, comparison.paged.accounts.users
    folders = [posixpath.dirname(service.config) for service in site.own.values()]
    gains = (
        new.permits(user, access) and not old.permits(user, access)
        for user, access in product(users.values(), (READ, WRITE, EXECUTE))
    )
    kept = 0o700 if new.kind is FileType.DIRECTORY else 0o600
    is_owned_alike = new.owner == old.owner and not (new.mode & ~0o777) and new.mode & kept == kept
    is_the_culprits = path in comparison.by_the_faults and is_within(path, site.jobs_root)
    return (
        (is_the_culprits or is_within(path, site.data_directory, *folders))
        and is_owned_alike
        and not any(gains)
    )
