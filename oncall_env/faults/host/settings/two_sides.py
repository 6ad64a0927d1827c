"""Ruling out the obvious repair of a row, by its owner's word."""

from dataclasses import replace
from urllib.parse import urlsplit

from oncall_env.common.rng import Draw
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.settings.files import sheet_of
from oncall_env.faults.host.settings.owners import Setting, Word, settings_of
from oncall_env.faults.host.settings.pools import POOL, RESERVE, SLOTS, WAIT, Pools
from oncall_env.faults.host.settings.spoiling import Spoiled
from oncall_env.faults.host.settings.table import Row, Way
from oncall_env.faults.host.settings.terms import ADDRESS_KEYS, PORT_KEYS, Bound, Terms
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.redis.limits import evicts
from oncall_env.host.programs.service import cache, demand
from oncall_env.host.programs.service.config import SECTION_FOR
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.site import Role

_POLICY, _MEMORY = "maxmemory-policy", "maxmemory"
_TIED = (POOL, WAIT, SLOTS, RESERVE, _MEMORY, _POLICY)  # one of them can make up for another
_SERVER_OF = {section: role for role, section in SECTION_FOR.items()}
_LONGEST_WAIT = 8  # in queries. It leaves room below what the grader takes for too high a limit.
_TIMES_THE_NEED = {Bound.EXACTLY: (1.2, 3), Bound.AT_MOST: (1.12, 1.6), Bound.AT_LEAST: (2.3, 3)}
_STEPS = {"B": MB, "kB": KB}


def word_against(host: Host, row: Row, spoiled: Spoiled, draw: Draw) -> Word | None:
    """None where the row has but one side on this host."""
    role, _, key = spoiled
    if row.task == "mismatched_setting":
        return _on_the_place(host, role, str(key))
    setting = Setting(role, key)
    if row.task != "unfit_limit" or row.way is Way.MISTYPED or setting not in settings_of(host):
        return None
    if key in _TIED and row.way is not Way.MISSING and _has_a_way_round(host, setting):
        bound = Bound.AT_LEAST if row.way is Way.TOO_HIGH else Bound.AT_MOST
        bounds = [Bound.EXACTLY, *[bound] * 2 * (key != _POLICY)]
        return Word(setting, Terms(draw.choice(bounds), setting.value(host) or 0))
    return None if key in (POOL, WAIT, RESERVE, _POLICY) else _on_the_amount(host, setting, draw)


def _on_the_place(host: Host, role: Role, key: str) -> Word | None:
    """A server was to move, and only it or one of its clients has."""
    section, _, name = key.partition(".")
    if key in (*PORT_KEYS, *ADDRESS_KEYS):
        setting = Setting(role, key)
        return Word(setting, Terms(Bound.EXACTLY, setting.value(host) or 0))
    if name not in ("port", "url"):
        return None
    server, text = _SERVER_OF[section], sheet_of(host, role).values[key]
    port = int(text) if name == "port" else urlsplit(text).port or 0
    setting = Setting(server, "server.port" if server in host.site.own else "port")
    return None if port == setting.value(host) else Word(setting, Terms(Bound.EXACTLY, port))


def _has_a_way_round(host: Host, setting: Setting) -> bool:
    workload, server = host.site.workload, host.systemd.main_process(host.site[Role.CACHE].unit)
    if not (server and isinstance(server.program, Redis)):
        return False

    def number(role: Role, key: str) -> int:
        return int(Setting(role, key).value(host) or 0) if role in host.site.services else 0

    if setting.key == _POLICY:
        return True
    if setting.key == _MEMORY and not evicts(server.program):
        return number(Role.CACHE, _MEMORY) > workload.cache_bytes * 0.55  # the hot keys would fit
    changes = Pools(
        workload.peak_concurrency,
        round(workload.query_milliseconds * cache.slowdown(host)),
        number(Role.APP, POOL),
        number(Role.APP, WAIT),
        number(Role.CONSUMER, POOL),
        number(Role.DATABASE, SLOTS),
        number(Role.DATABASE, RESERVE),
    ).way_round(str(setting.key))
    return bool(changes) and changes.get(WAIT, 0) <= workload.query_milliseconds * _LONGEST_WAIT * 1.3


def _on_the_amount(host: Host, setting: Setting, draw: Draw) -> Word:
    """No one multiple of the need suits most such terms."""
    key, bound, step = setting.key, draw.choice([*Bound, Bound.EXACTLY]), _STEPS.get(setting.topic.unit, 1)
    if isinstance(key, Limit):
        need = key.needed(host.site)
    else:
        need = demand.of_host(host)[key.replace("2", "").replace("3", "")]
    reserve = int(Setting(Role.DATABASE, RESERVE).value(host) or 0) * (key == SLOTS)
    amount = step * rounded_up((need * draw.uniform(*_TIMES_THE_NEED[bound]) + reserve) / step)
    return Word(setting, Terms(bound, amount))


def in_play(host: Host, spoiled: Spoiled) -> list[Setting]:
    """The settings that some sound repair changes, of which no other word may stand in the way."""
    key = spoiled.key
    is_a_place = str(key).endswith(("port", "host", "url", *ADDRESS_KEYS))
    keys = (*PORT_KEYS, *ADDRESS_KEYS) if is_a_place else _TIED if key in _TIED else (key,)
    return [each for each in settings_of(host) if each.key in keys]


def parties(host: Host, word: Word) -> list[Role]:
    """The programs whose settings the repair may have to change."""
    server = word.setting.role
    if word.setting.key in _TIED:
        return [server, Role.DATABASE, *(r for r in host.site.own if Role.DATABASE in host.site.needs[r])]
    is_a_place = word.setting.key in (*PORT_KEYS, *ADDRESS_KEYS)
    return [server, *(role for role in host.site.own if is_a_place and server in host.site.needs[role])]


def bind(host: Host, word: Word) -> None:
    """A server has to end up where it is meant to be, whoever moves. A limit may be left alone."""
    site, (role, key) = host.site, word.setting
    duty = word.obligation(host, may_stay=key not in PORT_KEYS)
    moved = {role: site[role]._replace(port=int(word.terms.value))} if key in PORT_KEYS else {}
    host.site = replace(site, services={**site.services, **moved}, obligations=(*site.obligations, duty))
