"""The short commands in the stock units' Exec lines. They need no shell, so a boot stays quick.

Each raises Crash where it fails, and returns False for a use that it leaves to the shell.
"""

from collections.abc import Callable

from oncall_env.host.firewall import SAVED_RULES, parse_saved
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs import config_agent, pg_ctlcluster
from oncall_env.host.programs.pid_files import pid_in, send_signal
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.signals import Signal

SSHD_CONFIG = "/etc/ssh/sshd_config"
_RELOAD_OPTIONS = {"-HUP": Signal.HUP, "-USR2": Signal.USR2}


def _kill(host: Host, process: Process) -> bool:
    signal = _RELOAD_OPTIONS.get(" ".join(process.argv[1:-1]))
    return signal is not None and send_signal(host, process.argv[-1], signal)


def _sshd(host: Host, process: Process) -> bool:
    if not host.fs.find(SSHD_CONFIG):
        raise Crash(f"{SSHD_CONFIG}: No such file or directory")
    return process.argv[1:] == ("-t",)


def _start_stop_daemon(host: Host, process: Process) -> bool:
    if "--stop" not in process.argv or process.argv[-2] != "--pidfile":
        return False
    if not send_signal(host, pid_in(host, process.argv[-1]), Signal.TERM):
        raise Crash("")
    return True


def _netfilter_persistent(host: Host, process: Process) -> bool:
    if process.argv[1:] != ("start",):
        return False
    try:
        if host.fs.find(SAVED_RULES):
            host.firewall = parse_saved(host.fs.text(SAVED_RULES))
    except (OSError, ValueError) as error:
        raise Crash(f"iptables-restore: {error}") from None
    return True


def _pg_ctlcluster(host: Host, process: Process) -> bool:
    cluster, action = pg_ctlcluster.read_request(host, process.argv[1:])
    if action not in ("stop", "reload"):
        return False
    pg_ctlcluster.control(host, cluster, action)
    return True


CONTROLS: dict[str, Callable[[Host, Process], bool]] = {
    "/usr/bin/true": lambda host, process: True,
    "/usr/bin/kill": _kill,
    "/usr/bin/pg_ctlcluster": _pg_ctlcluster,
    config_agent.EXECUTABLE: config_agent.control,
    "/usr/sbin/netfilter-persistent": _netfilter_persistent,
    "/usr/sbin/sshd": _sshd,
    "/usr/sbin/start-stop-daemon": _start_stop_daemon,
    **{proxy.executable: proxy.control for proxy in PROXIES.values()},
}
