"""Jobs' sessions with PostgreSQL, as they open, wait and end."""

from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.processes import Exit
from oncall_env.host.programs.stores import locks, logins
from oncall_env.host.programs.stores.access import (
    job_running,
    log_in_database,
    log_in_job,
    postgres_of,
    process_of,
    store,
)
from oncall_env.host.site import Role
from oncall_env.host.stored import Session

IDLE = "idle in transaction"
_TERMINATED = "terminating connection due to administrator command"


def state_of(host: Host, session: Session) -> tuple[str, locks.Request | None]:
    """As pg_stat_activity words it, with its latest request for a lock."""
    *_, last = None, *(each for each in locks.requests(host) if each.pid == session.pid)
    return ("idle" if not last else "active" if last.blockers else session.client.holds), last


def end(host: Host, session: Session, why: str = _TERMINATED) -> None:
    """Its transaction is rolled back, and its job exits unless it can connect again."""
    job, (state, last) = host.processes.table.get(session.client_pid), state_of(host, session)
    statement = f"\nSTATEMENT:  {last.step.statement}" if last and state == "active" else ""
    store(host, sessions=tuple(each for each in host.stored.sessions if each.pid != session.pid))
    if not job or job.started > session.started:
        return
    host.changes.record(Verb.SIGNAL, job.unit, job.pid)
    with host.changes.paused:
        log_in_database(
            host, "FATAL" if why.startswith("terminating") else "ERROR", why + statement, session.pid
        )
        log_in_job(host, job, session.client.script, f"database error: {why}")
        if not session.client.reconnects:
            host.processes.exit(job.pid, Exit(1))


def tick(host: Host) -> list[int]:
    """Returns the times at which transactions are to begin."""
    now, master, server = host.clock.now, process_of(host, Role.DATABASE), postgres_of(host)
    usual = server.setting(logins.IDLE_TIMEOUT) if server else "0"
    still_open = host.stored.open_sessions(host.processes.table)
    for session in host.stored.sessions:
        own = logins.at_login(host, session.client.role, session.started)
        patience = int(own.get(logins.IDLE_TIMEOUT, usual)) // 1000
        if session not in still_open:
            end(host, session)
        elif patience and now - session.since > patience and state_of(host, session)[0] == IDLE:
            end(host, session, "terminating connection due to idle-in-transaction timeout")
    sessions = list(host.stored.sessions)
    for client in host.stored.clients:
        is_connected = any(each.client is client for each in sessions)
        if master and not is_connected and (job := job_running(host, client.script)):
            host.processes.skip_pids(1)
            since = max(now, job.started + client.delay)
            sessions.append(Session(host.processes.last_pid, client, job.pid, master.pid, now, since))
    waiting = {each.pid for each in locks.requests(host) if each.blockers}
    renewed = (
        each if each.client.holds or each.pid in waiting else each._replace(since=max(now, each.since))
        for each in sessions
    )
    store(host, sessions=tuple(renewed))
    return [each.since for each in sessions]
