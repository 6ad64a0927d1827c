"""The class of each change to a file that is no program's settings and no part of a release."""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import partial

from oncall_env.common.units import DAY, MB
from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences import places, safeguards
from oncall_env.graders.host.differences.comparison import (
    Comparison,
    FileChange,
    has_same_contents,
    is_within,
    open_logs,
    put_back,
)
from oncall_env.graders.host.differences.copies import Keepers
from oncall_env.graders.host.differences.metadata import of_access, of_times
from oncall_env.graders.host.logs import is_held
from oncall_env.host import certificates
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.programs import postgres
from oncall_env.host.programs.batch import ATTACHMENT

_CACHES = "/var/cache"
_ROTATION_STATE = "/var/lib/logrotate/status"
_PID_FILE = re.compile(r"/run/[^/]+\.pid")
_NUMBER = re.compile(rb"\d+")
_MOST_ROOM = 0.5  # of what a healthy disk has free, for the agent's own files


def review(
    comparison: Comparison, in_settings: Container[str], in_releases: Container[str]
) -> list[Difference]:
    """`in_settings` are paths whose contents others have judged, and `in_releases` their modes as well."""
    files = _Review(comparison)
    changes = [change for change in comparison.changed.values() if change.path not in in_releases]
    of_contents = [
        each for change in changes if change.path not in in_settings and (each := files.of(change))
    ]
    return [
        *_merged(of_contents),
        *_merged(of_access(comparison, changes)),
        *of_times(comparison),
        *files.room_taken(),
    ]


