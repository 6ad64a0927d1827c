"""Cron's commands that only start units, wait and take locks."""

import re
from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.units import HOUR, MINUTE

_LONGEST = 2000  # characters
_SECONDS = {"": 1, "s": 1, "m": MINUTE, "h": HOUR}
_BIN = r"(?:(?:/usr)?/bin/)?"
_UNITS = r"(?: \w[\w.@-]*)+"
_QUIET = r"(?: [12&]?|)>>? ?/dev/null(?![^ ;&|)'\"])(?: 2>&1)?"
_FLOCK = rf"{_BIN}flock(?: -[nx]| --nonblock| --exclusive| (?:-[wE] ?|--(?:wait|timeout)[ =])\d+)* "
_LOCK = rf"{_FLOCK}/[\w./-]+"
_SPARE_LOCK = rf"{_FLOCK}(?:(?:/run/lock|/var/lock|/tmp|/var/tmp)/\w[\w.-]*|(?:/var)?/run/[\w-]+\.lock)"
_QUOTED = rf"""(?:{_BIN}(?:ba)?sh |({_LOCK} ))-c (['"])([^'"]*)\2(?= ?(?:$|[;&|)]))"""
START = rf"{_BIN}systemctl start(?: --no-block)?({_UNITS})"
_SLEEP = rf"{_BIN}sleep (\d{{1,5}})([smh]?)"
_OPTIONS = r"(?: --wait| --no-block| -q| --quiet)*"
_SYSTEMCTL = rf"{_BIN}systemctl{_OPTIONS} (start|is-active){_OPTIONS}({_UNITS}){_OPTIONS}"
_KEYWORDS = r"(?:(?:while|until|do|done|if|then|else|fi|!)(?: |$))*"
_ANY_STEP = rf"{_KEYWORDS}(?:{_LOCK}(?: |$))?(?:{_SYSTEMCTL}|{_BIN}sleep [\d.]+[smhd]?|true)?"


class Start(NamedTuple):
    unit: str
    delay: int  # the seconds that the command sleeps before it


def names_in(words: str) -> list[str]:
    """Of units, as a start is given them."""
    return [name.removesuffix(".service") for name in words.split()]


def _flattened(command: str) -> str:
    """Without what silences it, and without the quotes around a command for a shell or for flock."""
    text = re.sub(r"[ \t]+", " ", command) if len(command) <= _LONGEST else "?"
    return re.sub(_QUOTED, r"\1\3", re.sub(_QUIET, "", text)).strip()


@lru_cache(maxsize=256)
def timed_starts(command: str) -> tuple[Start, ...]:
    """There are none unless the time of each follows from the command alone.

    A lock around a start is given back at once. One that may be held through a sleep delays other lines.
    """
    text = _flattened(command) if "systemctl" in command else ""
    lock, starts, delay = "" if "sleep" in text else f"(?:{_SPARE_LOCK} )?", list[Start](), 0
    for step in map(str.strip, re.split(";|&&", text.removesuffix(";"))):
        if found := re.fullmatch(_SLEEP, step, re.ASCII):
            delay += int(found[1]) * _SECONDS[found[2]]
        elif found := re.fullmatch(lock + START, step, re.ASCII):
            starts += (Start(name, delay) for name in names_in(found[1]))
        else:
            return ()
    return tuple(starts)


def all_starts(command: str) -> set[str] | None:
    """The units that it may start at whatever time, or None if it may do more than start, wait and lock."""
    steps = [re.fullmatch(_ANY_STEP, each.strip()) for each in re.split("[;&|()]", _flattened(command))]
    if not all(steps):
        return None
    return {name for step in steps if step and step[1] == "start" for name in names_in(step[2])}
