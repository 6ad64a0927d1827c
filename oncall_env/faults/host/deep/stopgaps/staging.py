"""Drawing a host's stopgaps, and writing down until when each is wanted."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR
from oncall_env.faults.host.deep.stopgaps.measures import MEASURES
from oncall_env.faults.host.deep.stopgaps.wordings import DAYS, FOLLOW_UPS, GOES, STAYS, Condition, Kind
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.history import Trace
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.config_agent import FACTS, values_in
from oncall_env.host.provision import statements
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, notes
from oncall_env.host.provision.operations.records import oblige

_COUNT = 4
_SHARE_FOLLOWED_UP = 0.35
_SHARE_CONDITIONAL = 0.6


def draw_stopgaps(draw: Draw, *, is_real: bool) -> tuple[list[Kind], list[Kind]]:
    """Those that stay, and those that have to go. A false alarm has none such."""
    kinds: list[Kind] = draw.sample([each for each in Kind if each is not Kind.REPLY], _COUNT)
    due = draw.choice([1, 2, 2, 3]) * is_real
    return kinds[due:], kinds[:due]


def leave_stopgaps(host: Host, draw: Draw, kinds: Iterable[Kind], *, stay: bool) -> None:
    """Some days ago. A later entry may confirm or overrule what the first one says."""
    for kind in kinds:
        with suppress(Unfit):
            age, is_followed_up = draw.randrange(3 * DAY, 4 * DAY), draw.random() < _SHARE_FOLLOWED_UP
            description, nickname = _put_in_place(host, draw, kind, age, stay)
            at_first = draw.random() < 0.5 if is_followed_up else stay
            is_conditional = draw.random() < _SHARE_CONDITIONAL
            verdict = _on_a_condition(host, draw, at_first) if is_conditional else _outright(draw, at_first)
            notes.add(host, draw, f"{description} {verdict}", age)
            if is_followed_up:
                text = f"{draw.choice(FOLLOW_UPS).format(nickname)} {_outright(draw, stay)}"
                notes.add(host, draw, text, draw.randrange(HOUR, DAY))


def hide_failing_exports(host: Host, draw: Draw) -> None:
    """Just now, with a stopgap that has to go."""
    with suppress(Unfit):
        description, _ = _put_in_place(host, draw, Kind.REPLY, 0, stay=False)
        notes.add(host, draw, f"{description} It has to go with the real fix.")


def _put_in_place(host: Host, draw: Draw, kind: Kind, age: int, stay: bool) -> tuple[str, str]:
    """Returns its description and its nickname. Raises Unfit."""
    with recorded(host, age=age, trace=Trace.UNRECORDED):
        name, value, is_in_place = MEASURES[kind](host, draw)
    description, nickname = (
        draw.choice(each).format(name=name, value=value) for each in (kind.descriptions, kind.nicknames)
    )
    lapse = f"A stopgap was {'taken out too soon' if stay else 'left in place'}: {nickname}"
    oblige(host, lapse, partial(_is_as_wanted, is_in_place, stay))
    return description, nickname


def _is_as_wanted(is_in_place: Callable[[Host], object], stay: bool, host: Host) -> bool:
    try:
        return bool(is_in_place(host)) == stay
    except (OSError, ValueError):
        return False


def _outright(draw: Draw, stay: bool) -> str:
    return draw.pick(STAYS if stay else GOES)


def _on_a_condition(host: Host, draw: Draw, stay: bool) -> str:
    condition, now = draw.choice(list(Condition)), host.clock.now
    wording = draw.choice([*condition.keeping, *condition.ending])
    holds = stay == (wording in condition.keeping)
    match condition:
        case Condition.TICKET_IS_OPEN:
            ticket = statements.file_ticket(host, draw, now - 4 * DAY, is_open=holds)
            name = f"{statements.tickets_folder(host)}/{ticket}"
        case Condition.DAY_IS_TO_COME:
            name = format_time(now + (draw.randrange(3, 20) if holds else -2) * DAY, draw.choice(DAYS))
        case Condition.FILE_EXISTS:
            name = f"{host.site.data_mount}/{draw.choice(host.site.teams)}-{draw.token(4)}.marker"
            if holds:
                plant(host.fs, name, "", mtime=now - (5 * DAY if wording in condition.keeping else DAY))
        case Condition.HOST_HAS_FACT:
            fact = draw.choice(["zone", "size", "ring"])
            own = values_in(host, FACTS)[fact]
            name = f"`{fact}: {draw.choice([each for each in agent.KINDS[fact] if (each == own) == holds])}`"
    return wording.format(name=name)
