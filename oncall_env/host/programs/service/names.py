"""What services call their sections and keys: the synonyms in `names.tsv`, with units and casings."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from importlib.resources import files

from oncall_env.common.units import KB

_, *_LINES = files(__package__).joinpath("names.tsv").read_text("utf-8").splitlines()
_ROWS = {name: columns for name, *columns in (line.split("\t") for line in _LINES)}
NAMES = tuple(_ROWS)

_SECONDS = ("s", "sec", "secs", "seconds")
_UNITS = {"ms": ("ms", "millis", "msec"), "kb": ("kb", "kib"), "s": _SECONDS}
# The other unit that a key may be in, and how many of its own one of those is
_OTHER_UNITS = {
    "server.max_body_kb": (("bytes",), Fraction(1, KB)),
    **dict.fromkeys(
        ("database.pool_wait_ms", "database.query_timeout_ms", "upstream.timeout_ms"),
        (_SECONDS[:3], Fraction(1000)),
    ),
}


def row_of(name: str) -> str:
    """Every backend's section has the row of `upstream`."""
    return re.sub(r"^upstream[23]\b", "upstream", name)


def _expanded(word: str) -> list[str]:
    """As a shell expands braces."""
    if not (found := re.fullmatch(r"(.*?)\{(.*?)\}(.*)", word)):
        return [word]
    return [each for part in found[2].split(",") for each in _expanded(found[1] + part + found[3])]


@cache
def synonyms(name: str, split: str = "test") -> tuple[str, ...]:
    """Of a section or a `section.key`, in snake case. The split `test` has them all."""
    row = row_of(name)
    stems = [
        each for word in " ".join(_ROWS[row][: 1 + (split == "test")]).split() for each in _expanded(word)
    ]
    if "." not in name:
        return tuple(stem + name.removeprefix(row) for stem in stems)
    units = (*_UNITS.get(row.rpartition("_")[2], ()), *_OTHER_UNITS.get(row, ((), 1))[0])
    return tuple(f"{stem}_{unit}" for stem in stems for unit in units) or tuple(stems)


def scale_of(key: str, spelled: str) -> Fraction:
    """How many of the key's own unit one of the unit is that this name ends in."""
    units, scale = _OTHER_UNITS.get(row_of(key), ((), Fraction(1)))
    return scale if snake_case(spelled).rpartition("_")[2] in units else Fraction(1)


def snake_case(name: str) -> str:
    return re.sub(r"-|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


def _kebab_case(name: str) -> str:
    return name.replace("_", "-")


def casings(format_name: str) -> tuple[Callable[[str], str], ...]:
    """Those that the format keeps. INI folds case, and a variable's name has no hyphen."""
    return {"dotenv": (str,), "INI": (str, _kebab_case)}.get(format_name, (str, _kebab_case, _camel_case))
