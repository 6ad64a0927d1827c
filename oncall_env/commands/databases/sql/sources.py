"""FROM: views, subqueries and functions, and the joins between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from oncall_env.commands.databases.sql.catalog import SqlError, Unsupported, View
from oncall_env.commands.databases.sql.expressions import Expressions, called, holds
from oncall_env.commands.databases.sql.parsing import Node, name_of, position_of, refusal, require_only
from oncall_env.commands.databases.sql.scope import Column, Expression, Scope, Stretch, Table, Values
from oncall_env.commands.databases.sql.values import cast, compare


class Source(NamedTuple):
    """Rows, and the scope in which their columns have names."""

    scope: Scope
    rows: Callable[[Values], Iterable[Values]]


def compile_from(compiler: Expressions, select: Node, scope: Scope) -> Source:
    if not select.args.get("from_"):
        return Source(scope, lambda around: [around])
    source = _item(compiler, select.args["from_"].this, scope)
    for join in select.args.get("joins") or ():
        source = _join(compiler, source, join)
    return source


def _columns(compiler: Expressions, node: Node, name: str, headings: Sequence[str]) -> tuple[Column, ...]:
    """Under the names that an alias gives them."""
    alias = node.args.get("alias")
    table, renamed = (name_of(alias.this), list(map(name_of, alias.columns))) if alias else (name, [])
    names = [*renamed, *headings[len(renamed) :]][: len(headings)]
    return tuple(Column(table, each, next(compiler.numbers)) for each in names)


def _item(compiler: Expressions, node: Node, scope: Scope) -> Source:
    """It may name the columns of `scope`, which are those to its left. Its own scope has only its own."""
    name = ""
    if node.key == "table":
        require_only(node, "this", "db", "alias")
        schema, name = name_of(node.args.get("db")), called(node.this) or name_of(node.this)
        name = name if schema in ("", "pg_catalog", "public") else f"{schema}.{name}"
        view = compiler.catalog.views.get(f"{name}()" if called(node.this) else name)
        if view and not scope.table(name):
            return _of_view(compiler, node, name, view(), scope)
    table = _table(compiler, node, name, scope)
    columns = _columns(compiler, node, name, table.headings)

    def rows(around: Values) -> Iterator[Values]:
        for row in table.rows(around):
            compiler.charge()
            yield {**around, **{column.number: value for column, value in zip(columns, row, strict=True)}}

    return Source(replace(scope, columns=columns, is_partial=False), rows)


def _of_view(compiler: Expressions, node: Node, name: str, view: View, scope: Scope) -> Source:
    compiler.charge(1 if view.ascending else len(view.rows) * len(view.columns) // 4 + 1)  # for making it
    columns = tuple(
        column._replace(is_ascending=original in view.ascending)
        for column, original in zip(_columns(compiler, node, name, view.columns), view.columns, strict=True)
    )
    return Source(
        replace(scope, columns=columns, is_partial=view.is_partial),
        lambda around: Stretch(view, columns, around, range(len(view.rows)), compiler.charge),
    )


def _table(compiler: Expressions, node: Node, name: str, scope: Scope) -> Table:
    inner = node.this if node.key in ("table", "lateral") else node
    if inner.key == "identifier":
        if not (table := scope.table(name)):
            raise compiler.no_relation(name, position_of(node))
        return table
    if inner.key == "subquery":
        return compiler.subquery(inner, scope)
    if inner.key == "values":
        rows = [[compiler.expression(each, scope) for each in row.expressions] for row in inner.expressions]
        headings = [f"column{number + 1}" for number in range(len(rows[0]))]
        return Table(headings, lambda around: ([value(around) for value in row] for row in rows))
    function = "unnest" if inner.key == "unnest" else called(inner)
    if not function or inner.args.get("offset"):
        raise refusal(inner)
    heading = name_of(node.args["alias"].this) if node.args.get("alias") else function
    values = _results(compiler, function, inner, scope)
    return Table([heading], lambda around: ([value] for value in values(around)))


def _results(
    compiler: Expressions, function: str, node: Node, scope: Scope
) -> Callable[[Values], Iterable[Any]]:
    if function not in ("unnest", "generate_series"):
        value = compiler.expression(node, scope)
        return lambda around: [value(around)]
    match function, [compiler.expression(each, scope) for each in node.expressions]:
        case "unnest", [items]:
            return lambda around: cast(items(around), tuple) or ()
        case "generate_series", [first, last]:
            return lambda around: range(cast(first(around), int), cast(last(around), int) + 1)
    raise Unsupported(f"'{function}' with {len(node.expressions)} arguments")


def conjuncts(node: Node) -> list[Node]:
    """The conditions that AND joins."""
    node = node.unnest() if node.key == "paren" else node
    return [*conjuncts(node.this), *conjuncts(node.expression)] if node.key == "and" else [node]


def _equated(condition: Node, scope: Scope, right: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
    """The columns that a condition requires to be equal, each with the one of the right table last."""
    for part in conjuncts(condition):
        if part.key == "eq" and part.this.key == part.expression.key == "column":
            one, other = sorted(map(scope.column, (part.this, part.expression)), key=right.__contains__)
            if one not in right and other in right:
                yield one, other


def _index(rows: Iterable[Values], column: Column) -> dict[Any, list[Values]]:
    index: dict[Any, list[Values]] = {}
    for row in rows:
        index.setdefault(row[column.number], []).append(row)
    return index


def _equal(left: Column, right: Column, row: Values) -> bool | None:
    return compare("=", row[left.number], row[right.number])


def _join(compiler: Expressions, left: Source, join: Node) -> Source:
    require_only(join, "this", "on", "using", "side", "kind")
    if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER", "CROSS"):
        raise Unsupported(f"a {join.side or join.kind} JOIN")
    right, shared = _item(compiler, join.this, left.scope), list(map(name_of, join.args.get("using") or ()))
    pairs: list[tuple[Column, Column]] = []
    for name in shared:
        if any(len(side.scope.named("", name)) != 1 for side in (left, right)):
            raise SqlError(f'column "{name}" specified in USING clause does not exist once in each table')
        pairs.append((left.scope.named("", name)[0], right.scope.named("", name)[0]))
    added = [column._replace(needs_table=column.name in shared) for column in right.scope.columns]
    first = sorted(left.scope.columns, key=lambda column: column.name not in shared)
    columns = tuple(column._replace(is_ascending=False) for column in (*first, *added))
    scope = replace(left.scope, columns=columns, is_partial=left.scope.is_partial or right.scope.is_partial)
    conditions: list[Expression] = [partial(_equal, *pair) for pair in pairs]
    if condition := join.args.get("on"):
        conditions.append(compiler.expression(condition, scope))
        pairs += _equated(condition, scope, columns[len(first) :])
    nulls = {column.number: None for column in added}

    def rows(around: Values) -> Iterator[Values]:
        """A view is looked up by a column that must be equal, and anything else is read for each row."""
        index: dict[Any, list[Values]] | None = None
        for row in left.rows(around):
            others = right.rows(row)
            if pairs and isinstance(others, Stretch) and type(row[pairs[0][0].number]) in (int, str):
                index = index or _index(replace(others, around={}), pairs[0][1])
                others = [{**row, **other} for other in index.get(row[pairs[0][0].number], ())]
                compiler.charge(1 + len(others))
            found = [pair for pair in others if all(holds(test(pair)) for test in conditions)]
            yield from found or [{**row, **nulls}] * (join.side == "LEFT")

    return Source(scope, rows)
