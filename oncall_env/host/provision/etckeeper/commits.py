"""Turning a host's edits into commits: back from its files as they are, and then forward."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from oncall_env.common.rng import Draw, stable_hash
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.git import worktree
from oncall_env.host.git.merge import merge
from oncall_env.host.git.objects import LINK, Blob, Commit, Person, commit_of, differing, updated
from oncall_env.host.git.repository import Repository
from oncall_env.host.history import Edit, FileEdit, Paged, Trace
from oncall_env.host.inodes import Inode
from oncall_env.host.provision.etckeeper.earlier import earlier_lines, with_a_remark
from oncall_env.host.provision.etckeeper.messages import message_for

_AUTOCOMMIT = 6 * HOUR + 25 * MINUTE  # each day, with cron.daily
_BEFORE_APT = "saving uncommitted changes prior to apt run"
_SHARE_YOUNG = 0.15  # of repositories, which were started too lately to have every cause
_SHARE_EDITED_TWICE = 0.4


class _Step(NamedTuple):
    edit: Edit
    files: dict[str, Blob | None]  # as it left them
    message: str


def build(paged: Paged, root: str) -> Repository:
    past = _Past(paged, root)
    steps = [step for edit in reversed(past.edits) if (step := past.undo(edit))]
    machine = Person("root", f"root@{paged.hostname}")
    head = commit_of(None, updated({}, past.files), machine, past.born, "Initial commit")
    pending: dict[str, Blob | None] = {}
    due = 0

    def commit(parent: Commit, files: dict[str, Blob | None], author: Person, time: int, text: str) -> Commit:
        tree = updated(parent.files, files)
        return commit_of(parent, tree, author, time, text) if differing(parent.files, tree) else parent

    for step in [*reversed(steps), None]:
        if pending and due <= (step.edit.time if step else paged.now):
            head, pending = commit(head, pending, machine, due, "daily autocommit"), {}
        # Or the commit would take those in, and not show what its own edit replaced.
        if step and (step.edit.is_evidence or step.edit.trace is Trace.ALONE) and pending.keys() & step.files:
            head, pending = commit(head, pending, machine, step.edit.time, _BEFORE_APT), {}
        if step and step.edit.trace is Trace.UNRECORDED:
            pending |= step.files
            due = step.edit.time + DAY - (step.edit.time - _AUTOCOMMIT) % DAY
        elif step:
            pending = {path: blob for path, blob in pending.items() if path not in step.files}
            head = commit(head, step.files, paged.person(step.edit.author), step.edit.time, step.message)
    return Repository.at(head)


class _Past:
    """The tracked `files`, which go back in time as `edits` are undone."""

    def __init__(self, paged: Paged, root: str) -> None:
        history = paged.history
        self._paged, self._draw = paged, Draw(stable_hash(paged.seed, root), history.split)
        self._retired = {each.secret: each.retired for each in paged.site.credentials.values()}
        self._later: list[str] = []  # the paths that were edited again afterwards
        edits = [_below(root, edit) for edit in history.edits]
        vouched = [edit for edit in edits if edit.is_evidence and edit.files]
        always = {file.path for edit in vouched for file in edit.files}
        working = worktree.read_files(paged.fs, root)
        rules = worktree.ignore_rules(working)
        paths = [*working, *(file.path for edit in edits for file in edit.files)]
        self.files = {
            path: working.get(path)
            for path in paths
            if path in always or not worktree.rule_that_ignores(rules, path)
        }
        installed = paged.fs.stat("/etc/hostname").mtime
        is_young = history.oldest_cause and self._draw.random() < _SHARE_YOUNG
        born = paged.now - int(history.oldest_cause * self._draw.random() ** 2) if is_young else installed
        self.born = min([born, *(edit.time - DAY for edit in vouched)])
        edits += self._implied(edits, dict(worktree.nodes_below(paged.fs, root)), installed)
        edits += list(self._earlier(edits))
        shown = [edit for edit in edits if edit.time > self.born and edit.trace is not Trace.ORIGINAL]
        self.edits = sorted(shown, key=lambda edit: edit.time)
        # No made-up edit may touch these lines, or it would hide who really wrote them.
        self._kept = [(file.path, line) for edit in edits for file in edit.files for line in _written(file)]

    def _implied(self, edits: list[Edit], nodes: dict[str, Inode], installed: int) -> list[Edit]:
        """A file whose time no edit explains was written then all the same."""
        explained = {(file.path, edit.time) for edit in edits for file in edit.files}
        created = {file.path for edit in edits for file in edit.files if not file.before}
        versions = [(file.path, file.before) for edit in edits for file in edit.files if file.before]
        edited = {path for path, _ in versions}
        versions += [(path, node) for path, node in nodes.items() if path not in edited | created]
        times = {(node.mtime, path): node for path, node in versions if (path, node.mtime) not in explained}
        found = []
        for time, keys in groupby(sorted(key for key in times if key[0] > installed), lambda key: key[0]):
            files = tuple(
                FileEdit(
                    path,
                    None if self._is_new(path) and path not in edited else times[time, path],
                    times[time, path],
                )
                for _, path in keys
            )
            found.append(Edit(files, time, Trace.ALONE, self._draw.choice(self._paged.history.authors)))
        return found

    def _is_new(self, path: str) -> bool:
        """Whether it is the kind of file that is written once: a drop-in, a version or a backup."""
        configs = (
            each.config.split("/", each.config.count("/") - 1)[-1] for each in self._paged.site.own.values()
        )
        return bool(re.search(r"\.d/|\.v\d+$", path)) or any(f"{each}." in path for each in configs)

    def _earlier(self, edits: list[Edit]) -> Iterator[Edit]:
        draw, history = self._draw, self._paged.history
        for edit in edits if history.oldest_cause else ():
            file = edit.files[0] if edit.files else None
            if file and file.before and edit.time > self.born and draw.random() < _SHARE_EDITED_TWICE:
                touch = FileEdit(file.path, file.before, file.before)
                time, trace = (
                    draw.randrange(self.born, edit.time),
                    draw.choice([Trace.ALONE, Trace.UNRECORDED]),
                )
                yield Edit((touch,), time, trace, draw.choice(history.authors))

    def undo(self, edit: Edit) -> _Step | None:
        draw, files = self._draw, [file for file in edit.files if file.path in self.files]
        if not files:
            return None
        paths = [file.path for file in files]
        is_mixed = edit.trace is Trace.BUNDLED or (edit.trace is Trace.UNRECORDED and draw.random() < 0.5)
        others = draw.sample(self._later, min(len(self._later), draw.randrange(3))) if is_mixed else []
        after = {path: self.files[path] for path in [*paths, *others]}
        for path in [*others, *paths[:1] * (is_mixed and draw.randint(1, 2))]:
            self._make_up(path)
        for file in files:
            self._take_back(file)
        self._later = list(dict.fromkeys([*self._later, *paths]))
        named = draw.choice([path for path in after if after[path] != self.files[path]] or paths)
        return _Step(edit, after, edit.message or message_for(named, self.files[named], after[named], draw))

    def _make_up(self, path: str) -> bool:
        blob = self.files[path]
        if not blob or blob.mode == LINK or blob.is_binary:
            return False
        kept = {line for each, line in self._kept if each == path}
        if lines := earlier_lines(blob.lines, kept, self._retired, self._draw):
            self.files[path] = Blob("".join(lines).encode(), blob.mode)
        return bool(lines)

    def _take_back(self, file: FileEdit) -> None:
        path, before, after = file.path, worktree.blob_of(file.before), worktree.blob_of(file.after)
        now = self.files[path]
        if before == after:
            if now and not self._make_up(path):
                is_text = now.mode != LINK and not now.is_binary
                remarked = "".join(with_a_remark(now.lines, self._draw)).encode()
                self.files[path] = Blob(remarked, now.mode) if is_text else None
        elif before and after and now and now != after:
            regions = merge(after.lines, now.lines, before.lines, neighbours_conflict=False)
            self.files[path] = Blob(
                "".join(line for each in regions for line in each.theirs).encode(), before.mode
            )
        else:
            self.files[path] = before
        for line in _written(file):
            self._kept.remove((path, line))


def _below(root: str, edit: Edit) -> Edit:
    own = (file for file in edit.files if file.path.startswith(f"{root}/"))
    return edit._replace(files=tuple(file._replace(path=file.path[len(root) + 1 :]) for file in own))


def _written(file: FileEdit) -> list[str]:
    before, after = (blob.lines if (blob := worktree.blob_of(node)) else [] for node in file[1:])
    return [line for line in after if line not in before]
