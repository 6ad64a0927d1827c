"""The terms that an owner sets for a setting, and the words for them. Owners seldom name a key."""

import re
from enum import Enum, auto
from importlib.resources import files
from typing import NamedTuple

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import KB, MB
from oncall_env.host.programs.proxy_limits import Limit

PORT_KEYS, ADDRESS_KEYS = ("server.port", "port"), ("server.host", "listen_addresses", "bind")
_TOPIC_OF = dict.fromkeys(PORT_KEYS, "port") | dict.fromkeys(ADDRESS_KEYS, "address")
_UNITS = {"B": 1, "kB": KB, "MB": MB, "MiB": MB, "megabytes": MB, "ms": 1, "milliseconds": 1, "s": 1000}
_UNITS["seconds"] = _UNITS["s"]
_LEEWAY = 0.05  # for a size or a time, so that a megabyte may be read either way


class Topic(NamedTuple):
    """A kind of setting. Its names have a place for the program's, and maybe for that of the one it calls."""

    unit: str
    names: Pool[str]

    def said(self, value: int | str, draw: Draw) -> str:
        """In a unit that suits it."""
        if not self.unit:
            return str(value)
        amount = int(value) * _UNITS[self.unit]
        if self.unit == "ms":
            unit = draw.choice(["ms", "milliseconds", *["s", "seconds"] * 2 * (amount >= 1000)])
        else:
            unit = draw.choice(["MB", "MiB", "megabytes"])
        return f"{round(amount / _UNITS[unit], 2):g} {unit}"

    def meant(self, text: str) -> int | str:
        """In the key's own unit."""
        number, _, unit = text.partition(" ")
        if unit:
            return round(float(number) * _UNITS[unit] / _UNITS[self.unit])
        return int(text) if text.isdigit() else text


def _topic(unit: str, names: str) -> Topic:
    *seen, held_out = names.split("|")
    return Topic(unit, Pool(seen, [held_out]))


_LINES = files(__package__).joinpath("topics.tsv").read_text("utf-8").splitlines()[1:]
_TOPICS = {key: _topic(*rest) for key, *rest in (line.split("\t") for line in _LINES)}


def topic_of(key: str | Limit) -> Topic | None:
    """None for a setting of which owners say nothing."""
    return _TOPICS.get(key.name if isinstance(key, Limit) else _TOPIC_OF.get(key, re.sub(r"\d", "", key)))


class Bound(Enum):
    EXACTLY = auto()
    AT_MOST = auto()
    AT_LEAST = auto()


# Each follows the word `is`. {1} is a value that does not count.
WORDINGS = {
    Bound.EXACTLY: Pool(
        (
            *("to be {0} and nothing else", "fixed at {0}", "to be {0}, not {1}", "not to be {1} but {0}"),
            *("signed off at exactly {0} (we turned down {1})", "pinned to {0}"),
            *("agreed: in place of {1}, precisely {0}", "required to be just {0}", "settled at {0}"),
        ),
        ("mandated as {0}, never {1}", "to equal {0}", "locked, after some talk of {1}, at {0}"),
    ),
    Bound.AT_MOST: Pool(
        (
            *("capped at {0}", "never to go above {0}", "not getting the {1} asked for: {0} is the most"),
            *("to be {0} or less", "limited to {0} at the outside", "budgeted up to {0}, rather than {1}"),
        ),
        ("under a ceiling of {0}", "not to exceed {0}, whoever asks for {1}"),
    ),
    Bound.AT_LEAST: Pool(
        (
            *(
                "to be {0} or more",
                "never to go below {0}",
                "too tight at {1}: the launch needs at least {0}",
            ),
            *("promised to be no less than {0}", "to reach {0} at a minimum", "due to be {0} or higher"),
        ),
        ("on a floor of {0}", "not to fall short of {0}, so {1} will not do"),
    ),
}
FRAMES = Pool(
    (
        *("{}.", "Do not forget that {}.", "{}, if I did not say so before.", "As agreed in the review, {}."),
        *("For the record, {}.", "I have checked, and there is no mistake: {}."),
    ),
    ("To whoever is on call: {}.", "No need to ask again: {}."),
)
# Each follows the word `is`, and takes back all terms.
LIFTED = Pool(
    (
        *("up to whoever is on call", "no longer frozen", "yours to choose", "not bound by what I wrote"),
        *("out of change control again", "no concern of ours any more", "free to change"),
        *("back in your hands", "whatever the load calls for"),
    ),
    ("open to any sound value", "no longer subject to my terms"),
)
_VALUE = rf"(?:\d+(?:\.\d+)? (?:{'|'.join(_UNITS)})\b|[\w-]+(?:\.\d+)*)"


class Terms(NamedTuple):
    bound: Bound
    value: int | str

    def allow(self, value: int | str | None, topic: Topic) -> bool:
        """None is a limit that is off."""
        if not (isinstance(value, int) and isinstance(self.value, int)):
            return value == self.value
        leeway = self.value * _LEEWAY * bool(topic.unit)
        is_too_low = self.bound is not Bound.AT_MOST and value < self.value - leeway
        is_too_high = self.bound is not Bound.AT_LEAST and value > self.value + leeway
        return not (is_too_low or is_too_high)


def terms_in(claim: str, topic: Topic) -> Terms | None:
    """Those that a text begins with."""
    found = [
        (len(match[0]), Terms(bound, topic.meant(match[1])))
        for bound, pool in WORDINGS.items()
        for wording in (*pool.train, *pool.test)
        if (match := re.match(re.sub(r"[()]", r"\\\g<0>", wording).format(f"({_VALUE})", _VALUE), claim))
    ]
    return max(found, key=lambda each: each[0])[1] if found else None
