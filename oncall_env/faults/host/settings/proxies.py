"""Making one of the proxy's limits wrong."""

import re

from oncall_env.common.rng import Draw
from oncall_env.faults.host.settings import growth, slips
from oncall_env.faults.host.settings.table import Row, Way
from oncall_env.faults.host.settings.wrong_values import Unfit, share_of_the_need
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit, LimitKey
from oncall_env.host.provision.releases import restart
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.site import Role

_STEPS = {Limit.BODY_SIZE: 2**10, Limit.READ_TIMEOUT: 100}
_LEAST_CONNECTIONS = 10  # so that the usual load is served, and only the peak is not
# What people write for a unit, which neither proxy takes
WRONG_UNITS = {"mb": "m", "MB": "m", "kb": "k", "KB": "k", "sec": "s", "msec": "ms", "min": "m", "O": "0"}


def spoil(host: Host, row: Row, draw: Draw) -> str:
    """Returns a regular expression for the line that is wrong, unless it is gone. Raises Unfit."""
    proxy, limit = proxy_of(host.site), Limit[row.value.upper()]
    if proxy.name != row.program:
        raise Unfit
    key, healthy = proxy.limits[limit], proxy.limit(host, limit)
    pattern = rf"{key.before}\d"
    if row.way is Way.OUTGROWN:
        if not healthy:
            raise Unfit
        growth.outgrow(host, draw, Role.PROXY, limit, healthy)
        return pattern
    if row.way is Way.TOO_LOW:
        proxy.set_limit(host, limit, too_low(host, limit, draw))
    else:
        path = next((p for p in reversed(proxy.loaded_files(host)) if key.mentions(host.fs.text(p))), None)
        if path is None:
            raise Unfit
        found = key.mentions(text := host.fs.text(path))[-1]
        start, end = found.start(), text.index("\n", found.end()) + 1
        line = _spoiled(text[start:end], found["value"], key, row.way, draw)
        host.fs.write(path, (text[:start] + line + text[end:]).encode())
        pattern = r"\s+".join(map(re.escape, line.split()))
    restart(host, Role.PROXY)
    return pattern


def too_low(host: Host, limit: Limit, draw: Draw) -> int:
    step = _STEPS.get(limit, 1)
    return step * rounded_up(
        max(_LEAST_CONNECTIONS, limit.needed(host.site) * share_of_the_need(draw) / step)
    )


def _spoiled(line: str, value: str, key: LimitKey, way: Way, draw: Draw) -> str:
    if way is Way.MISTYPED:
        word = key.name.split()[-1]
        return line.replace(word, slips.typos_in(word, draw)[0], 1)
    if way is Way.MISSING:
        return ""
    is_size = "k" in key.units
    endings = [
        (written, meant)
        for written, meant in WRONG_UNITS.items()
        if re.fullmatch(rf"\d+{meant}", value) and (meant == "0" or written.lower().endswith("b") == is_size)
    ]
    if not endings:
        raise Unfit
    written, meant = draw.choice(endings)
    start, _, end = line.rpartition(value)
    return start + value.removesuffix(meant) + written + end
