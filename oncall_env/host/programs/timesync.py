"""systemd-timesyncd, which keeps the clock right for as long as it reaches its server."""

import re
from dataclasses import dataclass, replace

from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.outside import TIME_PORT
from oncall_env.host.processes import Process
from oncall_env.host.program import Program

UNIT = "systemd-timesyncd.service"
EXECUTABLE = "/usr/lib/systemd/systemd-timesyncd"
CONFIG = "/etc/systemd/timesyncd.conf"


@dataclass(frozen=True)
class TimeSync(Program):
    """systemd-timesyncd. It sets the clock right while one of its `servers` answers."""

    servers: tuple[str, ...]
    synchronised: bool | None = None  # until its first try

    def server(self, host: Host) -> str | None:
        """The first that answers."""
        return next((name for name in self.servers if _answers(host, name)), None)

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        server = self.server(host)
        if self.synchronised is not bool(server):
            host.processes.update(process.pid, program=replace(self, synchronised=bool(server)))
            failure = f"Timed out waiting for reply from {' '.join(self.servers) or 'any server'}."
            host.stderr(process, f"Contacted time server {server}:{TIME_PORT}." if server else failure)
        if server and host.clock.lag:
            host.clock.set_right()
            host.stderr(process, "Initial clock synchronization: the clock was stepped forward.")


def _answers(host: Host, name: str) -> bool:
    try:
        address = network.resolve(host, name)
        network.send_out(host, address, TIME_PORT, "udp")
    except OSError:
        return False
    return address == host.outside.look_up(host.outside.time_server, 0)


def is_synchronised(host: Host) -> bool:
    """Whether systemd-timesyncd is running, and reached a server at its last try."""
    process = host.systemd.main_process(UNIT)
    return bool(process and isinstance(process.program, TimeSync) and process.program.synchronised)


def start(host: Host, process: Process) -> None:
    folder = host.fs.find(f"{CONFIG}.d")
    drop_ins = [
        f"{CONFIG}.d/{name}" for name in sorted(folder.entries if folder else ()) if name.endswith(".conf")
    ]
    text = b"\n".join(file.data for path in (CONFIG, *drop_ins) if (file := host.fs.find(path)))
    lines = re.findall(r"^\s*(?:Fallback)?NTP\s*=(.*)", text.decode(errors="replace"), re.M)
    program = TimeSync(tuple(" ".join(lines).split()))
    program.tick(host, host.processes.update(process.pid, program=program, threads=2), 0)
