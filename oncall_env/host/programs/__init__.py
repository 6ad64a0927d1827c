"""The programs that a host can run, found by the name of their executable."""

import posixpath
import shlex
from collections.abc import Callable

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs import batch, daemons, pg_ctlcluster, postgres, redis, timesync
from oncall_env.host.programs.controls import CONTROLS
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.runtimes import RUNTIMES

_STARTERS: dict[str, Callable[[Host, Process], None]] = {
    **{name: proxy.start for name, proxy in PROXIES.items()},
    "batchrun": batch.start,
    "pg_ctlcluster": pg_ctlcluster.start,
    "postgres": postgres.start,
    "redis-server": redis.start,
    "systemd-timesyncd": timesync.start,
    **daemons.STARTERS,
}


def start_program(host: Host, process: Process) -> None:
    """Raises Crash where the program exits at once."""
    if starter := _STARTERS.get(posixpath.basename(process.exe)):
        starter(host, process)
    elif runtime := next((each for each in RUNTIMES.values() if each.executable == process.exe), None):
        runtime.start(host, process)
    elif host.scripts:
        host.scripts.start(host, process)
    else:
        _queue(host, process)
        raise Crash("", status=0)


def run_program(host: Host, process: Process, deadline: int | None) -> None:
    """Run a command to its end, or to the deadline. Raises Crash where it fails."""
    control = CONTROLS.get(process.exe)
    if control and control(host, process):
        return
    if host.scripts:
        host.scripts.run(host, process, deadline)
    else:
        _queue(host, process)


def _queue(host: Host, process: Process) -> None:
    """A host that is being staged has no shell yet, so a script waits for the first step."""
    host.cron.submit(f"cd {shlex.quote(process.cwd)} && {shlex.join(process.argv)}", by_operator=False)
