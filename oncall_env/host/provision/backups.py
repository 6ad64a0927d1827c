"""The copies that people left beside the services' configs, each outdated in its own way."""

import re
from typing import Any

from oncall_env.common.rng import Draw, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.site import Role, Service

_SUFFIXES = words(".bak .old .orig .save .%Y%m%d .bak-%Y%m%d", ".prev .backup .%F")
_ADDRESS = re.compile(r"(?<=:)\d{4}$")


def install(host: Host, draw: Draw) -> None:
    for role, service in host.site.own.items():
        is_the_app = role is Role.APP
        count = is_the_app if host.site.plain else draw.choice([0, 1, 1, 2, 3] if is_the_app else [0, 0, 1])
        for _ in range(count):
            _add(host, service, draw)


def _add(host: Host, service: Service, draw: Draw) -> None:
    node, form = host.fs.stat(service.config), form_of(service)
    values = dict(read_values(form, node.data.decode()))
    retired = {each.secret: each.retired for each in host.site.credentials.values()}
    secrets = [key for key, value in values.items() if value in retired]
    addresses = [key for key, value in values.items() if key.endswith(".port") or _ADDRESS.search(str(value))]
    limits = [key for key, value in values.items() if type(value) is int and key not in addresses]
    stale = secrets
    if not host.site.plain:
        stale = [key for key in secrets if draw.random() < 0.5]
        stale += draw.sample(addresses, min(len(addresses), draw.choice([0, 1, 1, 1, 2]) or not stale))
        stale += draw.sample(limits, min(len(limits), draw.randint(1, 3)))
    values |= {key: retired.get(values[key]) or _earlier(values[key], key in limits, draw) for key in stale}
    made = node.mtime - draw.randrange(20 if host.site.plain else 1, 80) * DAY
    copy = File(form.dump(values), mode=node.mode, owner=node.owner, group=node.group, mtime=made)
    plant(host.fs, service.config + format_time(made, draw.pick(_SUFFIXES)), copy, mtime=made)


def _earlier(value: Any, is_a_limit: bool, draw: Draw) -> Any:
    if is_a_limit:
        return value // draw.choice([2, 4, 5]) or value + 1
    if isinstance(value, int):
        return value + draw.choice([-3, -2, 2, 11, 20])
    return _ADDRESS.sub(lambda port: str(_earlier(int(port[0]), False, draw)), value)
