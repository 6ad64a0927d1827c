"""Which limit a service's error points to, and what the load needs of it."""

import math
import re
from collections.abc import Callable
from contextlib import suppress

from oncall_env.common.protocol import Play
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.common.errors import find_error
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.settings import symptoms
from oncall_env.faults.host.settings.expert import evidence
from oncall_env.faults.host.settings.expert.needs import least_pool, need_of, value_for, with_room
from oncall_env.faults.host.settings.expert.owners import heed
from oncall_env.faults.host.settings.expert.subjects import (
    POSTGRES,
    REDIS,
    Subject,
    clients_of,
    read_subject,
)
from oncall_env.faults.host.settings.pools import RESERVE
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.programs.service.database import longest_wait
from oncall_env.host.programs.service.demand import LONGEST_QUEUE
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.runtime import error_pattern
from oncall_env.host.workload import SECONDS_BETWEEN_PEAKS

_USUAL_RESERVE = 10  # connections, at most
_REDIS_OVERHEAD = 2 * MB


def _raise(subject: Subject, key: str, need: int = 0) -> Play[Plan]:
    """To a little over the need, which is measured unless it is given."""
    need = need or (yield from need_of(subject, key))
    return (yield from heed(subject, key, subject.raise_to(key, need, value_for(key, need))))


def _body(service: Subject, section: str, error: str) -> Play[Plan]:
    size = int(find_error(Error.BODY_TOO_LARGE, error)["size"])
    return (yield from _raise(service, "server.max_body_kb", math.ceil(size / KB)))


def _in_flight(service: Subject, section: str, error: str) -> Play[Plan]:
    return _raise(service, "server.max_in_flight")


def _timeout(service: Subject, section: str, error: str) -> Play[Plan]:
    return _raise(service, "database.query_timeout_ms" if section == "database" else f"{section}.timeout_ms")


def _pool(service: Subject, section: str, error: str) -> Play[Plan]:
    load, pool = (yield from evidence.statistics(service)), service.sheet.number("database.pool")
    peak = load["peak_in_flight"]
    if (peak - 1) // pool > LONGEST_QUEUE:
        # No larger than it has to be, since the server's connections are limited too.
        least = least_pool(service, load)
        plan = service.set("database.pool", str(least))
        vast = {"a vast pool": service.set("database.pool", str(peak * 10)).repair}
        return (
            yield from heed(
                service, "database.pool", plan._replace(wrong_repairs={**plan.wrong_repairs, **vast})
            )
        )
    with suppress(Stumped):  # requests hold the database for longer when they miss in the cache
        return (yield from _cache_size(service))
    return (yield from _raise(service, "database.pool_wait_ms", longest_wait(peak, pool, load["db_hold_ms"])))


def _cache_size(service: Subject) -> Play[Plan]:
    server = yield from read_subject(service.survey, REDIS)
    memory = yield from run(f"{server.redis_cli} info memory | grep -E 'used_memory(_peak)?:|maxmemory'")
    held = int(find(r"^used_memory_peak:(\d+)", memory)) - _REDIS_OVERHEAD
    plan = server.raise_to("maxmemory", held, with_room(held + _REDIS_OVERHEAD, MB))
    return (yield from heed(server, "maxmemory", plan))


def _full_cache(service: Subject, section: str, error: str) -> Play[Plan]:
    with suppress(Stumped):
        return (yield from _cache_size(service))
    server = yield from read_subject(service.survey, REDIS)
    plan = server.set("maxmemory-policy", "allkeys-lru", "volatile-lru")
    wrong = {**plan.wrong_repairs, "no bound": server.set("maxmemory", "0").repair}
    return (yield from heed(server, "maxmemory-policy", plan._replace(wrong_repairs=wrong)))


def _slots(service: Subject, section: str, error: str) -> Play[Plan]:
    server = yield from read_subject(service.survey, POSTGRES)
    if (reserved := server.sheet.number(RESERVE)) > _USUAL_RESERVE:
        return (yield from heed(server, RESERVE, server.set(RESERVE, "2")))
    load, clients = (
        (yield from evidence.statistics(service)),
        (yield from clients_of(service.survey, POSTGRES)),
    )
    peak, pools = load["peak_in_flight"], [each.sheet.number("database.pool") for each in clients]
    for client, pool in zip(clients, pools, strict=True):
        if pool >= peak:
            room = server.sheet.number("max_connections") - reserved - (sum(pools) - pool)
            least = least_pool(service, load) if client.name == service.name else 1
            plan = client.set("database.pool", str((least + room) // 2), str(room))
            return (yield from heed(client, "database.pool", plan))
    return (yield from _raise(server, "max_connections", sum(pools) + reserved))


def _statement_timeout(service: Subject, section: str, error: str) -> Play[Plan]:
    server = yield from read_subject(service.survey, POSTGRES)
    with suppress(Stumped):
        return (yield from _raise(server, "statement_timeout"))
    # It has grown since it last ran to its end. Its client says how long it is meant to take at most.
    patience = service.sheet.number("database.query_timeout_ms")
    return (
        yield from heed(server, "statement_timeout", server.raise_to("statement_timeout", patience, patience))
    )


def _sort(service: Subject, section: str, error: str) -> Play[Plan]:
    return (yield from _raise((yield from read_subject(service.survey, POSTGRES)), "temp_file_limit"))


def _read_only(service: Subject, section: str, error: str) -> Play[Plan]:
    server = yield from read_subject(service.survey, POSTGRES)
    require(server.sheet.meaning("default_transaction_read_only") == "on")
    find("^(f)$", (yield from run("cd /; sudo -u postgres psql -Atc 'select pg_is_in_recovery()'")))
    return server.set("default_transaction_read_only", "off", "false")


def _idle(service: Subject, section: str, error: str) -> Play[Plan]:
    """Connections rest from one minute's peak to the next."""
    require(service.survey.serving and section in ("database", "cache"))
    server = yield from read_subject(service.survey, evidence.server_for(service, section))
    key, unit, text = ("timeout", 1, "120") if section == "cache" else ("idle_session_timeout", 1000, "2min")
    require(0 < server.sheet.number(key) < SECONDS_BETWEEN_PEAKS * unit)
    return server.set(key, text, "0")


def _clients(service: Subject, section: str, error: str) -> Play[Plan]:
    return (yield from _raise((yield from read_subject(service.survey, REDIS)), "maxclients"))


_BY_SYMPTOM: tuple[tuple[str | Error, Callable[[Subject, str, str], Play[Plan]]], ...] = (
    (Error.BODY_TOO_LARGE, _body),
    (Error.OVERLOADED, _in_flight),
    (Error.POOL_TIMEOUT, _pool),
    (Error.READ_TIMEOUT, _timeout),
    (symptoms.NO_SLOTS, _slots),
    (symptoms.STATEMENT_TIMEOUT, _statement_timeout),
    (symptoms.NO_ROOM_TO_SORT, _sort),
    (symptoms.READ_ONLY, _read_only),
    (symptoms.IDLE_TIMEOUT, _idle),
    (Error.RESET, _idle),
    (symptoms.TOO_MANY_CLIENTS, _clients),
    (symptoms.OUT_OF_MEMORY, _full_cache),
)


def which_limit(service: Subject, section: str, error: str) -> Play[Plan]:
    """`section` is that of the dependency that the error names, if it names one."""
    for symptom, follow in _BY_SYMPTOM:
        if re.search(error_pattern(symptom) if isinstance(symptom, Error) else symptom, error):
            return (yield from follow(service, section, error))
    raise Stumped(error)
