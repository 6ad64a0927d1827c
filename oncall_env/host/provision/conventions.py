"""What a host names in its own way, though most hosts follow a convention. Stale names are drawn alike."""

import posixpath
from dataclasses import replace

from oncall_env.common.names import SERVICES
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres, redis
from oncall_env.host.site import Role

REDIS_HOME = "/var/lib/redis"
USUAL_PORTS = {Role.DATABASE: (5432, 5433, 5434, 6432), Role.CACHE: (6379, 6380, 6381, 7379)}
# A name outlives its meaning, so none of these says whether it is in use.
_TAGS = words("old prod v1 main legacy v2 new live blue next primary green", "east west tmp final")
_SESSIONS = words("sessions logins sess state session-store websessions", "visits signins")


def tagged(name: str, draw: Draw, separator: str = "-") -> str:
    return draw.choice([name, *[f"{name}{separator}{draw.pick(_TAGS)}"] * 2])


def database_name(draw: Draw) -> str:
    """Of a database or a role."""
    return tagged(draw.pick(SERVICES), draw, "_")


def sessions_folder(draw: Draw) -> str:
    return tagged(draw.pick(_SESSIONS), draw)


def log_folder(name: str, draw: Draw) -> str:
    return f"/var/log/{tagged(name, draw)}"


def cache_folder(draw: Draw) -> str:
    return f"{REDIS_HOME}/{draw.pick(_TAGS)}"


def depart_from(host: Host, draw: Draw) -> None:
    """Before anything is installed."""
    site = host.site
    logs = {
        role: each._replace(log=f"{log_folder(each.name, draw)}/{posixpath.basename(each.log)}")
        for role, each in site.own.items()
    }
    login = site.credentials[Role.DATABASE]._replace(user=database_name(draw))
    host.site = replace(
        site,
        services={**site.services, **logs},
        credentials={**site.credentials, Role.DATABASE: login},
        database_name=database_name(draw),
        sessions_folder=sessions_folder(draw),
    )


def add_past_moves(host: Host, draw: Draw) -> None:
    """A server's log may begin on a port that it left for good before the boot."""
    for role, usual in USUAL_PORTS.items():
        service, time = host.site[role], host.booted - draw.randrange(DAY, 2 * DAY)
        if (node := host.fs.find(service.log)) and draw.random() < 0.6:
            ports = [draw.choice([each for each in usual if each != service.port]), service.port]
            starts = (
                _start(role, time + n * 5 * HOUR, draw.randrange(500, 9000), p) for n, p in enumerate(ports)
            )
            data = "".join(f"{line}\n" for lines in starts for line in lines).encode()
            host.fs.store(node._replace(chunks=(data, *node.chunks), size=node.size + len(data)))


def _start(role: Role, time: int, pid: int, port: int) -> list[str]:
    if role is Role.CACHE:
        said = (f"Running mode=standalone, port={port}.", "Ready to accept connections")
        return [redis.log_line(time, pid, "*", each) for each in said]
    said = (
        f'listening on IPv4 address "127.0.0.1", port {port}',
        "database system is ready to accept connections",
    )
    return [postgres.log_line(time, pid, "LOG", each) for each in said]
