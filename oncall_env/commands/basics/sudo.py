"""Commands that run another command: sudo, su, runuser, setsid and stdbuf."""

import re

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.accounts import User
from oncall_env.host.inodes import EXECUTE, READ, WRITE

_ACCESS = {"-r": READ, "-w": WRITE, "-x": EXECUTE}
_NOT_FOUND = re.compile(r"(bash: \S+ command not found|env: \S+ No such file or directory)\n")


def _account(run: Invocation, name: str) -> User | None:
    users = run.host.accounts.users
    return users.get(name) or next((user for user in users.values() if f"#{user.uid}" == name), None)


def _permitted(run: Invocation, user: User, name: str, access: int) -> bool:
    """The interpreter's own `test` would answer for root."""
    try:
        run.host.fs.access(run.path(name), user, access)
    except OSError:
        return False
    return True


def _grants(run: Invocation) -> list[str]:
    fs = run.host.fs
    paths = [path for top in ("/etc/sudoers", "/etc/sudoers.d") if fs.find(top) for path, _ in fs.walk(top)]
    return [node.settings.decode(errors="replace") for path in paths if (node := fs.find(path))]


def _run_as(run: Invocation, user: User, words: list[str], *, login: bool) -> None:
    env = {**run.call.env, "USER": user.name, "LOGNAME": user.name, "HOME": user.home}
    while words and "=" in words[0][1:]:
        name, _, env[name] = words.pop(0).partition("=")
    cwd = user.home if login and run.host.fs.find(user.home) else run.call.cwd
    if len(words) >= 3 and words[0] in ("test", "[") and words[1] in _ACCESS and words[3:] in ([], ["]"]):
        run.exit_code = int(not _permitted(run, user, words[2], _ACCESS[words[1]]))
    elif words:
        run.exit_code = run.execute(
            run.call._replace(name=words[0], argv=words[1:], env=env, cwd=cwd, user=user)
        )
    elif run.call.stdin:  # without a terminal, a shell runs what it is fed and ends
        _run_as(run, user, ["bash"], login=login)


@command("sudo", None)
def sudo(run: Invocation) -> None:
    spec = "u|user= i|login s|shell E|preserve-env H|set-home n|non-interactive v|validate k"
    spec += " l|list U|other-user="
    run.options = options = parse(spec, run.call.argv, stop_at_operand=True)
    if not (user := _account(run, options.value("u", "root"))):
        raise UsageError(f"unknown user {options.value('u')}")
    if run.call.user.uid:
        raise UsageError("a password is required")
    if "l" in options and (other := options.value("U", "root")) != "root":
        if not _account(run, other):
            raise UsageError(f"unknown user {other}")
        if any(other in line for line in _grants(run)):
            raise UsageError(f"unsupported: listing what {other} may run; read /etc/sudoers.d")
        run.print(f"User {other} is not allowed to run sudo on {run.host.hostname}.")
    elif "l" in options:
        run.print(f"User root may run the following commands on {run.host.hostname}:\n    (ALL : ALL) ALL")
    elif run.call.argv:
        _run_as(run, user, run.operands, login="i" in options)
        if run.exit_code == 127 and _NOT_FOUND.fullmatch("".join(run.stderr)):
            run.stderr.clear()
            run.fail(f"{run.operands[0]}: command not found")
    else:
        run.warn("usage: sudo [-EHins] [-u user] [VAR=value] [command]")
        run.exit_code = 1


@command("runuser", "c|command= l|login s|shell= u|user= m|p|preserve-environment", directory="/usr/sbin")
@command("su", "c|command= l|login s|shell= m|p|preserve-environment")
def su(run: Invocation) -> None:
    options, words = run.options, [word for word in run.operands if word != "-"]
    name = options.value("u") or (words.pop(0) if words else "root")
    if not (user := _account(run, name)):
        raise UsageError(
            f"user {name} does not exist or the user entry does not contain all the required fields"
        )
    if run.call.user.uid:
        raise UsageError("Authentication failure")
    if "u" not in options and options.value("s", user.shell).endswith("nologin"):
        run.print("This account is currently not available.")
        run.exit_code = 1
        return
    words = ["bash", "-c", options.value("c")] if "c" in options else words
    _run_as(run, user, words, login="l" in options or "-" in run.operands)


@command("setsid stdbuf", None)
def run_unchanged(run: Invocation) -> None:
    """There are no sessions or buffers here for these to change."""
    spec = "f|fork w|wait" if run.call.name == "setsid" else "i|input= o|output= e|error="
    run.options = parse(spec, run.call.argv, stop_at_operand=True)
    run.require_operands()
    run.exit_code = run.execute(run.call._replace(name=run.operands[0], argv=run.operands[1:]))


@command("nologin", None, directory="/usr/sbin")
def nologin(run: Invocation) -> None:
    run.print("This account is currently not available.")
    run.exit_code = 1
