"""The short commands in the stock units' Exec lines. They need no shell, so a boot stays quick.

Each raises Crash where it fails, and returns False for a use that it leaves to the shell.
"""

from collections.abc import Callable

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs import nginx, nginx_config, nginx_syntax, pg_ctlcluster
from oncall_env.host.signals import Signal

SSHD_CONFIG = "/etc/ssh/sshd_config"


def _signal(host: Host, pid: str, signal: Signal) -> bool:
    """Whether there was such a process."""
    exists = pid.isascii() and pid.isdigit() and len(pid) < 10 and int(pid) in host.processes
    if exists:
        host.processes.signal(int(pid), signal)
    return exists


def _pid_in(host: Host, path: str) -> str:
    node = host.fs.find(path)
    return node.settings.decode(errors="replace").strip() if node else ""


def _nginx(host: Host, process: Process) -> bool:
    is_test = "-t" in process.argv
    if "-g" not in process.argv or not (is_test or process.argv[-2:] == ("-s", "reload")):
        return False
    try:
        nginx_config.load(host)
    except nginx_syntax.ConfigError as error:
        failed = f"\nnginx: configuration file {nginx_syntax.MAIN_FILE} test failed" * is_test
        raise Crash(nginx.log_line(host.clock.now, "emerg", process.pid, str(error)) + failed) from None
    if not is_test and not _signal(host, pid := _pid_in(host, nginx.PID_FILE), Signal.HUP):
        invalid = f'invalid PID number "{pid[:20]}" in "{nginx.PID_FILE}"'
        raise Crash(nginx.log_line(host.clock.now, "error", process.pid, invalid))
    return True


def _sshd(host: Host, process: Process) -> bool:
    if not host.fs.find(SSHD_CONFIG):
        raise Crash(f"{SSHD_CONFIG}: No such file or directory")
    return process.argv[1:] == ("-t",)


def _start_stop_daemon(host: Host, process: Process) -> bool:
    if "--stop" not in process.argv or process.argv[-2] != "--pidfile":
        return False
    if not _signal(host, _pid_in(host, process.argv[-1]), Signal.TERM):
        raise Crash("")
    return True


def _pg_ctlcluster(host: Host, process: Process) -> bool:
    cluster, action = pg_ctlcluster.read_request(host, process.argv[1:])
    if action not in ("stop", "reload"):
        return False
    pg_ctlcluster.control(host, cluster, action)
    return True


CONTROLS: dict[str, Callable[[Host, Process], bool]] = {
    "/usr/bin/true": lambda host, process: True,
    "/usr/bin/kill": lambda host, process: (
        process.argv[1:-1] == ("-HUP",) and _signal(host, process.argv[-1], Signal.HUP)
    ),
    "/usr/bin/pg_ctlcluster": _pg_ctlcluster,
    "/usr/sbin/nginx": _nginx,
    "/usr/sbin/sshd": _sshd,
    "/usr/sbin/start-stop-daemon": _start_stop_daemon,
}
