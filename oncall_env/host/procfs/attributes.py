"""What the kernel knows about a process beyond the fields that the process table keeps."""

from oncall_env.common.units import MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.unit_files import service_cgroup


def session_id(host: Host, process: Process) -> int:
    """The eldest ancestor in the same unit and on the same terminal."""
    if not process.argv:
        return 0
    if process.comm == "postgres":  # each of its children starts a session
        return process.pid
    table = host.processes.table
    while (parent := table.get(process.ppid)) and (parent.unit, parent.tty) == (process.unit, process.tty):
        process = parent
    return process.pid


def group_id(host: Host, process: Process) -> int:
    """A shell with a terminal gives each job a group of its own."""
    return process.pid if process.tty else session_id(host, process)


def cgroup(host: Host, process: Process) -> str:
    """The path of a process's control group, such as `/system.slice/nginx.service`."""
    if process.unit.endswith(".service"):
        return service_cgroup(process.unit)
    if process.unit.startswith("session-"):
        return f"/user.slice/user-{host.accounts.uid(process.user)}.slice/{process.unit}"
    return f"/{process.unit}"


def shared_memory(process: Process, now: int) -> int:
    """The part of its resident memory that is mapped from files."""
    return min(process.rss(now) // 2, 38 * MB)
