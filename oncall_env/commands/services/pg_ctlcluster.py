"""The wrappers that Debian's units call, when they are run by hand."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.program import Crash
from oncall_env.host.programs.pg_ctlcluster import control, read_request


@command("pg_ctlcluster", "m|mode= f|force", reports=True)
def pg_ctlcluster(run: Invocation) -> None:
    """As on Debian, systemd is asked to start and stop a cluster."""
    try:
        cluster, action = read_request(run.host, run.operands)
        if action in ("reload", "status"):
            run.write(control(run.host, cluster, action))
        else:
            run.exit_code = run.execute(run.call._replace(name="systemctl", argv=[action, cluster.unit]))
    except Crash as crash:
        run.warn(str(crash))
        run.exit_code = crash.status


@command("start-stop-daemon", None, directory="/usr/sbin")
def start_stop_daemon(run: Invocation) -> None:
    raise UsageError("unsupported outside a unit; use 'systemctl'")
