"""node, run by hand."""

from oncall_env.commands.applications.by_hand import start_by_hand
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.runtimes.node import NODE, VERSION

_OPTIONS = (
    "v|version c|check max-old-space-size|max_old_space_size=? trace-warnings no-warnings enable-source-maps"
)


@command("node", None)
def node(run: Invocation) -> None:
    run.options = parse(_OPTIONS, run.call.argv, stop_at_operand=True)
    if "v" in run.options:
        run.print(VERSION)
        return
    if not run.operands or run.operands[0] == "-":
        raise UsageError("unsupported: reading a program from stdin; name a script")
    if "c" in run.options:
        _check(run)
    else:
        start_by_hand(run, NODE, "node")


def _check(run: Invocation) -> None:
    """A bundle that loads also parses. Nothing runs, so its packages are not looked for."""
    path = run.path(run.operands[0])
    script = run.host.fs.find(path)
    if script is None:
        error = f"Cannot find module '{path}'\n  code: 'MODULE_NOT_FOUND'"
    elif script.data not in run.host.bundles:
        error = f"{path} failed the integrity check: this host runs only unmodified builds from CI"
    else:
        return
    run.warn(str(NODE.uncaught(f"Error: {error}")))
    run.exit_code = 1
