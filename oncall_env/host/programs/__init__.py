"""The programs that a host can run, found by the name of their executable."""

import posixpath
import shlex
from collections.abc import Callable

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs import daemons, nginx, node, postgres, redis, timesync

_STARTERS: dict[str, Callable[[Host, Process], None]] = {
    "nginx": nginx.start,
    "node": node.start,
    "postgres": postgres.start,
    "redis-server": redis.start,
    "systemd-timesyncd": timesync.start,
    **daemons.STARTERS,
}


def start_program(host: Host, process: Process) -> None:
    """Raises Crash where the program exits at once."""
    starter = _STARTERS.get(posixpath.basename(process.exe))
    if starter is None:
        # Anything else is a command line for the shell, which cannot be entered from here.
        host.cron.submit(f"cd {shlex.quote(process.cwd)} && {shlex.join(process.argv)}", by_operator=True)
        raise Crash("", status=0)
    starter(host, process)
