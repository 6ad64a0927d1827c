"""The wrong values that a row names as `<kind>`, drawn to suit a host."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from oncall_env.common.names import MACHINES
from oncall_env.common.rng import Draw
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.common.staging import spare_port
from oncall_env.faults.host.settings.sheets import Sheet
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import database, demand
from oncall_env.host.provision import conventions, names
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.site import Role

_LEAST = {"max_connections": 11, "maxclients": 11}  # so that an operator still gets in
_STEPS = {"maxmemory": MB, "temp_file_limit": KB}


class Unfit(Exception):
    """The row cannot break this host."""


class Target(NamedTuple):
    """The setting that is to be wrong."""

    host: Host
    draw: Draw
    role: Role
    sheet: Sheet
    key: str

    @property
    def value(self) -> str:
        """As it is written. Raises Unfit if it is not."""
        if self.key not in self.sheet.values:
            raise Unfit
        return self.sheet.values[self.key]


def share_of_the_need(draw: Draw) -> float:
    """Mostly a little short, or short by a wrong unit's worth, so that no one factor mends most."""
    low, high = draw.choices([(0.55, 0.9), (0.15, 0.5), (0.02, 0.09)], [5, 2, 3])[0]
    return draw.uniform(low, high)


def _low(target: Target) -> str:
    """Only where the host has such a limit, or removing it would be a repair."""
    host, draw, _, sheet, key = target
    if key not in sheet.values:
        raise Unfit
    workload, need = host.site.workload, demand.of_host(host)[re.sub(r"\d", "", key)]
    least, step = _LEAST.get(key, 1), _STEPS.get(key, 1)
    if key == "database.pool":
        need //= 1 + sheet.number("database.pool_wait_ms") // workload.query_milliseconds
    elif key == "database.pool_wait_ms":
        pool = sheet.number("database.pool")
        need = database.longest_wait(workload.peak_concurrency, pool, workload.query_milliseconds)
    elif key == "max_connections":
        least += sheet.number("superuser_reserved_connections")
    return sheet.spelled(key, step * rounded_up(max(least, need * share_of_the_need(draw) / step)))


def _high(target: Target) -> str:
    host, draw, _, sheet, key = target
    if key == "shared_buffers":
        return f"{rounded_up(host.hardware.memory / 2**30 * draw.uniform(1.1, 8))}GB"
    if key == "superuser_reserved_connections":
        return str(max(11, round(sheet.number("max_connections") * draw.uniform(0.4, 0.8))))
    return str(rounded_up(host.site.workload.peak_concurrency * draw.uniform(1, 3)))


def _port(target: Target) -> str:
    role = {"database": Role.DATABASE, "cache": Role.CACHE}.get(target.key.partition(".")[0], target.role)
    free = [port for port in conventions.USUAL_PORTS.get(role, ()) if port not in target.host.processes.ports]
    return str(target.draw.choice(free) if free else spare_port(target.host, target.draw))


def old_address(host: Host, draw: Draw) -> str:
    """Of a machine that is gone, or one that this machine had."""
    network = host.hardware.address.rsplit(".", 2)[0]
    return f"{network}.{draw.randrange(20, 40)}.{draw.randrange(10, 250)}"


def _machine(target: Target) -> str:
    host, draw = target.host, target.draw
    name = f"{draw.pick(MACHINES)}.{host.outside.company}.lan"  # as the name of a local server is
    return draw.choice([name, old_address(host, draw)])


def _url(target: Target) -> str:
    start, _, port = target.value.rpartition(":")
    return target.draw.choice([f"{start}:{_port(target)}", f"http://{_machine(target)}:{port}"])


def _path(target: Target) -> str:
    """One that another host might have, and this one has not."""
    host, draw, role, _, key = target
    name = posixpath.basename(target.value)
    folder = conventions.log_folder("redis" if role is Role.CACHE else host.site[role].name, draw)
    path = {
        "data_directory": f"{draw.pick(names.DATA_MOUNTS)}/{name}",
        "hba_file": f"/etc/postgresql/{draw.choice([11, 12, 13, 14, 16])}/main/{name}",
        "sessions.directory": f"{host.site.data_mount}/{conventions.sessions_folder(draw)}",
        "dir": conventions.cache_folder(draw),
    }.get(key, f"{folder}/{name}")
    return _path(target) if host.fs.find(path) else path


def _in_a_folder(target: Target) -> str:
    return f"{target.draw.choice(['.', target.sheet.values['dir']])}/{target.sheet.meaning(target.key)}"


_KINDS: dict[str, Callable[[Target], str]] = {
    "<low>": _low,
    "<high>": _high,
    "<port>": _port,
    "<machine>": _machine,
    "<address>": lambda target: old_address(target.host, target.draw),
    "<loopback>": lambda target: f"127.0.{target.draw.randrange(1, 10)}.{target.draw.randrange(1, 9)}",
    "<master>": lambda target: f"{old_address(target.host, target.draw)} 6379",
    "<url>": _url,
    "<name>": lambda target: conventions.database_name(target.draw),
    "<path>": _path,
    "<in a folder>": _in_a_folder,
    "<retired>": lambda target: target.host.site.credentials[target.role].retired,
}


def wrong_value(target: Target, choices: str) -> str:
    """One of a row's. Raises Unfit."""
    choice = target.draw.choice(choices.split("|"))
    return _KINDS[choice](target) if choice in _KINDS else choice
