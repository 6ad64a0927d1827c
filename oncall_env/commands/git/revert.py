"""git revert"""

from typing import NamedTuple

from oncall_env.commands.git import staging
from oncall_env.commands.git.log import in_range
from oncall_env.commands.git.session import Fatal, Git
from oncall_env.commands.git.status import Status
from oncall_env.commands.git.undoing import move_to
from oncall_env.commands.options import UsageError
from oncall_env.host.git.merge import merge
from oncall_env.host.git.objects import LINK, Blob, Commit, differing

_HINTS = """\
hint: After resolving the conflicts, mark them with
hint: "git add/rm <pathspec>", then run
hint: "git revert --continue".
hint: You can instead skip this commit with "git revert --skip".
hint: To abort and get back to the state before "git revert",
hint: run "git revert --abort"."""
_HINTS_WITHOUT_COMMIT = """\
hint: after resolving the conflicts, mark the corrected paths
hint: with 'git add <paths>' or 'git rm <paths>'"""


class _Merged(NamedTuple):
    blob: Blob | None
    conflict: str = ""  # as `status -s` has it
    report: str = ""


def revert(git: Git) -> None:
    git.require_work_tree()
    if action := git.options.last_of("abort", "skip", "continue", "quit"):
        _conclude(git, action)
        return
    if not git.run.operands:
        raise UsageError("usage: git revert [--[no-]edit] [-n] <commit>...")
    commits = [
        c
        for each in git.run.operands
        for c in (in_range(git, [each]) if ".." in each else [git.revision(each)])
    ]
    for commit in commits:
        if not git.run.exit_code:
            vars(git).pop("working", None)  # the last one has changed the files
            _revert_one(git, commit)


def _failed(git: Git, reason: str = "") -> Fatal:
    if reason:
        git.error(reason)
    return Fatal("revert failed")


def _conclude(git: Git, action: str) -> None:
    repository = git.repository
    if action == "quit":
        git.save(repository._replace(reverting=None))
    elif not repository.reverting:
        raise _failed(git, "no cherry-pick or revert in progress")
    elif action == "continue":
        staging.commit(git)
    else:
        touched = [*differing(git.head.files, repository.staged), *repository.conflicts]
        git.write({path: git.head.files.get(path) for path in touched})
        move_to(git, git.head)


def _revert_one(git: Git, commit: Commit) -> None:
    index, is_committing = git.repository.staged, "n" not in git.options
    if git.repository.conflicts:
        staging.refuse_unmerged(git, "Reverting")
        raise _failed(git)
    if is_committing and differing(git.head.files, index):
        advice = "hint: commit your changes or stash them to proceed."
        raise _failed(git, f"your local changes would be overwritten by revert.\n{advice}")
    results = {path: _merged(git, path, commit) for path in differing(commit.files, commit.earlier_files)}
    changed = {path: each.blob for path, each in results.items() if each.blob != index.get(path)}
    if edited := [path for path in changed if git.working.get(path) not in (None, index.get(path))]:
        listed = "".join(f"\t{path}\n" for path in edited)
        raise _failed(
            git,
            f"Your local changes to the following files would be overwritten by merge:\n{listed}"
            "Please commit your changes or stash them before you merge.\nAborting",
        )
    conflicts = {path: each.conflict for path, each in results.items() if each.conflict}
    git.run.write("".join(each.report for each in results.values()))
    git.write(changed)
    git.stage({path: blob for path, blob in changed.items() if path not in conflicts})
    if conflicts or not is_committing:
        git.save(git.repository._replace(reverting=commit, conflicts=conflicts))
    if conflicts:
        hints = _HINTS if is_committing else _HINTS_WITHOUT_COMMIT
        git.error(f"could not revert {commit.id[:7]}... {commit.subject}\n{hints}")
    elif is_committing and changed:
        staging.announce(git, git.commit(git.head, staging.revert_message(commit)), with_date=True)
    elif is_committing:
        vars(git).pop("working", None)
        Status(git).print_long()
        git.run.exit_code = 1


def _merged(git: Git, path: str, commit: Commit) -> _Merged:
    base, ours, theirs = (
        files.get(path) for files in (commit.files, git.repository.staged, commit.earlier_files)
    )
    if ours in (base, theirs):
        return _Merged(theirs)
    other = f"parent of {commit.id[:7]} ({commit.subject})"
    if not (ours and theirs):
        gone, kept = (other, "HEAD") if ours else ("HEAD", other)
        report = (
            f"CONFLICT (modify/delete): {path} deleted in {gone} and modified in {kept}.  "
            f"Version {kept} of {path} left in tree.\n"
        )
        return _Merged(ours or theirs, "UD" if ours else "DU", report)
    letters, kind = ("UU", "content") if base else ("AA", "add/add")
    report, conflict = f"Auto-merging {path}\n", f"CONFLICT ({kind}): Merge conflict in {path}\n"
    if any(blob and (blob.is_binary or blob.mode == LINK) for blob in (base, ours, theirs)):
        return _Merged(ours, letters, report + conflict)
    common = base.lines if base else []
    git.run.spend(effort=(len(common) + len(ours.lines) + len(theirs.lines)) ** 2 // 16)
    text, is_clean = "", True
    for region in merge(common, ours.lines, theirs.lines):
        left, right = ("".join(side) for side in region)
        if left != right:
            left, right = (side and side.removesuffix("\n") + "\n" for side in (left, right))
            left, is_clean = f"<<<<<<< HEAD\n{left}=======\n{right}>>>>>>> {other}\n", False
        text += left
    blob = Blob(text.encode(), ours.mode)
    return _Merged(blob, "", report) if is_clean else _Merged(blob, letters, report + conflict)
