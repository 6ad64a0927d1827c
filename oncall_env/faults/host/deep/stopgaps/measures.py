"""Putting each kind of stopgap in place. None changes what users get, but for the proxy's canned reply."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY
from oncall_env.faults.host.deep.ops.common.staging import flag_values, write_flags
from oncall_env.faults.host.deep.stopgaps.wordings import Kind
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host import network
from oncall_env.host.firewall import parse_rule
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.service.flags import CONCURRENCY_LIMIT, DEFAULTS
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.provision.drop_ins import new_drop_in
from oncall_env.host.provision.innocent_twins import rules
from oncall_env.host.provision.operations import agent
from oncall_env.host.provision.operations.connections import called_backends
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.unit_files import read_unit


class Measure(NamedTuple):
    """The words for its description, and a test of whether a host still has it."""

    name: str
    value: object
    is_in_place: Callable[[Host], object]


def _restart_weekly(host: Host, draw: Draw) -> Measure:
    """On a weekday that has not come since."""
    name, weekday = host.site[draw.choice(called_backends(host))].name, (host.clock.now // DAY + 6) % 7
    command = f"systemctl restart {name}"
    path = "/etc/cron.d/" + draw.choice(["restart-{}", "{}-bounce", "tmp-{}", "{}-recycle"]).format(name)
    plant(host.fs, path, f"{draw.randrange(60)} 3 * * {weekday} root {command}\n")
    return Measure(name, "", partial(_has_job, command))


def _has_job(command: str, host: Host) -> bool:
    host.cron.next_due()  # which reads the crontabs again
    return any(job.command == command for job in host.cron.due)


def _lower_priority(host: Host, draw: Draw) -> Measure:
    job, nice = draw.choice(host.site.operations.jobs[3:]), draw.randrange(11, 20)
    text = f"[Service]\nNice={nice}\n"
    plant(host.fs, new_drop_in(host, draw, job.unit, text), text)
    host.systemd.daemon_reload()
    return Measure(
        job.name, nice, lambda now: (unit := read_unit(now.fs, job.unit)) and unit.get("Nice") == str(nice)
    )


def _pin_a_name(host: Host, draw: Draw) -> Measure:
    name = (
        f"{draw.choice(['metrics', 'mirror', 'backups', 'traces', 'relay'])}{draw.randrange(1, 9)}.internal"
    )
    address = f"{host.outside.network}.0.{draw.randrange(70, 200)}"
    host.fs.append(network.HOSTS, f"{address} {name}\n".encode())
    host.outside = host.outside._replace(machines=((name, address),))  # so that it is safe to unpin
    return Measure(name, address, lambda now: re.search(rf"(?m)^[^#\n]*{name}", now.fs.text(network.HOSTS)))


def _block_an_address(host: Host, draw: Draw) -> Measure:
    address = f"198.18.{draw.randrange(256)}.{draw.randrange(2, 255)}"
    rule = parse_rule("INPUT", ["-s", address, "-j", "DROP"])
    rules.insert(host, draw, rule)
    return Measure(address, "", lambda now: rule in now.firewall.rules)


def _give_memory(host: Host, draw: Draw) -> Measure:
    database, size = host.stored.database, draw.choice(["96MB", "128MB", "192MB"])
    key = (database.roles[1], "", "work_mem")
    alter(host, settings={**database.settings, key: size})
    return Measure(key[0], size, lambda now: key in now.stored.database.settings)


def _set_flag(host: Host, key: str, value: int) -> None:
    write_flags(host, flag_values(host) | {key: value})
    agent.adopt(host, host.site.operations.flags)


def _opt_out(host: Host, draw: Draw) -> Measure:
    tenant, values = draw.choice(host.site.workload.tenants), flag_values(host)
    names = [each.name for each in host.site.operations.features if not each.fails_with]
    if not (
        usual := [name for name in names if values[f"{DEFAULTS}.{name}"] and f"{tenant}.{name}" not in values]
    ):
        raise Unfit
    flag = draw.choice(usual)
    _set_flag(host, f"{tenant}.{flag}", False)
    return Measure(tenant, flag, lambda now: flag_values(now).get(f"{tenant}.{flag}") is False)


def _raise_the_cap(host: Host, draw: Draw) -> Measure:
    key = f"{DEFAULTS}.{CONCURRENCY_LIMIT}"
    if (usual := int(flag_values(host)[key])) < host.site.workload.peak_concurrency:
        raise Unfit  # a fault has lowered it
    _set_flag(host, key, raised := rounded_up(usual * draw.uniform(1.1, 1.4)))
    return Measure(str(usual), raised, lambda now: int(flag_values(now).get(key, 0)) > usual)


def _answer_exports(host: Host, draw: Draw) -> Measure:
    proxy, route = proxy_of(host.site), f"/api/{host.site.resource}/export"
    path = proxy.site_file(host)
    if route in (text := host.fs.text(path)):  # it has settings of its own there
        raise Unfit
    _, anchor, canned, _ = proxy.canned_reply(route).split("|")
    host.fs.write(path, re.sub(anchor, canned.replace("&", r"\g<0>"), text, count=1).encode())
    agent.adopt(host, path)
    host.systemd.reload(proxy.service.unit)
    line = rf"(?m)^(?=.*{route})[^#\n]*\breturn\b"
    return Measure(route, path, lambda now: re.search(line, now.fs.text(path)))


# Each raises Unfit before it changes anything.
MEASURES: dict[Kind, Callable[[Host, Draw], Measure]] = {
    Kind.RESTART: _restart_weekly,
    Kind.NICE: _lower_priority,
    Kind.PIN: _pin_a_name,
    Kind.BLOCK: _block_an_address,
    Kind.MEMORY: _give_memory,
    Kind.FLAG: _opt_out,
    Kind.LIMIT: _raise_the_cap,
    Kind.REPLY: _answer_exports,
}
