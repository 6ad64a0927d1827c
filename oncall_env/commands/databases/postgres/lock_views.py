"""Jobs' sessions, the requests that wait behind them, and prepared transactions, as the views show them."""

from collections.abc import Iterator

from oncall_env.commands.databases.postgres.columns import view
from oncall_env.commands.databases.postgres.contents import DATABASE_OID, Contents
from oncall_env.commands.databases.postgres.table_views import FROZEN_XID
from oncall_env.commands.databases.postgres.tables import SECONDS_PER_ROW
from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import moment
from oncall_env.common.rng import stable_hash
from oncall_env.host.procfs.backends import backends
from oncall_env.host.programs.service.statements import insert_text
from oncall_env.host.programs.stores import locks, planner, sessions
from oncall_env.host.site import Role
from oncall_env.host.stored import Lock, Step


def _xid(contents: Contents, time: int) -> int:
    """Each row took a transaction."""
    return FROZEN_XID + len(contents.rows) - int((contents.host.clock.now - time) / SECONDS_PER_ROW)


def _virtual_xid(pid: int) -> str:
    return f"{5 + pid % 9}/{pid % 977}"


def requests(contents: Contents) -> list[locks.Request]:
    """The application's statements take no time worth showing, unless they wait."""
    host, table = contents.host, contents.table
    found, app = locks.requests(host), host.systemd.state(host.site[Role.APP].unit).pid
    statements = (
        Step(table, Lock.ACCESS_SHARE, planner.text_of(table, host.stored.database.lookup)),
        Step(table, Lock.ROW_EXCLUSIVE, insert_text(table)),
    )
    for step in statements:
        if blockers := locks.blockers(found, table, step.mode):
            own = (each.process.pid for each in backends(host) if each.client_pid == app)
            return [*found, *(locks.Request(pid, step, blockers) for pid in own)]
    return found


def blocking_pids(contents: Contents, pid: int) -> tuple[int, ...]:
    return next((each.blockers for each in requests(contents) if each.pid == pid and each.blockers), ())


def activity_of(contents: Contents) -> dict[int, Row]:
    """By pid, how a backend differs from an idle one of the application's."""
    host, rows = contents.host, dict[int, Row]()
    waits = {"state": "active", "wait_event_type": "Lock", "wait_event": "relation"}
    for request in (each for each in requests(contents) if each.blockers):
        began = dict.fromkeys(("xact_start", "query_start", "state_change"), moment(host.clock.now - 2))
        snapshot = {"backend_xmin": _xid(contents, host.clock.now - 2)}
        rows[request.pid] = {**waits, **began, **snapshot, "query": request.step.statement}
    # The real rows are in the order of the server's slots, which tells nothing of who came last.
    for session in sorted(host.stored.open_sessions(host.processes.table), key=lambda s: stable_hash(s.pid)):
        state, last = sessions.state_of(host, session)
        since = min(session.since, host.clock.now) if last or not session.client.holds else session.started
        is_reading = bool(last and state == "active" and not last.blockers)
        rows[session.pid] = {
            **rows.get(session.pid, {}),
            **({"wait_event_type": "IO", "wait_event": "DataFileRead"} if is_reading else {}),
            "usename": session.client.role,
            "usesysid": contents.roles.get(session.client.role),
            "state": state,
            "xact_start": moment(since) if last else None,
            **dict.fromkeys(("query_start", "state_change"), moment(since)),
            "backend_xmin": _xid(contents, since) if state == "active" else None,
            "query": last.step.statement if last else "commit",
        }
    return rows


def held_and_awaited(contents: Contents) -> Iterator[Row]:
    """Their rows of pg_locks."""
    oids = {name: oid for oid, name in contents.relations_of_the_application.items()}
    found, activity = requests(contents), activity_of(contents)
    for pid in dict.fromkeys(each.pid for each in found):
        own = dict.fromkeys(("virtualxid", "virtualtransaction"), _virtual_xid(pid))
        state = {"mode": "ExclusiveLock", "granted": True, "fastpath": True}
        yield {"locktype": "virtualxid", "pid": pid, **own, **state}
    for pid, step, blockers in found:
        where = {"locktype": "relation", "database": DATABASE_OID, "relation": oids[step.table]}
        is_fast = all(each.step.mode <= Lock.ROW_EXCLUSIVE for each in found if each.step.table == step.table)
        state = {"mode": locks.mode_name(step.mode), "granted": not blockers, "fastpath": is_fast}
        since = activity[pid]["query_start"] if blockers else None
        yield {**where, **state, "pid": pid, "virtualtransaction": _virtual_xid(pid), "waitstart": since}
    for each in contents.host.stored.database.prepared:
        xid = _xid(contents, each.time)
        state = {"mode": "ExclusiveLock", "granted": True, "fastpath": False}
        yield {"locktype": "transactionid", "transactionid": xid, "virtualtransaction": f"-1/{xid}", **state}


def prepared(contents: Contents) -> View:
    rows = [
        {
            "transaction": _xid(contents, each.time),
            "gid": each.gid,
            "prepared": moment(each.time),
            "owner": each.owner,
            "database": contents.server.database,
        }
        for each in contents.host.stored.database.prepared
    ]
    return view("pg_prepared_xacts", rows)


def oldest_xid(contents: Contents) -> int:
    """That of the oldest transaction which may still need dead rows."""
    return _xid(contents, planner.horizon(contents.host))


def age_of(contents: Contents, xid: int) -> int:
    return _xid(contents, contents.host.clock.now) - xid
