"""Who is asking: id, whoami, groups and logname."""

from oncall_env.commands.options import UsageError, curly
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.accounts import User


def _users(run: Invocation) -> list[User]:
    users = [] if run.operands else [run.call.user]
    for name in run.operands:
        found = [user for user in run.host.accounts.users.values() if name in (user.name, str(user.uid))]
        users += found
        if not found:
            run.fail(f"{curly(name)}: no such user")
    return users


@command("id", "u|user g|group G|groups n|name r|real", reports=True)
def identify(run: Invocation) -> None:
    only = run.options.last_of("u", "g", "G")
    if "n" in run.options and not only:
        raise UsageError("cannot print only names or real IDs in default format")
    for user in _users(run):
        groups = {name: run.host.accounts.gid(name) for name in (user.name, *user.other_groups)}
        if only:
            shown = groups if only == "G" else {user.name: user.uid}
            run.print(" ".join(shown if "n" in run.options else map(str, shown.values())))
        else:
            listed = ",".join(f"{gid}({name})" for name, gid in groups.items())
            run.print(f"uid={user.uid}({user.name}) gid={user.uid}({user.name}) groups={listed}")


@command("groups", reports=True)
def groups(run: Invocation) -> None:
    for user in _users(run):
        run.print(f"{user.name} : " * bool(run.operands) + " ".join((user.name, *user.other_groups)))


@command("whoami")
def whoami(run: Invocation) -> None:
    run.print(run.call.user.name)


@command("logname")
def logname(run: Invocation) -> None:
    run.print("root")
