"""PostgreSQL's process for each client. They follow from the connections, so the table does not keep them."""

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.common.units import MB
from oncall_env.host import network
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import IDLE
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.stores import sessions
from oncall_env.host.site import Role
from oncall_env.host.stored import Session


class Backend(NamedTuple):
    process: Process
    client_port: int
    client_pid: int


def _title(host: Host, session: Session) -> str:
    state, last = sessions.state_of(host, session)
    if last and state == "active":
        return last.step.statement.partition(" ")[0].upper() + " waiting" * bool(last.blockers)
    return state


def backends(host: Host) -> Iterator[Backend]:
    table, taken = host.processes.table, set(host.processes.table)
    of_jobs = {each.port: each for each in host.stored.open_sessions(table)}
    taken |= {each.pid for each in of_jobs.values()}
    for connection in network.connections(host):
        master = table.get(connection.pid)
        if master and isinstance(server := master.program, Postgres):
            port = connection.peer_port
            client = next(table[each.pid] for each in network.connections(host) if each.port == port)
            since = max(client.started, master.started, server.reconnected)
            pid = master.pid + 10 + port % 900 + (since - master.started) // 11
            while pid in taken:
                pid += 1
            taken.add(pid)
            user, state = host.site.credentials[Role.DATABASE].user, "idle"
            if session := of_jobs.get(port):
                pid, since, user, state = (
                    session.pid,
                    session.started,
                    session.client.role,
                    _title(host, session),
                )
            title = f"postgres: 15/main: {user} {server.database} {connection.peer_address}({port}) {state}"
            child = master._replace(argv=(title,), pid=pid, ppid=master.pid, started=since, program=IDLE)
            yield Backend(
                child._replace(base_rss=17 * MB, growth=0, cpu=0.0, listens=(), stopped=False),
                port,
                client.pid,
            )


def every_process(host: Host) -> dict[int, Process]:
    """By pid, as an operator sees them."""
    return host.processes.table | {each.process.pid: each.process for each in backends(host)}


def members(host: Host, unit: str) -> list[Process]:
    return [process for process in every_process(host).values() if process.unit == unit]


def end_backend(host: Host, backend: Process) -> None:
    """The application connects again at once. A job may not."""
    if session := next((each for each in host.stored.sessions if each.pid == backend.pid), None):
        sessions.end(host, session)
        return
    host.changes.record(Verb.SIGNAL, backend.unit, backend.pid)
    master = host.processes[backend.ppid]
    assert isinstance(master.program, Postgres)
    master.program.become(host, master, reconnected=host.clock.now)