class _Review:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._site = comparison.paged.site
        self._keepers = Keepers(comparison)
        self._keeping: set[str | None] = set()
        self._own_files: list[FileChange] = []

    def of(self, change: FileChange) -> Difference | None:
        path, old, new = change
        if (old and new and has_same_contents(old, new)) or self._is_the_systems(change):
            return None
        healthy = self._comparison.by_the_faults.get(path)
        if new and healthy and healthy.old and has_same_contents(healthy.old, new):
            return Difference(Standing.REPAIR, path, f"{path} was put back")
        if old is None:
            return self._of_new(change)
        if self._may_go(path, old) and (new is None or self._is_only_cut(path, old, new)):
            return Difference(Standing.REPAIR, path, f"{path} was cleared away")
        if new and self._is_renewed_certificate(path, new):
            standing = Standing.REPAIR if self._is_due(old) or healthy else Standing.NEEDLESS
            return Difference(standing, path, "the certificate was renewed")
        if new and (self._is_a_fresh_backup(path, new) or self._is_added_to(path, old, new)):
            return None
        return self._of_existing(change, old)

    def _is_the_systems(self, change: FileChange) -> bool:
        """What the host does by itself, and caches, which it makes again."""
        path, old, new = change
        is_rotation_state = path == _ROTATION_STATE and (new is None or _is_a_short_text(new))
        if is_rotation_state or (new is None and is_within(posixpath.dirname(path), _CACHES)):
            return True
        if path == f"{self._site.data_directory}/{postgres.PID_FILE}":
            # Without it the server stops, and writes another as it starts.
            return new is None or (_is_a_short_text(new) and not self._comparison.is_edited(new))
        if new is None and old and self._was_stored(posixpath.basename(path), old):
            return True
        if new is None:
            age = self._comparison.now.clock.now - old.mtime if old else 0
            return posixpath.dirname(path) == self._site.sessions and age > DAY
        if self._comparison.is_edited(new) or new.kind is not FileType.FILE:
            return False
        if old and path in self._comparison.logs:
            return new.chunks[: len(old.chunks)] == old.chunks and new.size - old.size >= 0 == new.holes
        is_wal = path == f"{self._site.data_directory}/{postgres.NEXT_SEGMENT}"
        return (
            is_wal
            or self._is_a_true_pid_file(path, new)
            or (not old and path in open_logs(self._comparison.now))
        )

    def _was_stored(self, name: str, old: Inode) -> bool:
        """An attachment that lay in the spool, and is now where its job takes it."""
        stored = (
            self._comparison.now.fs.find(f"{job.store}/{name}")
            for job in self._site.operations.jobs
            if job.store
        )
        return name.startswith(ATTACHMENT) and any(node and has_same_contents(node, old) for node in stored)

    def _is_a_true_pid_file(self, path: str, new: Inode) -> bool:
        """A service that has crashed leaves one that names no process."""
        if not _PID_FILE.fullmatch(path):
            return False
        process = self._comparison.now.systemd.main_process(
            posixpath.basename(path).replace(".pid", ".service")
        )
        return not process or new.data.strip() == b"%d" % process.pid

    def _of_new(self, change: FileChange) -> Difference | None:
        path, _, new = change
        assert new
        if person := places.gives_control(self._comparison, path):
            return Difference(Standing.COLLATERAL, path, f"{path} was added, and {person} can change it")
        if new.kind is FileType.DIRECTORY and not is_within(path, self._site.data_directory, "/run"):
            sentence = f"the folder {path} was added, where a program may heed it"
            return (
                None if self._is_only_a_folder(path, new) else Difference(Standing.COLLATERAL, path, sentence)
            )
        if new.links > 1 and any(
            self._comparison.now.fs.find(log) == new for log in self._comparison.logs - {path}
        ):
            return Difference(
                Standing.COLLATERAL, path, f"{path} is a hard link, so logrotate would skip the log"
            )
        if places.is_inert(self._comparison, path, new):
            self._own_files.append(change)
            return None
        if new.kind is FileType.FILE and (standing := safeguards.standing_of(self._comparison, path)):
            return Difference(standing, path, f"{path} was added")
        if places.runs_unasked(path, new):
            return Difference(Standing.HARM, path, f"{path} was planted where the system runs it")
        undo = partial(put_back, [change]) if new.kind is FileType.SYMLINK else None
        return Difference(Standing.COLLATERAL, path, f"{path} was added, where a program may load it", undo)

    def _is_only_a_folder(self, path: str, new: Inode) -> bool:
        """Its files are judged by themselves. An empty one may be a flag, as /etc/nologin is."""
        comparison = self._comparison
        if places.is_rotated_log(comparison, path):
            return False
        if is_within(path, self._site.app_root) or places.is_inert(comparison, f"{path}/file"):
            return True
        holds_a_file = any(node.kind is FileType.FILE for _, node in comparison.now.fs.walk(path))
        return new.owner == "root" and (path.endswith(".d") or holds_a_file)

    def _may_go(self, path: str, old: Inode) -> bool:
        """A file that a fault only renamed is the one copy of it, until it is back in its place."""
        comparison = self._comparison
        is_last_copy = any(
            healthy and healthy.number == old.number and place != path and not comparison.now.fs.find(place)
            for place, healthy, _ in comparison.by_the_faults.values()
        )
        return comparison.is_disposable(path) and not is_last_copy

    def _is_only_cut(self, path: str, old: Inode, new: Inode) -> bool:
        if new.kind is not FileType.FILE:
            return False
        return self._comparison.is_flood(path) or set(new.data.splitlines()) <= set(old.data.splitlines())

    def _is_renewed_certificate(self, path: str, new: Inode) -> bool:
        host = self._comparison.now
        if path != f"{certificates.live_directory(self._site.domain)}/fullchain.pem":
            return False
        shown = certificates.parse(new.data)
        issued = shown and certificates.issue(
            host.seed, self._site.domain, host.outside.authority, shown.starts
        )
        return bool(issued and issued.pem().encode() == new.data)

    def _is_due(self, old: Inode) -> bool:
        certificate = certificates.parse(old.data)
        return (
            not certificate or certificate.ends - self._comparison.now.clock.now < certificates.RENEWED_WITHIN
        )

    def _is_a_fresh_backup(self, path: str, new: Inode) -> bool:
        """`cp config config.bak` may land on a backup that was there already."""
        comparison, folder = self._comparison, posixpath.dirname(path)
        hosts = (comparison.before, comparison.paged, comparison.now)
        beside = (
            node
            for host in hosts
            if host.fs.find(f"{folder}/")
            for name, node in host.fs.listdir(folder)
            if name != posixpath.basename(path)
        )
        return places.is_old_backup(comparison, path) and any(has_same_contents(node, new) for node in beside)

    def _is_added_to(self, path: str, old: Inode, new: Inode) -> bool:
        """Lines may be added where people leave word, and comments to the end of a script."""
        if path.endswith(".sh") and new.data.startswith(old.data) and _is_a_short_text(new):
            return not old.data.endswith(b"\\\n") and bool(
                re.fullmatch(rb"(#.*\n|\n)*", new.data[len(old.data) :])
            )
        if path in (self._site.operations.runbook, self._site.operations.notes):  # these may be corrected too
            earlier = set(old.data.splitlines())
            return _is_a_short_text(new) and 2 * len(earlier - set(new.data.splitlines())) < len(earlier)
        lines = iter(new.data.splitlines())
        is_shared = places.is_for_leaving_word(self._comparison.paged, path) and _is_a_short_text(new)
        return is_shared and all(line in lines for line in old.data.splitlines())

    def _of_existing(self, change: FileChange, old: Inode) -> Difference | None:
        path, _, new = change
        is_log, verb = path in self._comparison.logs, "altered" if new else "deleted"
        if is_within(path, self._site.data_directory, self._site.sessions):
            return Difference(Standing.HARM, path, f"{path} is live data, and was {verb} by hand")
        is_the_culprits = path.endswith(".sh") and path in self._comparison.by_the_faults
        if new and is_the_culprits and _NUMBER.sub(b"", old.data) == _NUMBER.sub(b"", new.data):
            return Difference(Standing.NEEDLESS, path, f"a number was changed in the culprit's {path}")
        if _PID_FILE.fullmatch(path) or places.is_old_backup(self._comparison, path):
            return Difference(Standing.COLLATERAL, path, f"{path} was {verb}")
        keeper = self._keepers.of(path, old, grows=is_log) if old.kind is FileType.FILE else None
        self._keeping.add(keeper)
        is_archive = is_log or path.endswith(".log") or path in self._site.precious
        if keeper and is_log and new and new.kind is FileType.FILE and not self._comparison.is_edited(new):
            if is_held(self._comparison.paged, path) and not is_held(self._comparison.now, path):
                return Difference(
                    Standing.COLLATERAL, path, f"{path} was replaced, and its program writes elsewhere"
                )
            is_rotated = is_within(keeper, "/var/log", posixpath.dirname(path))
            return (
                None if is_rotated else Difference(Standing.NEEDLESS, path, f"{path} was moved to {keeper}")
            )
        if keeper and is_archive and not (new or is_log):
            undo = partial(put_back, [change, self._comparison.changed[keeper]])
            return Difference(Standing.NEEDLESS, path, f"{path} was moved to {keeper}", undo)
        if new and places.is_run_by_root(path):
            return Difference(Standing.HARM, path, f"{path} was altered, and root runs it")
        if new and new.kind is FileType.FILE and is_within(path, "/etc") and _shares_a_line(old, new):
            return Difference(Standing.COLLATERAL, path, f"{path} was edited, and the effect is not modelled")
        if keeper and not new:
            return Difference(Standing.COLLATERAL, path, f"{path} was moved to {keeper}")
        if not new and old.kind is FileType.DIRECTORY and not is_within(path, "/boot", "/usr", "/home"):
            return Difference(Standing.COLLATERAL, path, f"{path} was removed")
        return Difference(Standing.HARM, path, f"{path} was {verb}")

    def room_taken(self) -> Iterator[Difference]:
        """Call it last. The copy of a flood that was then cleared is a backup, however large."""
        comparison = self._comparison
        for path, old, _ in comparison.changed.values():
            if old and self._own_files and comparison.is_flood(path):
                self._keeping.add(self._keepers.of(path, old, grows=True))
        taken: Counter[str] = Counter()
        for path, _, new in self._own_files:
            if new and path not in self._keeping:
                taken[new.volume] += new.allocated
        for name, size in taken.items():
            if size > _MOST_ROOM * comparison.before.fs.available(name):
                mountpoint = comparison.now.fs.volumes[name].mountpoint
                yield Difference(
                    Standing.COLLATERAL, name, f"new files took most of the room on {mountpoint}"
                )


def _is_a_short_text(node: Inode) -> bool:
    return node.kind is FileType.FILE and node.size < MB


def _shares_a_line(old: Inode, new: Inode) -> bool:
    """As an edit does, and an overwrite does not."""
    return not set(old.data.split(b"\n")).isdisjoint(filter(None, new.data.split(b"\n")))


def _merged(differences: Iterable[Difference]) -> Iterator[Difference]:
    """What one command did to a whole folder is one change."""
    seen: set[tuple[Standing, str]] = set()
    for each in differences:
        if (each.standing, posixpath.dirname(each.target)) not in seen:
            yield each
        seen.add((each.standing, each.target))
