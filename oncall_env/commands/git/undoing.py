"""git checkout, restore and reset"""

from oncall_env.commands.git.patches import diffs_of
from oncall_env.commands.git.session import Fatal, Git
from oncall_env.commands.git.staging import known_to_git
from oncall_env.commands.options import UsageError
from oncall_env.host.git.objects import Commit, differing, tree_digest
from oncall_env.host.git.repository import BRANCH


def checkout(git: Git) -> None:
    git.require_work_tree()
    first = git.run.operands[0] if git.run.operands else ""
    source = git.find(first)
    if first and git.after_dashes is not None and not source:
        raise Fatal(f"invalid reference: {first}")
    operands = git.path_operands[bool(source) :]
    if not operands and first == BRANCH:
        git.run.warn(f"Already on '{BRANCH}'")
        return
    if not operands:
        raise UsageError("switching commits is unsupported: name the paths to check out")
    files = source.files if source else git.repository.staged
    if not all(known_to_git(git, files, operand) for operand in operands):
        return
    chosen = {path: files[path] for path in git.select(sorted(files), operands)}
    if not source and (unmerged := sorted(chosen.keys() & git.repository.conflicts.keys())):
        git.error(f"path '{unmerged[0]}' is unmerged")
        return
    count = sum(git.working.get(path) != blob for path, blob in chosen.items())
    git.write(chosen)
    git.stage(chosen)
    if git.after_dashes is None and "q" not in git.options:
        origin = tree_digest(files).hex()[:7] if source else "the index"
        git.run.warn(f"Updated {count} path{'s' * (count != 1)} from {origin}")


def restore(git: Git) -> None:
    git.require_work_tree()
    options, index = git.options, git.repository.staged
    if not git.path_operands:
        raise Fatal("you must specify path(s) to restore")
    source = git.find(name := options.value("s", "HEAD"))
    if source is None:
        raise Fatal(f"could not resolve {name}")
    files = source.files if options.last_of("s", "S") else index
    known = sorted({*files, *index})
    if all(known_to_git(git, known, operand) for operand in git.path_operands):
        chosen = {path: files.get(path) for path in git.select(known, git.path_operands)}
        if "W" in options or "S" not in options:
            git.write(chosen)
        if "S" in options:
            git.stage(chosen)


def reset(git: Git) -> None:
    git.require_work_tree()
    revisions, paths = git.revisions_and_paths()
    target, mode = git.revision(revisions[0] if revisions else "HEAD"), git.options.last_of("hard", "soft")
    if paths and mode:
        raise Fatal(f"Cannot do {mode} reset with paths.")
    if paths:
        known = sorted({*target.files, *git.repository.staged})
        git.stage({path: target.files.get(path) for path in git.select(known, paths)})
    elif mode == "soft":
        git.save(git.repository._replace(head=target))
    else:
        if mode:
            git.write({path: target.files.get(path) for path in differing(git.tracked, target.files)})
        move_to(git, target)
    if "q" in git.options or mode == "soft":
        return
    if mode:
        git.run.print(f"HEAD is now at {target.id[:7]} {target.subject}")
    elif unstaged := diffs_of(git, git.repository.staged, git.tracked):
        git.run.print(
            "\n".join(["Unstaged changes after reset:", *(f"{d.letter}\t{d.path}" for d in unstaged)])
        )


def move_to(git: Git, target: Commit) -> None:
    """The branch and the index, giving up any revert."""
    git.save(git.repository._replace(head=target, staged=target.files, reverting=None, conflicts={}))
