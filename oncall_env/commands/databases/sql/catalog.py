"""What a server offers to a query, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

Row: TypeAlias = Mapping[str, Any]
Spend: TypeAlias = Callable[[int], None]  # charges effort to the command line


class Unsupported(Exception):
    """The message names the part that cannot be run."""


class SqlError(Exception):
    """Its message is the server's. The position is an offset in the statement."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


class Disconnected(Exception):
    """The server has ended the session."""


class View(NamedTuple):
    """A column that a row lacks is null."""

    columns: Sequence[str]
    rows: Sequence[Row]
    is_partial: bool = False  # the real one has more columns
    ascending: Sequence[str] = ()  # columns that are never null and never fall, so that few rows need be read


class Function(NamedTuple):
    """Its result is null if an argument is, unless it `takes_null`. The type `object` takes any value."""

    body: Callable[..., Any]
    types: tuple[type, ...] = ()
    optional: int = 0  # how many of the last arguments are
    takes_null: bool = False
    cost: Callable[..., int] | None = None  # the most work that it may take, given its arguments


class Catalog(NamedTuple):
    now: datetime
    views: Mapping[str, Callable[[], View]]  # a function that returns rows has "()" after its name
    functions: Mapping[str, Function]
    relations: Mapping[int, str]  # by oid
    has_every_table: bool = False  # of the users' own


class Answer(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]
    title: str = ""
    footer: Sequence[str] | None = None  # in place of the count of rows
    is_evidence: bool = False  # the rows hold nothing that the statement made up
