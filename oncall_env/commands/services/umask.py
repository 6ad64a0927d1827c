"""umask."""

import re

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.filesystem import USUAL_UMASK
from oncall_env.shell.variables import UMASK


@command(UMASK, "S", directory=None)
def umask(run: Invocation) -> None:
    """A second operand is the exit status to pass on: see `shell/variables.py`."""
    fs, (mask, status, *_) = run.host.fs, [*run.operands, "", ""]
    if not mask and "S" in run.options:
        allowed = f"{0o777 & ~fs.umask:09b}"
        letters = "".join(
            letter if bit == "1" else "-" for letter, bit in zip("rwx" * 3, allowed, strict=True)
        )
        run.print(
            ",".join(f"{who}={letters[3 * n : 3 * n + 3].replace('-', '')}" for n, who in enumerate("ugo"))
        )
    elif not mask:
        run.print(f"{fs.umask:04o}")
    elif not re.fullmatch("0?[0-7]{1,3}", mask) or USUAL_UMASK & ~int(mask, 8):
        raise UsageError(f"unsupported mask '{mask}': give it in octal, and no looser than 022")
    else:
        fs.umask, run.exit_code = int(mask, 8), int(status) if re.fullmatch("[0-9]{1,3}", status) else 0
