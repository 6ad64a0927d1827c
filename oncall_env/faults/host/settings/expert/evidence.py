"""Where the expert finds the right value of a setting: in a peer, on the disk, or in a measurement."""

from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.settings.expert.subjects import (
    POSTGRES,
    POSTGRES_FOLDER,
    POSTGRES_LOG,
    REDIS,
    Subject,
    read_subject,
    unit_of,
)
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.service.phrases import figures_in

_ON_THE_DISKS = "find $(findmnt -nt ext4 -o TARGET -l) -xdev -maxdepth 2"
# For each key that holds a path: the command that shows the right one, and a pattern for it there
PATHS = {
    "data_directory": (f"{_ON_THE_DISKS} -name PG_VERSION", r"^(/\S+)/PG_VERSION"),
    "hba_file": (f"ls -d {POSTGRES_FOLDER}/*", r"^(/\S+/pg_hba\.conf)$"),
    "sessions.directory": ("grep -h find /etc/cron.d/*sessions", r"^\d.* find (/\S+)"),
    "dir": ("find $(getent passwd redis | cut -d: -f6) -type d", r"^(/\S+)"),
    "logfile": ("ls -d /var/log/redis/*.log", r"^(/\S+)"),
    "logging.file": ("cat /etc/logrotate.d/{name}", r"^(/var/log/\S+)"),
}


class Listener(NamedTuple):
    address: str
    port: str


def server_for(client: Subject, section: str) -> str:
    """The name of the service that a section of a config calls."""
    return {"database": POSTGRES, "cache": REDIS}.get(section) or client.sheet.values[f"{section}.name"]


def listener_of(name: str) -> Play[Listener]:
    """Ask where a running service listens."""
    sockets = yield from run(f'ss -ltnp | grep "pid=$(systemctl show -p MainPID --value {unit_of(name)}),"')
    return Listener(*find(r"^LISTEN\D+\d+ +\d+ +([\d.]+:\d+)", sockets).split(":"))


def path_for(subject: Subject, key: str) -> Play[str]:
    command, pattern = PATHS[key]
    return find(pattern, (yield from run(command.format(name=subject.name))))


def database_and_owner() -> Play[tuple[str, str]]:
    """Of the one database that PostgreSQL did not come with."""
    query = "select datname, pg_get_userbyid(datdba) from pg_database"
    rows = yield from run(f'cd /; sudo -u postgres psql -Atc "{query}"')
    database, _, owner = find(r"^(\S+\|(?!postgres$)\S+)$", rows).partition("|")
    return database, owner


def value_for(subject: Subject, key: str) -> Play[str]:
    """Of a key in a service's config that names a path, or something of a server's."""
    section, _, name = key.partition(".")
    if key in PATHS:
        return (yield from path_for(subject, key))
    if key == "server.host":  # where its callers look for it
        return LOOPBACK
    if section == "database" and name in ("name", "user"):
        return (yield from database_and_owner())[name == "user"]
    if name in ("host", "port", "url") and section != "server":
        address, port = yield from listener_of(server_for(subject, section))
        return {"host": address, "port": port, "url": f"http://{address}:{port}"}[name]
    if name == "token" or key == "cache.password":
        values = (yield from read_subject(subject.survey, server_for(subject, section))).sheet.values
        return values.get("requirepass") or values["auth.token"]
    raise Stumped(key)


def statistics(service: Subject) -> Play[dict[str, int]]:
    """What a service last measured of its load."""
    line = yield from run(f"grep stats {service.log} | tail -n 1")
    require("peak_in_flight" in (figures := figures_in(line)))
    return figures


def slowest_statement() -> Play[int]:
    """In milliseconds, as PostgreSQL last logged it."""
    return int(find(r"duration: (\d+)", (yield from run(f"grep duration: {POSTGRES_LOG} | tail -n 2")))) + 1
