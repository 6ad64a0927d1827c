"""A guest's PostgreSQL cluster. The simulator's files for one only look like it, so they are not copied."""

import posixpath
from collections.abc import Iterable
from shlex import quote

from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres
from oncall_env.host.site import Role, Site
from oncall_env.twin.guest.machine import Guest

ROWS = 2000


def psql(site: Site, sql: str) -> str:
    """A command that prints the bare rows of a query, as the superuser in the application's database."""
    options = f"-XAtq -h /run/postgresql -p {site[Role.DATABASE].port} -d {site.database}"
    limits = "PGCONNECT_TIMEOUT=2 PGOPTIONS=--statement-timeout=0"
    client = f"{postgres.EXECUTABLE.removesuffix('postgres')}psql"
    return f"timeout 20 setpriv --reuid postgres env {limits} {client} {options} -c {quote(sql)}"


def creation(site: Site) -> str:
    """A script that gives the image's empty cluster the application's role, table and rows."""
    name, table, login = site.database, site.resource, site.credentials[Role.DATABASE]
    server = f"runuser -u postgres -- {postgres.EXECUTABLE} --single -F -c exit_on_error=on"
    server += f" -c shared_buffers=8MB -D {posixpath.dirname(site[Role.DATABASE].config)}"
    columns = "id bigserial primary key, body text not null, created_at timestamptz not null default now()"
    return f"""cd /
# The volume was made without the blocks of zeros in these.
for segment in {site.data_directory}/pg_wal/0*; do fallocate -l 1M $segment; done
{server} postgres > /dev/null <<'SQL'
create role "{login.user}" login password '{login.secret}'
alter database app rename to "{name}"
alter database "{name}" owner to "{login.user}"
SQL
{server} {name} > /dev/null <<'SQL'
set role "{login.user}"
create table "{table}" ({columns})
insert into "{table}" (body) select '{{}}' from generate_series(1, {ROWS})
SQL"""


def live_slots(site: Site, names: Iterable[str]) -> str:
    """A script that makes them. No replica runs beside a guest, so they reserve no WAL."""
    return "\n".join(psql(site, f"select pg_create_physical_replication_slot('{name}')") for name in names)


def changes(old: Host, new: Host) -> str:
    """A script that makes the slots, owners and modes that have changed in the simulated cluster."""
    site, slots = new.site, f"{new.site.data_directory}/{postgres.SLOTS}"
    earlier, now = (dict(host.fs.walk(site.data_directory)) for host in (old, new))
    lines = [
        psql(site, f"select pg_create_physical_replication_slot('{name}', true)")
        for name in now[slots].entries.keys() - earlier[slots].entries.keys()
    ]
    retagged = {path for path in earlier.keys() & now.keys() if _access(earlier[path]) != _access(now[path])}
    for path in sorted(retagged):
        node = now[path]
        is_whole = node.kind is FileType.DIRECTORY and {f"{path}/{name}" for name in node.entries} <= retagged
        chown = f"chown {'-R ' * is_whole}{node.owner}:{node.group} {quote(path)}"
        lines.append(f"if [ -e {quote(path)} ]; then {chown}; chmod {node.mode:o} {quote(path)}; fi")
    return "\n".join(lines)


def _access(node: Inode) -> tuple[int, str, str]:
    return node.mode, node.owner, node.group


def files(guest: Guest, site: Site) -> set[str]:
    """Those that hold tables and the state of transactions."""
    folders = f"{quote(site.data_directory)}/{{base,global,pg_xact}}"
    return set(guest.run(f"find {folders} -type f -name '[0-9]*' -size +0").splitlines())


def write_until_it_fails(guest: Guest, site: Site) -> None:
    """Hours of users' writes at once, in more segments than a volume holds.

    On a full disk the server either stops or crashes again and again, as it happens. It is made to stop.
    """
    write = "perform pg_logical_emit_message(false, 'load', ''); perform pg_switch_wal(); checkpoint;"
    settings = quote(f"{site.data_directory}/postgresql.auto.conf")
    guest.run(
        f"size=$(stat -c %s {settings}); echo 'restart_after_crash = off' >> {settings}\n"
        f"{psql(site, 'select pg_reload_conf()')}\n"
        f"{psql(site, f'do $$ begin for n in 1..500 loop {write} end loop; end $$')}\n"
        f"truncate -s $size {settings}"
    )
