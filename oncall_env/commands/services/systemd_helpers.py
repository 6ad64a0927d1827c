"""systemd's small tools."""

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.logger import operator_scope
from oncall_env.commands.services.systemctl.standing import escaped, escaped_path


@command("systemd-detect-virt", "q|quiet v|vm c|container")
def systemd_detect_virt(run: Invocation) -> None:
    run.exit_code = int("c" in run.options)
    run.write(("none\n" if run.exit_code else "kvm\n") * ("q" not in run.options))


@command("systemd-escape", "p|path suffix=")
def systemd_escape(run: Invocation) -> None:
    run.require_operands()
    suffix = f".{run.options.value('suffix')}" * ("suffix" in run.options)
    run.print(
        " ".join((escaped_path if "p" in run.options else escaped)(word) + suffix for word in run.operands)
    )


@command("systemd-cat", None)
def systemd_cat(run: Invocation) -> None:
    run.options = parse("t|identifier= p|priority=", run.call.argv, stop_at_operand=True)
    text = run.call.stdin or ""
    if run.operands:
        reply = run.caller.execute(run.call._replace(name=run.operands[0], argv=run.operands[1:]))
        text, run.exit_code = reply.stdout + reply.stderr, reply.exit_code
    tag = run.options.value("t", (run.operands or ["cat"])[0].rpartition("/")[2])
    argv = ["-t", tag, "-p", run.options.value("p", "info")]
    run.exit_code = run.execute(run.call._replace(name="logger", argv=argv, stdin=text)) or run.exit_code


@command("loginctl", "no-pager no-legend", reports=True)
def loginctl(run: Invocation) -> None:
    if run.operands not in ([], ["list-sessions"]):
        raise UsageError(f"unsupported command verb '{run.operands[0]}'")
    host, has_legend = run.host, "no-legend" not in run.options
    sessions = {
        each.unit: each.user for each in reversed(list(host.processes)) if each.unit.startswith("session-")
    }
    run.write(f"SESSION  UID {'USER':10} SEAT TTY\n" * has_legend)
    for unit, user in sorted(sessions.items()):
        number, tty = (
            unit.removeprefix("session-").removesuffix(".scope"),
            "pts/0" * (unit == operator_scope(host)),
        )
        run.print(f"{number:>7} {host.accounts.uid(user):4} {user:10}      {tty}".rstrip())
    run.write(f"\n{len(sessions)} sessions listed.\n" * has_legend)
