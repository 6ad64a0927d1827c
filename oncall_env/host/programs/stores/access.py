"""Finding the servers and their clients, and changing what they store."""

from typing import Any

from oncall_env.common.times import format_time
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.postgres.server import log_line
from oncall_env.host.site import Role


def process_of(host: Host, role: Role) -> Process | None:
    """A service's main process, unless it is down or paused."""
    service = host.site.services.get(role)
    process = service and host.systemd.main_process(service.unit)
    return process if process and not process.stopped else None


def postgres_of(host: Host) -> Postgres | None:
    process = process_of(host, Role.DATABASE)
    return process.program if process and isinstance(process.program, Postgres) else None


def job_running(host: Host, script: str) -> Process | None:
    """The oldest process that runs it, and has opened its log."""
    return next((each for each in host.processes.table.values() if script in each.argv and each.log), None)


def job_name(script: str) -> str:
    return script.rpartition("/")[2].partition(".")[0]


def store(host: Host, **changes: Any) -> None:
    host.stored = host.stored._replace(**changes)


def alter(host: Host, **changes: Any) -> None:
    """Change the application's database."""
    store(host, database=host.stored.database._replace(**changes))


def log_in_database(host: Host, level: str, message: str, pid: int = 0) -> None:
    """As the backend with that pid, or else as one of the application's."""
    if server := process_of(host, Role.DATABASE):
        pid = pid or host.processes.last_pid
        host.say(server, log_line(host.clock.now, pid, level, message))


def log_in_job(host: Host, job: Process, script: str, message: str) -> None:
    if job.log:
        line = f"{format_time(host.clock.now, '%Y-%m-%d %H:%M:%S')} [{job_name(script)}] {message}\n".encode()
        host.fs.log(job.log.inode, line, len(line))
