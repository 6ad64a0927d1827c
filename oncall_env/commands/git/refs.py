"""git rev-parse, branch, remote, tag and describe"""

import re

from oncall_env.commands.git.session import Fatal, Git, ambiguous
from oncall_env.commands.options import UsageError
from oncall_env.common.globs import matches_glob
from oncall_env.host.git.repository import BRANCH

_BY_VERSION = ("v:refname", "version:refname")
_BY_DATE = ("creatordate", "committerdate")


def rev_parse(git: Git) -> None:
    options = git.options
    if "is-inside-work-tree" in options:
        git.run.print(str(not git.checkout.is_bare).lower())
    if "show-toplevel" in options:
        git.require_work_tree()
        git.run.print(git.top)
    length = max(
        4, options.integer("short", 40) if options.value("short") else 7 if "short" in options else 40
    )
    for name in git.run.operands:
        if commit := git.find(name):
            git.run.print(name.replace("HEAD", BRANCH) if "abbrev-ref" in options else commit.id[:length])
        elif "q" in options:
            git.run.exit_code = 1
        else:
            raise Fatal("Needed a single revision") if options.last_of("verify", "short") else ambiguous(name)


def branch(git: Git) -> None:
    if git.run.operands:
        raise UsageError("other branches are unsupported")
    tip = f" {git.head.id[:7]} {git.head.subject}" * ("v" in git.options)
    git.run.print(BRANCH if "show-current" in git.options else f"* {BRANCH}{tip}")


def remote(git: Git) -> None:
    """There are none to list."""
    if git.run.operands:
        raise UsageError("remotes are unsupported")


def tag(git: Git) -> None:
    options, tags, patterns = git.options, git.repository.tags, git.run.operands
    if patterns and not options.last_of("l", "n", "contains"):
        raise UsageError("making a tag is unsupported")
    names = sorted(
        name for name in tags if not patterns or any(matches_glob(name, each) for each in patterns)
    )
    if "contains" in options:
        commit = git.revision(options.value("contains"))
        names = [name for name in names if commit in tags[name].ancestry()]
    order = options.value("sort", "refname")
    if order.lstrip("-") in _BY_VERSION:
        names.sort(key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
    elif order.lstrip("-") in _BY_DATE:
        names.sort(key=lambda name: tags[name].time)
    elif order.lstrip("-") != "refname":
        raise UsageError(f"unsupported order '{order}'")
    for name in names[::-1] if order.startswith("-") else names:
        git.run.print(f"{name:15} {tags[name].subject}" if "n" in options else name)


def describe(git: Git) -> None:
    name = git.run.operands[0] if git.run.operands else "HEAD"
    if not (tip := git.find(name)):
        raise Fatal(f"Not a valid object name {name}")
    names, length = (
        {commit: tag for tag, commit in git.repository.tags.items()},
        git.options.integer("abbrev", 7),
    )
    found = next(((n, names[each]) for n, each in enumerate(tip.ancestry()) if each in names), None)
    if found and "tags" in git.options:
        distance, nearest = found
        git.run.print(f"{nearest}-{distance}-g{tip.id[: max(4, length)]}" if distance and length else nearest)
    elif "always" in git.options:
        git.run.print(tip.id[:7])
    elif found:
        raise Fatal(
            f"No annotated tags can describe '{tip.id}'.\nHowever, there were unannotated tags: try --tags."
        )
    else:
        raise Fatal("No names found, cannot describe anything.")
