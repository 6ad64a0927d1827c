"""git, on the repositories in `host.history`."""

from collections.abc import Callable
from typing import NamedTuple

from oncall_env.commands.git import blame, log, refs, revert, staging, status, undoing
from oncall_env.commands.git.session import FATAL, Fatal, Git, open_repository
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command

_OPTIONS = "C= c= P|no-pager git-dir="
_MISUSED = 129
# None of these changes what is printed where there is no terminal.
_HARMLESS_SETTINGS = ("user.name", "user.email", "core.pager", "core.editor", "color.", "safe.directory")
_NOT_SIMULATED = (
    "am apply archive bisect cat-file cherry-pick clean clone config fetch filter-branch fsck gc grep init "
    "ls-tree merge mv prune pull push rebase reflog rev-list shortlog stash switch update-ref worktree"
)


class _Verb(NamedTuple):
    body: Callable[[Git], None]
    spec: str
    reports: bool = False


_VERBS = {
    "add": _Verb(staging.add, "A|all u|update f|force"),
    "blame": _Verb(blame.blame, "L= s date=", reports=True),
    "branch": _Verb(refs.branch, "a|all l|list v|verbose show-current"),
    "check-ignore": _Verb(status.check_ignore, "v|verbose"),
    "checkout": _Verb(undoing.checkout, "q|quiet f|force"),
    "commit": _Verb(staging.commit, "a|all m|message= q|quiet amend allow-empty no-edit n|no-verify"),
    "describe": _Verb(refs.describe, "tags always abbrev="),
    "diff": _Verb(log.diff, log.DIFF_OPTIONS, reports=True),
    "log": _Verb(log.log, log.LOG_OPTIONS, reports=True),
    "ls-files": _Verb(status.ls_files, "c|cached"),
    "remote": _Verb(refs.remote, "v|verbose"),
    "reset": _Verb(undoing.reset, "hard mixed soft q|quiet"),
    "restore": _Verb(undoing.restore, "s|source= S|staged W|worktree q|quiet"),
    "rev-parse": _Verb(refs.rev_parse, "short=? verify q|quiet abbrev-ref show-toplevel is-inside-work-tree"),
    "revert": _Verb(revert.revert, "n|no-commit no-edit abort skip continue quit"),
    "rm": _Verb(staging.remove, "cached r f|force q|quiet"),
    "show": _Verb(log.show, log.SHOW_OPTIONS, reports=True),
    "status": _Verb(status.status, "s|short porcelain=? b|branch ignored u|untracked-files=?", reports=True),
    "tag": _Verb(refs.tag, "l|list n=? contains= sort="),
}


@command("git", None, usage_status=_MISUSED, as_caller=True)
def git(run: Invocation) -> None:
    shared = parse(_OPTIONS, run.call.argv, stop_at_operand=True)
    name, *argv = shared.operands or ["help"]
    if name == "version":
        run.print("git version 2.39.5")
    elif name == "help":
        run.print(f"usage: git [-C <path>] <command> [<args>]\n\nCommands: {', '.join(_VERBS)}")
    elif name in _NOT_SIMULATED.split():
        raise UsageError(f"unsupported command '{name}'. These work: {', '.join(_VERBS)}")
    elif name not in _VERBS:
        run.fail(f"'{name}' is not a git command. See 'git --help'.")
    elif unknown := [each for each in shared.values("c") if not each.startswith(_HARMLESS_SETTINGS)]:
        raise UsageError(f"unsupported setting '{unknown[0]}'")
    else:
        verb, dashes = _VERBS[name], argv.index("--") if "--" in argv else len(argv)
        run.options, run.reports = parse(verb.spec, log.with_counts(argv[:dashes])), verb.reports
        try:
            verb.body(open_repository(run, shared, argv[dashes + 1 :] if "--" in argv else None))
        except (Fatal, OSError) as error:
            reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            run.warn(f"fatal: {reason}")
            run.exit_code = FATAL
