"""git add, rm and commit"""

import re
from collections.abc import Iterable

from oncall_env.commands.git import patches, pretty
from oncall_env.commands.git.session import Fatal, Git
from oncall_env.commands.git.status import Status
from oncall_env.commands.options import UsageError
from oncall_env.host.git.objects import Blob, Commit, differing, updated
from oncall_env.host.git.repository import BRANCH
from oncall_env.host.inodes import MAX_SETTINGS_BYTES


def _matched(git: Git, paths: Iterable[str]) -> list[str]:
    paths = sorted(paths)
    for operand in git.path_operands:
        if not git.select(paths, [operand]):
            raise Fatal(f"pathspec '{operand}' did not match any files")
    return git.select(paths, git.path_operands)


def _as_they_are(git: Git, paths: Iterable[str]) -> dict[str, Blob | None]:
    """Those that the index has otherwise."""
    index, conflicts = git.repository.staged, git.repository.conflicts
    files = {p: git.working.get(p) for p in paths if git.working.get(p) != index.get(p) or p in conflicts}
    for path, blob in files.items():
        if blob and len(blob.data) > MAX_SETTINGS_BYTES:
            raise UsageError(f"'{path}': a file of over 64 KB is unsupported")
        git.run.spend(len(blob.data) if blob else 0)
    return files


def add(git: Git) -> None:
    if not (git.path_operands or git.options.last_of("A", "u")):
        git.run.warn("Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?")
        return
    known = {*git.repository.staged, *git.repository.conflicts}
    paths = _matched(git, known if "u" in git.options else {*known, *git.working})
    ignored = {p for p in paths if p not in known and "f" not in git.options and git.rule_that_ignores(p)}
    git.stage(_as_they_are(git, (path for path in paths if path not in ignored)))
    if named := sorted(ignored.intersection(map(git.from_top, git.path_operands))):
        git.run.warn("\n".join(["The following paths are ignored by one of your .gitignore files:", *named]))
        git.run.warn("hint: Use -f if you really want to add them.")
        git.run.exit_code = 1


def remove(git: Git) -> None:
    if not git.path_operands:
        raise Fatal("No pathspec was given. Which files should I remove?")
    git.require_work_tree()
    index = git.repository.staged
    paths = _matched(git, {*index, *git.repository.conflicts})
    for operand in git.path_operands if "r" not in git.options else ():
        if any(path.startswith(f"{git.from_top(operand)}/".lstrip("/")) for path in paths):
            raise Fatal(f"not removing '{operand}' recursively without -r")
    edited = [path for path in paths if path in git.working and git.working[path] != git.head.files.get(path)]
    if edited and not git.options.last_of("f", "cached"):
        heading = "file has" if len(edited) == 1 else "files have"
        listed = "".join(f"    {path}\n" for path in edited)
        git.error(
            f"the following {heading} local modifications:\n{listed}"
            "(use --cached to keep the file, or -f to force removal)"
        )
        return
    git.stage(dict.fromkeys(paths))
    if "cached" not in git.options:
        git.write(dict.fromkeys(paths))
    for path in paths if "q" not in git.options else ():
        git.run.print(f"rm '{path}'")


def commit(git: Git) -> None:
    git.require_work_tree()
    options, head, reverting = git.options, git.head, git.repository.reverting
    is_amending, paths = "amend" in options, git.path_operands
    if not all(known_to_git(git, git.repository.staged, operand) for operand in paths):
        return
    known = sorted({*git.repository.staged, *git.repository.conflicts})
    changes = _as_they_are(git, git.select(known, paths)) if paths or "a" in options else {}
    if git.repository.conflicts.keys() - changes.keys():
        git.run.write("".join(f"U\t{path}\n" for path in git.repository.conflicts if path not in changes))
        refuse_unmerged(git, "Committing")
        raise Fatal("Exiting because of an unresolved conflict.")
    files = updated(git.repository.staged, changes)
    if paths:
        files = updated(head.files, {path: files.get(path) for path in git.select(known, paths)})
    given = re.sub(r"\n{3,}", "\n\n", "\n\n".join(options.values("m"))).strip()
    message = given or (head.message if is_amending else revert_message(reverting) if reverting else "")
    if not (differing(head.files, files) or is_amending or "allow-empty" in options):
        Status(git).print_long()
        git.run.exit_code = 1
    elif not message:
        git.error(
            "Terminal is dumb, but EDITOR unset\nPlease supply the message using either -m or -F option."
        )
    else:
        git.stage(changes)
        made = git.commit(head.parent if is_amending else head, message, files)
        if "q" not in options:
            announce(git, made, with_date=is_amending)


def known_to_git(git: Git, paths: Iterable[str], operand: str) -> bool:
    """It complains of an operand that names none of the paths."""
    if not (found := git.select(paths, [operand])):
        git.error(f"pathspec '{operand}' did not match any file(s) known to git")
    return bool(found)


def refuse_unmerged(git: Git, deed: str) -> None:
    git.error(
        f"{deed} is not possible because you have unmerged files.\n"
        "hint: Fix them up in the work tree, and then use 'git add/rm <file>'\n"
        "hint: as appropriate to mark resolution and make a commit."
    )


def revert_message(reverted: Commit) -> str:
    return f'Revert "{reverted.subject}"\n\nThis reverts commit {reverted.id}.'


def announce(git: Git, made: Commit, *, with_date: bool) -> None:
    diffs = patches.diffs_of(git, made.earlier_files, made.files)
    git.run.print(f"[{BRANCH} {made.id[:7]}] {made.subject}")
    if with_date:
        git.run.print(f" Date: {pretty.date(made.time, made.time, 'default')}")
    git.run.write(patches.totals(diffs) if diffs else "")
    for each in diffs:
        if each.letter != "M":
            git.run.print(
                f" {'create' if each.new else 'delete'} mode {(each.new or each.before).mode} {each.path}"
            )
