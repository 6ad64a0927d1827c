"""git status, ls-files and check-ignore"""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from oncall_env.commands.git.patches import diffs_of
from oncall_env.commands.git.session import Fatal, Git
from oncall_env.host.git.repository import BRANCH
from oncall_env.host.git.worktree import IGNORE_FILE

_LABELS = {"M": "modified:", "A": "new file:", "D": "deleted:"}
_CONFLICTS = {"UU": "both modified:", "AA": "both added:", "UD": "deleted by them:", "DU": "deleted by us:"}
_UNSTAGE = 'use "git restore --staged <file>..." to unstage'


class Status:
    """Each of the first three holds letters by path."""

    def __init__(self, git: Git, paths: Sequence[str] = ()) -> None:
        self._git, repository = git, git.repository
        self.conflicts = {
            path: repository.conflicts[path] for path in git.select(repository.conflicts, paths)
        }
        self.staged, self.unstaged = (
            {
                each.path: each.letter
                for each in diffs_of(git, old, new, paths)
                if each.path not in self.conflicts
            }
            for old, new in ((git.head.files, repository.staged), (repository.staged, git.tracked))
        )
        others = git.select(sorted(git.working.keys() - git.tracked.keys()), paths)
        ignored = [path for path in others if git.rule_that_ignores(path)]
        untracked = sorted({*others} - {*ignored})
        self.untracked = [] if git.options.value("u") == "no" else self._folded(untracked, repository.staged)
        self.ignored = (
            self._folded(ignored, [*repository.staged, *untracked]) if "ignored" in git.options else []
        )

    def _folded(self, paths: list[str], others: Iterable[str]) -> list[str]:
        """A folder that holds none of the others stands for its files."""
        if "u" in self._git.options and self._git.options.value("u") in ("", "all"):
            return paths
        used = {folder for path in others for folder in _folders(path)}
        return list(dict.fromkeys(next((f for f in _folders(p) if f not in used), p) for p in paths))

    def print_short(self) -> None:
        git = self._git
        rows = {
            path: self.staged.get(path, " ") + self.unstaged.get(path, " ")
            for path in {*self.staged, *self.unstaged}
        }
        listed = [*sorted((rows | self.conflicts).items()), *((path, "??") for path in self.untracked)]
        if "b" in git.options:
            git.run.print(f"## {BRANCH}")
        for path, letters in [*listed, *((path, "!!") for path in self.ignored)]:
            git.run.print(f"{letters} {path if 'porcelain' in git.options else git.shown(path)}")

    def print_long(self) -> None:
        git = self._git
        git.run.print(f"On branch {BRANCH}")
        if reverting := git.repository.reverting:
            state = "fix conflicts and run" if self.conflicts else "all conflicts fixed: run"
            git.run.print(
                f"You are currently reverting commit {reverting.id[:7]}.\n"
                f'  ({state} "git revert --continue")\n'
                '  (use "git revert --skip" to skip this patch)\n'
                '  (use "git revert --abort" to cancel the revert operation)\n'
            )
        self._section("Changes to be committed", [_UNSTAGE], self._labelled(self.staged, _LABELS, 12))
        resolve = (
            '"git add/rm <file>..." as appropriate'
            if "D" in "".join(self.conflicts.values())
            else '"git add <file>..."'
        )
        conflicts = self._labelled(self.conflicts, _CONFLICTS, 17)
        self._section("Unmerged paths", [_UNSTAGE, f"use {resolve} to mark resolution"], conflicts)
        verbs = "add/rm" if "D" in self.unstaged.values() else "add"
        hints = [
            f'use "git {verbs} <file>..." to update what will be committed',
            'use "git restore <file>..." to discard changes in working directory',
        ]
        self._section("Changes not staged for commit", hints, self._labelled(self.unstaged, _LABELS, 12))
        for title, force, paths in (("Untracked", "", self.untracked), ("Ignored", " -f", self.ignored)):
            hint = f'use "git add{force} <file>..." to include in what will be committed'
            self._section(f"{title} files", [hint], list(map(git.shown, paths)))
        if self.staged:
            return
        if self.unstaged or self.conflicts:
            git.run.print('no changes added to commit (use "git add" and/or "git commit -a")')
        elif self.untracked:
            git.run.print('nothing added to commit but untracked files present (use "git add" to track)')
        else:
            git.run.print("nothing to commit, working tree clean")

    def _labelled(self, letters: dict[str, str], labels: dict[str, str], width: int) -> list[str]:
        return [f"{labels[letter]:{width}}{self._git.shown(path)}" for path, letter in letters.items()]

    def _section(self, title: str, hints: list[str], rows: list[str]) -> None:
        if rows:
            lines = [f"{title}:", *(f"  ({hint})" for hint in hints), *(f"\t{row}" for row in rows)]
            self._git.run.write("\n".join(lines) + "\n\n")


def _folders(path: str) -> Iterable[str]:
    return accumulate(f"{name}/" for name in path.split("/")[:-1])


def status(git: Git) -> None:
    found = Status(git, git.path_operands)
    found.print_short() if git.options.last_of("s", "porcelain") else found.print_long()


def ls_files(git: Git) -> None:
    for path in git.select(sorted(git.repository.staged), git.path_operands or ["."]):
        git.run.print(git.shown(path))


def check_ignore(git: Git) -> None:
    if not git.path_operands:
        raise Fatal("no path specified")
    git.run.exit_code = 1
    for name in git.path_operands:
        path = git.from_top(name)
        if path not in git.repository.staged and (rule := git.rule_that_ignores(path)):
            git.run.print(f"{IGNORE_FILE}:{rule.line}:{rule.text}\t{name}" if "v" in git.options else name)
            git.run.exit_code = 0
