"""What owners have said of a host's settings: terms that hold, and terms that they have taken back."""

from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.faults.host.settings.files import sheet_of
from oncall_env.faults.host.settings.terms import (
    ADDRESS_KEYS,
    FRAMES,
    LIFTED,
    PORT_KEYS,
    WORDINGS,
    Bound,
    Terms,
    Topic,
    topic_of,
)
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import Postgres
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.programs.service.config import SECTION_FOR
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.provision import statements
from oncall_env.host.provision.tuning import rounded_up, service_limits
from oncall_env.host.site import BACKENDS, Obligation, Role

_OF_SERVERS = {
    Role.DATABASE: "port listen_addresses max_connections superuser_reserved_connections statement_timeout "
    "temp_file_limit",
    Role.CACHE: "port bind maxclients maxmemory maxmemory-policy",
}
_POLICIES = ("noeviction", "allkeys-lru", "volatile-lru", "allkeys-lfu")


class Setting(NamedTuple):
    """One of which an owner may speak."""

    role: Role
    key: str | Limit

    @property
    def topic(self) -> Topic:
        topic = topic_of(self.key)
        assert topic
        return topic

    def value(self, host: Host) -> int | str | None:
        """As the program has it, or its files if it is not running. None for a limit that is off."""
        if isinstance(self.key, Limit):
            return proxy_of(host.site).limit(host, self.key)
        process, text = host.systemd.main_process(host.site[self.role].unit), None
        if process and isinstance(process.program, Postgres | Redis):
            text = process.program.setting(self.key)
        elif process and isinstance(process.program, ConfiguredProgram):
            text = str(process.program.config.values.get(self.key))
        else:
            with suppress(InvalidSetting, OSError, ValueError, RecursionError):
                text = sheet_of(host, self.role).meaning(self.key)
        return None if text in (None, "0", "-1") else int(text) if text.isdigit() else text

    def name(self, host: Host, draw: Draw) -> str:
        section, site = str(self.key).partition(".")[0], host.site
        called = [site[role].name for role in BACKENDS if SECTION_FOR[role] == section]
        return draw.pick(self.topic.names).format(site[self.role].name, *called)


def settings_of(host: Host) -> list[Setting]:
    return [
        *(Setting(role, key) for role, keys in _OF_SERVERS.items() for key in keys.split()),
        *(Setting(role, key) for role in host.site.own for key in service_limits(host, role)),
        *(Setting(role, "server.port") for role in BACKENDS if role in host.site.own),
        *(Setting(Role.PROXY, limit) for limit in proxy_of(host.site).limits),
    ]


class Word(NamedTuple):
    """An owner's, on one setting."""

    setting: Setting
    terms: Terms
    holds: bool = True

    def obligation(self, host: Host, *, may_stay: bool = False) -> Obligation:
        """With `may_stay`, it binds only whoever changes the setting."""
        setting, terms, was = self.setting, self.terms, self.setting.value(host)

        def is_met(now: Host) -> bool:
            value = setting.value(now)
            return terms.allow(value, setting.topic) or (may_stay and value == was)

        key = setting.key.name.lower() if isinstance(setting.key, Limit) else setting.key
        return Obligation(f"{key} of {host.site[setting.role].name} is not as its owner last said", is_met)


def idle_words(
    host: Host, draw: Draw, free: Container[Setting] = (), skip: Container[Setting] = ()
) -> list[Word]:
    """Those that ask for nothing: the setting is as they say, or they were taken back, as on a `free` one."""
    words = []
    for setting in draw.sample(settings_of(host), draw.randint(3, 6)):
        if setting not in skip and (value := setting.value(host)):
            holds, bound = setting not in free and draw.random() < 0.6, Bound.EXACTLY
            if isinstance(value, int) and setting.key not in PORT_KEYS:
                bound = draw.choice(list(Bound))
            words.append(
                Word(setting, Terms(bound, value if holds else another(setting, value, draw)), holds)
            )
    return words


def another(setting: Setting, value: int | str, draw: Draw, factor: float = 0) -> int | str:
    """A value that somebody might have had in mind."""
    if setting.key in ADDRESS_KEYS:
        return f"127.0.{draw.randrange(10, 20)}.{draw.randrange(1, 9)}"
    if isinstance(value, str):
        return draw.choice([each for each in _POLICIES if each != value])
    if setting.key in PORT_KEYS:
        return value + draw.choice([1, 2, 10, 100])
    return rounded_up(value * (factor or draw.choice([0.4, 0.6, 1.5, 2, 3])))


def leave(host: Host, draw: Draw, word: Word) -> str:
    """File it, maybe after one that it overrules. Returns what it calls the setting."""
    (setting, terms, holds), author = word, draw.choice(host.site.teams)
    name, time = setting.name(host, draw), host.clock.now - draw.randrange(MINUTE, 12 * HOUR)

    def claim(bound: Bound, value: int | str) -> str:
        factor = {Bound.AT_MOST: 2, Bound.AT_LEAST: 0.6}.get(bound, 0)
        values = (value, another(setting, value, draw, factor))
        said = draw.pick(WORDINGS[bound]).format(*(setting.topic.said(each, draw) for each in values))
        return f"{name} is {said}"

    def affirmed(text: str) -> str:
        return draw.pick(FRAMES).format(text)

    def lifted() -> str:
        return affirmed(f"{name} is {draw.pick(LIFTED)}")

    earlier = []
    if draw.random() < 0.3:
        ticket = statements.file_ticket(host, draw, time, is_open=holds)
        last = f"only while {ticket} is open, {claim(*terms)}."
    elif holds:
        last = affirmed(claim(*terms))
        earlier = draw.choice(
            [[], [lifted()], [affirmed(claim(terms.bound, another(setting, terms.value, draw)))]]
        )
    else:
        earlier, last = [affirmed(claim(*terms))], lifted()
    dated = [*((time - draw.randrange(HOUR, 3 * DAY), text) for text in earlier), (time, last)]
    for when, text in dated:
        statements.file_away(host, draw, statements.Statement(when, author, text))
    return name


def leave_idle_words(host: Host, draw: Draw) -> None:
    """On a host whose incident is not about these settings, so that having such words tells nothing."""
    for word in idle_words(host, draw):
        leave(host, draw, word)
