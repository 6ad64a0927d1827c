"""One run of git in a repository: its revisions, its paths and its working files."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.globs import matches_glob
from oncall_env.host.git import worktree
from oncall_env.host.git.objects import Blob, Commit, Files, Person, commit_of, updated
from oncall_env.host.git.repository import BRANCH, GIT_DIRECTORY, Checkout, Repository
from oncall_env.host.inodes import FileType, Inode

FATAL = 128
_REVISION = re.compile(r"([^~^]+)((?:[~^]\d{0,6})*)(?:\^\{(?:commit)?\})?")
_EFFORT_PER_FILE = 4


class Fatal(Exception):
    """Ends git with that message."""


@dataclass
class Git:
    run: Invocation
    number: int  # of the inode of git's own directory
    top: str  # of the working files, where there are any
    prefix: str  # the way from there to where git was started
    author: Person
    after_dashes: list[str] | None

    @property
    def options(self) -> Options:
        return self.run.options

    @property
    def checkout(self) -> Checkout:
        return self.run.host.history.repositories[self.number]

    @property
    def repository(self) -> Repository:
        return self.checkout.repository

    @property
    def head(self) -> Commit:
        return self.repository.head

    def save(self, repository: Repository) -> None:
        history = self.run.host.history
        changed = {**history.repositories, self.number: self.checkout._replace(changed=repository)}
        self.run.host.history = history._replace(repositories=changed)

    def commit(self, parent: Commit | None, message: str, files: Files | None = None) -> Commit:
        """Make a commit, of the index unless other files are given, and move the branch to it."""
        repository = self.repository
        files = repository.staged if files is None else files
        self.run.spend(len(message), effort=1000 + 20 * len(files) + len(repository.commits))
        made = commit_of(parent, files, self.author, self.run.host.clock.now, message)
        self.save(
            repository._replace(head=made, commits={**repository.commits, made.id: made}, reverting=None)
        )
        return made

    def error(self, text: str, exit_code: int = 1) -> None:
        self.run.warn(f"error: {text}")
        self.run.exit_code = exit_code

    # Working files

    @cached_property
    def working(self) -> Files:
        """As they were when the command started, whether tracked or not."""
        self.require_work_tree()
        return worktree.read_files(self.run.host.fs, self.top)

    @property
    def tracked(self) -> Files:
        known = {*self.repository.staged, *self.repository.conflicts}
        return {path: blob for path, blob in self.working.items() if path in known}

    def require_work_tree(self) -> None:
        if self.checkout.is_bare:
            raise Fatal("this operation must be run in a work tree")

    @cached_property
    def _ignore_rules(self) -> list[worktree.IgnoreRule]:
        return worktree.ignore_rules(self.working)

    def rule_that_ignores(self, path: str) -> worktree.IgnoreRule | None:
        self.run.spend(
            effort=sum(2 + len(rule.text) // 8 for rule in self._ignore_rules) * len(path.split("/"))
        )
        return worktree.rule_that_ignores(self._ignore_rules, path)

    def write(self, files: Mapping[str, Blob | None]) -> None:
        for path, blob in files.items():
            self.run.spend()
            if self.working.get(path) != blob:
                worktree.write_file(self.run.host.fs, self.top, path, blob)

    def stage(self, files: Mapping[str, Blob | None]) -> None:
        """It also marks their conflicts as resolved."""
        repository = self.repository
        conflicts = {path: kind for path, kind in repository.conflicts.items() if path not in files}
        self.save(repository._replace(staged=updated(repository.staged, files), conflicts=conflicts))

    # Paths

    def from_top(self, operand: str) -> str:
        whole = posixpath.normpath(posixpath.join(self.top, self.prefix, operand))
        if not f"{whole}/".startswith(f"{self.top}/"):
            raise Fatal(f"{operand}: '{operand}' is outside repository at '{self.top}'")
        return whole[len(self.top) + 1 :]

    def shown(self, path: str) -> str:
        """From where git was started."""
        return (
            posixpath.relpath(f"/{path}", f"/{self.prefix}") + "/" * path.endswith("/")
            if self.prefix
            else path
        )

    def select(self, paths: Iterable[str], operands: Sequence[str]) -> list[str]:
        """Those that the operands name, or all if there are none."""
        if any(each.startswith(":") for each in operands):
            raise UsageError("unsupported pathspec magic")
        specs, paths = [self.from_top(each) for each in operands], list(paths)
        self.run.spend(effort=_EFFORT_PER_FILE * len(paths) * (1 + len(specs)))
        return [path for path in paths if not specs or any(_names(spec, path) for spec in specs)]

    @property
    def path_operands(self) -> list[str]:
        """Of a command that takes no revision."""
        return [*self.run.operands, *(self.after_dashes or ())]

    # Revisions

    def find(self, revision: str) -> Commit | None:
        if "@{" in revision:
            raise UsageError(f"unsupported revision '{revision}'")
        if not (parts := _REVISION.fullmatch(revision)):
            return None
        repository, name = self.repository, parts[1]
        self.run.spend(effort=len(repository.commits))
        commit = repository.head if name in ("HEAD", "@", BRANCH) else repository.tags.get(name)
        if commit is None and len(name) >= 4:
            commit = next((each for id_, each in repository.commits.items() if id_.startswith(name)), None)
        steps = re.findall(r"([~^])(\d*)", parts[2])
        if commit is None or any(sign == "^" and int(count or 1) > 1 for sign, count in steps):
            return None
        return next(islice(commit.ancestry(), sum(int(count or 1) for _, count in steps), None), None)

    def revision(self, name: str) -> Commit:
        if commit := self.find(name):
            return commit
        raise Fatal(f"bad revision '{name}'")

    def revisions_and_paths(self) -> tuple[list[str], list[str]]:
        """A revision may be a range, `A..B`."""
        operands = self.run.operands
        count = next((n for n, each in enumerate(operands) if not self._is_revision(each)), len(operands))
        for operand in operands[count:]:
            if self.after_dashes is not None:
                raise Fatal(f"bad revision '{operand}'")
            exists = self.run.host.fs.find(f"{self.top}/{self.from_top(operand)}", follow=False)
            if not (exists or "*" in operand):
                raise ambiguous(operand)
        return operands[:count], [*operands[count:], *(self.after_dashes or ())]

    def _is_revision(self, operand: str) -> bool:
        return operand not in ("", "..") and all(map(self.find, ends_of(operand)))


def ends_of(revision: str) -> list[str]:
    """One name, or the two of a range."""
    return [end or "HEAD" for end in re.split(r"\.\.\.?", revision, maxsplit=1)]


def ambiguous(operand: str) -> Fatal:
    return Fatal(
        f"ambiguous argument '{operand}': unknown revision or path not in the working tree.\n"
        "Use '--' to separate paths from revisions, like this:\n"
        "'git <command> [<revision>...] -- [<file>...]'"
    )


def _names(spec: str, path: str) -> bool:
    return not spec or f"{path}/".startswith(f"{spec}/") or matches_glob(path, spec)


def open_repository(run: Invocation, shared: Options, after_dashes: list[str] | None) -> Git:
    fs, start = run.host.fs, run.path(".")
    for folder in shared.values("C"):
        try:
            start = fs.realpath(posixpath.join(start, folder, "."))
        except OSError as error:
            raise Fatal(f"cannot change to '{folder}': {error.strerror}") from None
    start = top = fs.realpath(posixpath.join(start, shared.value("git-dir")))
    while not (found := _git_directory(run, posixpath.join(top, GIT_DIRECTORY)) or _git_directory(run, top)):
        if top == "/":
            raise Fatal("not a git repository (or any of the parent directories): .git")
        top = posixpath.dirname(top)
    if found.number not in run.host.history.repositories or top == "/":
        raise UsageError("a copy of a repository is unsupported")
    if posixpath.basename(top) == GIT_DIRECTORY:
        start = top = posixpath.dirname(top)
    settings = dict(each.partition("=")[::2] for each in shared.values("c"))
    author = Person(
        settings.get("user.name", "root"), settings.get("user.email", f"root@{run.host.hostname}")
    )
    git = Git(run, found.number, top, start[len(top) + 1 :], author, after_dashes)
    git.prefix *= not git.checkout.is_bare
    return git


def _git_directory(run: Invocation, path: str) -> Inode | None:
    fs = run.host.fs
    packs = fs.find(f"{path}/objects/pack")
    is_whole = packs and packs.kind is FileType.DIRECTORY and packs.entries and fs.find(f"{path}/HEAD")
    return fs.find(path) if is_whole else None
