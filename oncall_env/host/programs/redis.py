"""Redis, used as a cache: it keeps nothing on disk."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from oncall_env.common.times import format_time
from oncall_env.common.units import MB
from oncall_env.host.machine import Host
from oncall_env.host.network import ANY_ADDRESS, LOOPBACK
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.signals import Signal

PROTOCOL = "redis"
_SETTING = re.compile(r'^[ \t]*([a-z-]+)[ \t]+"?([^"\s]*)', re.MULTILINE)


def log_line(now: int, pid: int, mark: str, message: str) -> str:
    return f"{pid}:M {format_time(now, '%d %b %Y %H:%M:%S')}.{(now * 53 + pid) % 1000:03} {mark} {message}"


@dataclass(frozen=True)
class Redis(Program):
    """A running redis-server, with the settings in force."""

    settings: Mapping[str, str]

    @property
    def password(self) -> str:
        return self.settings.get("requirepass", "")

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != PROTOCOL:
            return super().refusal(protocol, user, secret)
        if not self.password or secret == self.password:
            return None
        return (
            "WRONGPASS invalid username-password pair or user is disabled."
            if secret
            else "NOAUTH Authentication required."
        )

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        return signal == Signal.HUP


def start(host: Host, process: Process) -> None:
    now, pid = host.clock.now, process.pid
    try:
        settings = dict(_SETTING.findall(host.fs.text(process.argv[-1], host.accounts.users[process.user])))
        if settings.get("logfile"):
            process = host.processes.open_log(pid, settings["logfile"])
    except OSError as error:
        raise Crash(
            log_line(now, pid, "#", f"Fatal error, can't open '{error.filename}': {error.strerror}")
        ) from None
    address, port = settings.get("bind", ANY_ADDRESS), settings.get("port", "6379")
    address = {"localhost": LOOPBACK, "*": ANY_ADDRESS}.get(address, address)
    if not re.fullmatch(r"[0-9]{1,5}", port):
        raise Crash(
            f"*** FATAL CONFIG FILE ERROR (Redis 7.0.15) ***\n"
            f">>> 'port {port}'\nargument couldn't be parsed into an integer"
        )
    try:
        host.processes.bind(pid, address, int(port))
    except OSError as error:
        raise Crash(
            log_line(
                now,
                pid,
                "#",
                f"Could not create server TCP listening socket {address}:{port}: bind: {error.strerror}",
            )
        ) from None
    program = Redis(settings)
    argv = (process.argv[0], f"{address}:{port}")
    host.processes.update(pid, program=program, argv=argv, base_rss=96 * MB, cpu=0.5, threads=5)
    host.say(process, log_line(now, pid, "*", f"Running mode=standalone, port={port}."))
    host.say(process, log_line(now, pid, "*", "Ready to accept connections"))
