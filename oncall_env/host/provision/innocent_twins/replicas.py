"""Replication slots whose replicas keep up."""

from oncall_env.common.names import MACHINES, joined
from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY
from oncall_env.host.layout import Directory, File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import Postgres, wal
from oncall_env.host.provision import statements
from oncall_env.host.provision.adhoc import draw_inode
from oncall_env.host.site import Role

_REPLICAS = joined(MACHINES, "_replica _standby _reporting _dr")


def create_slot(host: Host, draw: Draw, state: str, *, is_live: bool) -> str:
    """Write its files, and return its drawn name. The server reads them when it starts."""
    folder = f"{host.site.data_directory}/{wal.SLOTS}"
    while host.fs.find(f"{folder}/{(name := draw.pick(_REPLICAS))}"):
        pass
    with host.fs.numbered_from(draw_inode(draw)):
        files = Directory({"state": File(state, 200, 0o600)}, 0o700, "postgres")
        plant(host.fs, f"{folder}/{name}", files, mtime=host.booted - draw.randrange(60 * DAY))
        if not host.site.plain:
            statements.declare(host, draw, name, statements.Kind.REPLICA, keep=is_live)
    return name


def add_live_slot(host: Host, draw: Draw) -> None:
    name = create_slot(host, draw, wal.LIVE_SLOT_STATE, is_live=True)
    process = host.processes[host.systemd.state(host.site[Role.DATABASE].unit).pid]
    server = process.program
    assert isinstance(server, Postgres)
    server.become(host, process, slots=dict(sorted({**server.slots, name: wal.KEEPS_UP}.items())))
