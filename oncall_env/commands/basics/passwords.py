"""passwd -S and chage -l, which read /etc/shadow."""

from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.provision.image import INSTALLED

_NEVER = 10_000  # days; a longer life counts as none


class _Password(NamedTuple):
    """In days, and -1 for what is not set."""

    digest: str
    changed: int
    least_age: int
    most_age: int
    warning: int
    grace: int
    account_ends: int


def _password(run: Invocation) -> tuple[str, _Password]:
    """An account that the file leaves out has been locked since the host was installed."""
    name = run.operands[0] if run.operands else run.call.user.name
    if name not in run.host.accounts.users:
        raise UsageError(f"user '{name}' does not exist")
    if run.call.user.uid and name != run.call.user.name:
        raise UsageError("Permission denied.")
    shadow = run.host.fs.find("/etc/shadow")
    rows = (
        (line.split(":") for line in shadow.settings.decode(errors="replace").splitlines()) if shadow else ()
    )
    fields = next((row[1:] for row in rows if row[0] == name), ["!", str(INSTALLED // DAY)]) + [""] * 7
    return name, _Password(
        fields[0], *(int(days) if is_number(days) and len(days) < 6 else -1 for days in fields[1:7])
    )


@command("passwd", "S|status")
def passwd(run: Invocation) -> None:
    if "S" not in run.options:
        raise UsageError("unsupported: changing a password")
    name, one = _password(run)
    state = "NP" if not one.digest else "L" if one.digest[0] in "!*" else "P"
    changed = format_time(one.changed * DAY, "%Y-%m-%d") if one.changed >= 0 else "never"
    run.print(f"{name} {state} {changed} {one.least_age} {one.most_age} {one.warning} {one.grace}")


@command("chage", "l|list", usage_status=2)
def chage(run: Invocation) -> None:
    if "l" not in run.options:
        raise UsageError("unsupported: changing when a password expires")
    one = _password(run)[1]

    def day(*parts: int) -> str:
        return format_time(sum(parts) * DAY, "%b %d, %Y") if min(parts) >= 0 else "never"

    life = one.most_age if one.most_age < _NEVER else -1
    run.print(f"Last password change\t\t\t\t\t: {day(one.changed)}")
    run.print(f"Password expires\t\t\t\t\t: {day(one.changed, life)}")
    run.print(f"Password inactive\t\t\t\t\t: {day(one.changed, life, one.grace)}")
    run.print(f"Account expires\t\t\t\t\t\t: {day(one.account_ends)}")
    run.print(f"Minimum number of days between password change\t\t: {one.least_age}")
    run.print(f"Maximum number of days between password change\t\t: {one.most_age}")
    run.print(f"Number of days of warning before password expires\t: {one.warning}")
