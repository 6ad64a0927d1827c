"""What the load needs of a limit, by the logs."""

import math

from oncall_env.common.protocol import Play
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.settings.expert import evidence
from oncall_env.faults.host.settings.expert.subjects import POSTGRES_LOG, REDIS, Subject, read_subject
from oncall_env.faults.host.settings.pools import POOL, WAIT
from oncall_env.faults.reading import find, run
from oncall_env.host.programs.service.database import longest_wait
from oncall_env.host.provision.tuning import rounded_up

_ROOM = 1.5
_STEPS = {"temp_file_limit": KB, "statement_timeout": 1000, "server.max_body_kb": KB, "maxmemory": MB}


def with_room(need: float, step: int = 1) -> int:
    return step * rounded_up(need * _ROOM / step)


def value_for(key: str, need: int) -> int:
    """A pool is no larger than it has to be, since the server's connections are limited too."""
    return need if key == POOL else with_room(need, _STEPS.get(key, 1))


def least_pool(service: Subject, load: dict[str, int]) -> int:
    """With which no request waits for too long."""
    patience, peak = service.sheet.number(WAIT), load["peak_in_flight"]
    return next(n for n in range(1, peak + 1) if longest_wait(peak, n, load["db_hold_ms"]) * 1.1 <= patience)


def need_of(subject: Subject, key: str) -> Play[int]:
    """In the key's own unit, for one of `table.MEASURED`."""
    survey = subject.survey
    if key in ("statement_timeout", "database.query_timeout_ms"):
        return (yield from evidence.slowest_statement())
    if key == "temp_file_limit":
        size = find(r"size (\d+)", (yield from run(f"grep 'temporary file:' {POSTGRES_LOG} | tail -n 2")))
        return math.ceil(int(size) / KB)
    if key.startswith("upstream"):
        backend = yield from read_subject(survey, evidence.server_for(subject, key.partition(".")[0]))
        return (yield from evidence.statistics(backend))["slowest_ms"]
    service = (yield from read_subject(survey, survey.app)) if subject.name == REDIS else subject
    load = yield from evidence.statistics(service)
    if key == POOL:
        return least_pool(service, load)
    if key == WAIT:
        return longest_wait(load["peak_in_flight"], service.sheet.number(POOL), load["db_hold_ms"])
    return load["peak_in_flight"] + 2 * (key == "maxclients")
