"""The views of the running server: its sessions, its WAL and its access rules."""

from collections.abc import Iterator

from oncall_env.commands.databases.postgres import lock_views
from oncall_env.commands.databases.postgres.columns import view
from oncall_env.commands.databases.postgres.contents import DATABASE_OID, OWNER_OID, SUPERUSER_OID, Contents
from oncall_env.commands.databases.sessions import DatabaseLogin
from oncall_env.commands.databases.sql.catalog import Row, View
from oncall_env.commands.databases.sql.values import Lsn, moment
from oncall_env.common.units import MB
from oncall_env.host.network import LOOPBACK
from oncall_env.host.procfs.backends import backends
from oncall_env.host.programs.postgres import hba, wal
from oncall_env.host.programs.postgres.server import SUPERUSER
from oncall_env.host.programs.settings_table import InvalidSetting

LOCKS_OID = 12_073
_WAITS = {
    "autovacuum launcher": "AutoVacuumMain",
    "logical replication launcher": "LogicalLauncherMain",
    "background writer": "BgWriterHibernate",
    "checkpointer": "CheckpointerMain",
    "walwriter": "WalWriterMain",
}


def _workers(contents: Contents) -> Iterator[Row]:
    for child in contents.host.processes.of_unit(contents.process.unit):
        if (title := child.argv[0].rpartition(": ")[2]) in _WAITS:
            yield {
                "pid": child.pid,
                "application_name": "",
                "backend_start": moment(child.started),
                "query": "",
                "wait_event_type": "Activity",
                "wait_event": _WAITS[title],
                "backend_type": title,
                **({"usesysid": SUPERUSER_OID, "usename": SUPERUSER} if "logical" in title else {}),
            }


def _clients(contents: Contents) -> Iterator[Row]:
    """The services' statements are short, so each of their sessions is between two, unless it waits."""
    host, unusual = contents.host, lock_views.activity_of(contents)
    for process, port, _ in backends(host):
        yield {
            "datid": DATABASE_OID,
            "datname": contents.server.database,
            "pid": process.pid,
            "usesysid": OWNER_OID,
            "usename": contents.owner,
            "application_name": "",
            "client_addr": LOOPBACK,
            "client_port": port,
            "backend_start": moment(process.started),
            **dict.fromkeys(("query_start", "state_change"), moment(host.clock.now)),
            "wait_event_type": "Client",
            "wait_event": "ClientRead",
            "state": "idle",
            "query": f'select id::int from "{contents.table}" order by id desc limit 1',
            "backend_type": "client backend",
            **unusual.get(process.pid, {}),
        }


def activity(contents: Contents, login: DatabaseLogin, pid: int, statement: str) -> View:
    times = ("backend_start", "xact_start", "query_start", "state_change")
    own = {
        "datid": contents.databases[contents.database],
        "datname": contents.database,
        "pid": pid,
        "usesysid": contents.roles.get(login.user),
        "usename": login.user,
        "application_name": "psql",
        **(
            {"client_addr": LOOPBACK, "client_port": 40_000 + pid % 20_000}
            if login.host
            else {"client_port": -1}
        ),
        **dict.fromkeys(times, moment(contents.host.clock.now)),
        "state": "active",
        "query": statement,
        "backend_type": "client backend",
    }
    workers = list(_workers(contents))
    launchers = [row for row in workers if "launcher" in row["backend_type"]]
    return view(
        "pg_stat_activity",
        [*launchers, *_clients(contents), own, *(row for row in workers if row not in launchers)],
    )


def locks(contents: Contents, pid: int) -> View:
    held = {"virtualtransaction": "4/2", "pid": pid, "granted": True, "fastpath": True}
    on_the_view = {
        "locktype": "relation",
        "database": contents.databases[contents.database],
        "relation": LOCKS_OID,
    }
    return view(
        "pg_locks",
        [
            {**held, **on_the_view, "mode": "AccessShareLock"},
            {**held, "locktype": "virtualxid", "virtualxid": "4/2", "mode": "ExclusiveLock"},
            *lock_views.held_and_awaited(contents),
        ],
    )


def slots(contents: Contents) -> View:
    server, end, rows = contents.server, wal.end(contents.host, contents.process.cwd), []
    cap, usual = (int(server.setting(name)) * MB for name in ("max_slot_wal_keep_size", "max_wal_size"))
    for name, needed in server.slots.items():
        row = {"slot_name": name, "slot_type": "physical", "wal_status": "lost"}
        lag = end - (needed or end)
        kept = {
            "restart_lsn": Lsn(needed or end),
            "wal_status": "unreserved" if 0 <= cap < lag else "extended" if lag > usual else "reserved",
            "safe_wal_size": cap - lag if cap >= 0 else None,
        }
        rows.append(
            {
                **row,
                **dict.fromkeys(("temporary", "active", "two_phase"), False),
                **({} if needed is None else kept),
            }
        )
    return view("pg_replication_slots", rows)


def wal_files(contents: Contents) -> View:
    folder = f"{contents.process.cwd}/pg_wal/"
    files = contents.host.fs.listdir(folder) if contents.host.fs.find(folder) else []
    rows = [{"name": name, "size": node.size, "modification": moment(node.mtime)} for name, node in files]
    return View(("name", "size", "modification"), rows)


def access_rules(contents: Contents) -> View:
    """Those in the file, which the server may not have read yet."""
    path = contents.server.hba_file
    try:
        rules = hba.parse(contents.host.fs.text(path), path)
    except (OSError, InvalidSetting) as error:
        return view("pg_hba_file_rules", [{"error": str(error).partition("\n")[0]}])
    rows = []
    for line, kind, databases, users, clients, method in rules:
        place = (
            (clients or None, None)
            if isinstance(clients, str)
            else (str(clients.network_address), str(clients.netmask))
        )
        row = (line, kind, databases, users, *place, method, None, None)
        rows.append(dict(zip(view("pg_hba_file_rules", []).columns, row, strict=True)))
    return view("pg_hba_file_rules", rows)
