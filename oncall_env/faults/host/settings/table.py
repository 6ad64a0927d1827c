"""The table of settings faults."""

from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.rng import stable_hash

_HELD_OUT_ONE_IN = 5
# The limits whose need the logs show even while their program is down
MEASURED = (
    *("server.max_in_flight", "database.pool", "database.pool_wait_ms", "database.query_timeout_ms"),
    *("upstream.timeout_ms", "statement_timeout", "temp_file_limit", "maxclients"),
)


class Way(StrEnum):
    """How a setting is wrong."""

    MISTYPED = "mistyped"  # its key
    INVALID = "invalid"  # its value or unit
    MISSING = "missing"
    STALE = "stale"  # an address, port, name or path
    TOO_LOW = "too_low"
    TOO_HIGH = "too_high"
    OUTGROWN = "outgrown"  # the load grew, and every limit was raised but this one
    WRONG_CHOICE = "wrong_choice"
    OVERRIDDEN = "overridden"  # by a later line


class Row(NamedTuple):
    """One way for one key of one program to be wrong."""

    task: str
    program: str
    key: str
    way: Way
    value: str = ""  # choices such as `on|true`, or `<kind>` for a drawn one. For a proxy, its `Limit`.
    who: str = ""  # of the site's own services: `app`, `backend`, or any that users depend on
    also: tuple[Cause, ...] = ()  # the error types that describe it as well as `bad_config` does

    @property
    def name(self) -> str:
        """As a grade has it."""
        return f"{self.program}.{self.key}.{self.way}"


def _row(line: str) -> Row:
    task, program, key, way, value, who, also = [*line.split("\t"), "", "", ""][:7]
    return Row(task, program, key, Way(way), value, who, tuple(map(Cause, also.split())))


ROWS = tuple(map(_row, files(__package__).joinpath("faults.tsv").read_text("utf-8").splitlines()[1:]))
# By its name alone, so that a new row moves no other.
HELD_OUT = frozenset(row for row in ROWS if stable_hash(row.name) < 2**64 // _HELD_OUT_ONE_IN)


def rows_of(task: str, split: str) -> list[Row]:
    """Those that a task draws from. Only `test` has the held-out ones."""
    return [row for row in ROWS if row.task == task and (split == "test" or row not in HELD_OUT)]
