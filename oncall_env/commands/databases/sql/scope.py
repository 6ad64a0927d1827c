"""The columns that an expression can name, and the rows that give them values."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from oncall_env.commands.databases.sql.catalog import SqlError, Unsupported, View
from oncall_env.commands.databases.sql.parsing import Node, name_of, position_of

Values: TypeAlias = Mapping[int, Any]  # of a row and of the rows around it, by each column's number
Expression: TypeAlias = Callable[[Values], Any]


class Table(NamedTuple):
    """A compiled query. Its rows may depend on those of the queries around it."""

    headings: Sequence[str]
    rows: Callable[[Values], Iterable[Sequence[Any]]]


class Column(NamedTuple):
    table: str
    name: str
    number: int
    needs_table: bool = False  # as the second of a pair that USING joins
    is_ascending: bool = False


class Grouping(NamedTuple):
    number: int  # under which a group keeps its rows
    keys: Sequence[Node]


@dataclass(frozen=True)
class Scope:
    outer: "Scope | None" = None
    columns: tuple[Column, ...] = ()
    tables: Mapping[str, Table] | None = None  # those of WITH
    grouping: Grouping | None = None
    is_partial: bool = False

    @property
    def ungrouped(self) -> "Scope":
        return replace(self, grouping=None)

    def table(self, name: str) -> Table | None:
        return (self.tables or {}).get(name) or (self.outer.table(name) if self.outer else None)

    def named(self, table: str, name: str) -> list[Column]:
        """Among its own columns. The name `*` fits all."""
        return [
            each
            for each in self.columns
            if name in (each.name, "*") and (each.table == table if table else not each.needs_table)
        ]

    def column(self, node: Node) -> Column:
        table, name = name_of(node.args.get("table")), name_of(node.this)
        scope: Scope | None = self
        while scope and not (found := scope.named(table, name)):
            if scope.is_partial:
                raise Unsupported(f"the column '{name}'")
            scope = scope.outer
        if not scope:
            label = f"{table}.{name}" if table else f'"{name}"'
            raise SqlError(f"column {label} does not exist", position_of(node))
        if len(found) > 1:
            raise SqlError(f'column reference "{name}" is ambiguous', position_of(node))
        scope.require_grouped(found[0], position_of(node))
        return found[0]

    def require_grouped(self, column: Column, position: int | None = None) -> None:
        keys = (key for key in self.grouping.keys if key.key == "column") if self.grouping else ()
        if self.grouping and column not in map(self.ungrouped.column, keys):
            raise SqlError(
                f'column "{column.table}.{column.name}" must appear in the GROUP BY clause or be used in an '
                "aggregate function",
                position,
            )


@dataclass(frozen=True)
class Stretch:
    """Some of a view's rows, which are made only when they are read."""

    view: View
    columns: Sequence[Column]
    around: Values
    places: Sequence[int]
    charge: Callable[[], None]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Values:
        self.charge()
        row = self.view.rows[self.places[index]]
        own = {
            column.number: row.get(name) for column, name in zip(self.columns, self.view.columns, strict=True)
        }
        return {**self.around, **own}

    def __iter__(self) -> Iterator[Values]:
        return map(self.__getitem__, range(len(self)))

    def part(self, which: slice) -> "Stretch":
        return replace(self, places=self.places[which])
