"""Running a SELECT."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from oncall_env.commands.databases.sql.catalog import Answer, Catalog, Spend, SqlError, Unsupported
from oncall_env.commands.databases.sql.expressions import COMPARISONS, Expressions, called, holds, type_name
from oncall_env.commands.databases.sql.functions import AGGREGATES
from oncall_env.commands.databases.sql.parsing import Node, name_of, parse, refusal, require_only
from oncall_env.commands.databases.sql.scope import Expression, Grouping, Scope, Stretch, Table, Values
from oncall_env.commands.databases.sql.sources import Source, compile_from, conjuncts
from oncall_env.commands.databases.sql.values import cast, compare

_CLAUSES = ("expressions", "distinct", "from_", "joins", "where", "group", "having")
_OF_ANY_QUERY = ("with_", "order", "limit", "offset")
_TYPE_HEADINGS = {
    "int": "int4",
    "bigint": "int8",
    "decimal": "numeric",
    "double": "float8",
    "boolean": "bool",
}
_BOUNDS = {"=": (">=", ">"), ">=": (">=", ""), ">": (">", ""), "<": ("", ">="), "<=": ("", ">")}
# What a select list may hold, if its results are to count as evidence.
_PASSED_ON = ("alias", "identifier", "column", "star", "paren", "cast", "datatype", "objectidentifier", "sub")
_REPORTING = (*AGGREGATES.keys() - {"string_agg"}, "now", "current_timestamp", "age", "left", "cardinality")


class _Output(NamedTuple):
    heading: str
    node: Node  # none for a column that `*` stands for
    value: Expression


def select(statement: str, catalog: Catalog, spend: Spend) -> Answer:
    """Raises SqlError or Unsupported."""
    tree = parse(statement, spend)
    try:
        table = _Compiler(catalog, spend).query(tree, Scope())
        rows = [list(row) for row in table.rows({})]
    except (TypeError, AttributeError, ValueError, ArithmeticError):
        raise Unsupported(f"'{statement}', for the types or sizes of its values") from None
    return Answer(list(table.headings), rows, is_evidence=_only_reports(tree))


def _only_reports(tree: Node) -> bool:
    """A statement that selects constants, or builds text, could print anything."""

    def reports(node: Node) -> bool:
        if node.key == "literal":
            return called(node.parent) == "left" and bool(node.index)
        return node.key in _PASSED_ON or called(node) in _REPORTING or called(node).startswith("pg_")

    for node in tree.walk():
        if node.key in ("values", "unnest") or (node.key == "table" and node.this.expressions):
            return False
        if node.key == "lateral" or (node.key == "table" and "settings" in name_of(node.this)):
            return False
        if node.key == "select" and not all(
            reports(each) for item in node.expressions for each in item.walk()
        ):
            return False
    return True


def _heading(node: Node) -> str:
    if node.key in ("alias", "column"):
        return name_of(node.args.get("alias") or node.this)
    if node.key in ("paren", "cast", "filter", "bracket", "subquery", "select", "dot"):
        inner = _heading(
            node.expressions[0]
            if node.key == "select"
            else node.expression
            if node.key == "dot"
            else node.this
        )
        is_a_bare_cast = node.key == "cast" and inner == "?column?"
        return _TYPE_HEADINGS.get(type_name(node.to), type_name(node.to)) if is_a_bare_cast else inner
    is_named = node.key in ("case", "interval", "exists", "array", "attimezone")
    return called(node) or (node.key.removeprefix("at") if is_named else "?column?")


def has_aggregate(node: Node) -> bool:
    return any(called(each) in AGGREGATES for each in node.walk(prune=lambda each: each.key == "select"))


def _sort_key(value: Expression, nulls_are_least: bool, row: Values) -> tuple[bool, Any]:
    return ((found := value(row)) is None) != nulls_are_least, 0 if found is None else found


def _clause(node: Node, name: str) -> list[Node]:
    if clause := node.args.get(name):
        require_only(clause, "expressions")
    return list(clause.expressions) if clause else []


class _Compiler(Expressions):
    def query(self, node: Node, scope: Scope) -> Table:
        scope = Scope(scope)
        for each in _clause(node, "with_"):
            table, alias = self.subquery(each.this, scope), each.args["alias"]
            headings = [*map(name_of, alias.columns), *table.headings[len(alias.columns) :]]
            scope = replace(
                scope, tables={**(scope.tables or {}), name_of(alias.this): table._replace(headings=headings)}
            )
        if node.key == "select":
            require_only(node, *_CLAUSES, *_OF_ANY_QUERY)
            table = self._select(node, scope)
        elif node.key == "subquery":
            require_only(node, "this", "alias", *_OF_ANY_QUERY)
            table = self._sorted(self.query(node.this, scope), node)
        elif node.key in ("union", "except", "intersect"):
            require_only(node, "this", "expression", "distinct", *_OF_ANY_QUERY)
            table = self._sorted(self._combination(node, scope), node)
        else:
            raise refusal(node)
        return self._limited(table, node, scope)

    def sorter(self, keys: Sequence[tuple[Expression, Node]]) -> Callable[[Iterable[Values]], list[Values]]:
        def sort(unsorted: Iterable[Values]) -> list[Values]:
            rows = list(unsorted)
            for value, order in reversed(keys):
                is_descending = bool(order.args.get("desc"))
                nulls_are_least = bool(order.args.get("nulls_first")) != is_descending
                rows.sort(key=partial(_sort_key, value, nulls_are_least), reverse=is_descending)
            return rows

        return sort

    def _limited(self, table: Table, node: Node, scope: Scope) -> Table:
        limit, offset = node.args.get("limit"), node.args.get("offset")
        if limit and limit.key == "fetch":
            raise Unsupported("FETCH; use LIMIT")
        count, skipped = (
            self.expression(each.expression, scope)
            if each and each.expression.key != "var"
            else lambda _: None
            for each in (limit, offset)
        )

        def rows(around: Values) -> Iterable[Sequence[Any]]:
            start, most = cast(skipped(around), int) or 0, cast(count(around), int)
            return islice(table.rows(around), start, None if most is None else start + most)

        return table._replace(rows=rows)

    def _combination(self, node: Node, scope: Scope) -> Table:
        left, right = self.query(node.this, scope), self.query(node.expression, scope)
        if len(left.headings) != len(right.headings):
            raise SqlError(f"each {node.key.upper()} query must have the same number of columns")
        if node.key != "union" and not node.args.get("distinct"):
            raise Unsupported(f"{node.key.upper()} ALL")

        def rows(around: Values) -> Iterable[Sequence[Any]]:
            ones, others = (list(map(tuple, table.rows(around))) for table in (left, right))
            known = set(others)
            kept = (
                ones + others
                if node.key == "union"
                else [r for r in ones if (r in known) == (node.key == "intersect")]
            )
            return dict.fromkeys(kept) if node.args.get("distinct") else kept

        return Table(left.headings, rows)

    def _sorted(self, table: Table, node: Node) -> Table:
        """By its own columns."""
        outputs = [_Output(heading, None, itemgetter(place)) for place, heading in enumerate(table.headings)]
        if not (order := _clause(node, "order")):
            return table
        sort = self.sorter([(self._order_key(each.this, outputs, Scope()), each) for each in order])
        return table._replace(
            rows=lambda around: (
                list(row.values()) for row in sort(dict(enumerate(r)) for r in table.rows(around))
            )
        )

    # One SELECT

    def _select(self, node: Node, outer: Scope) -> Table:
        source = self._filtered(compile_from(self, node, outer), node)
        order, having = _clause(node, "order"), node.args.get("having")
        if node.args.get("group") or having or any(map(has_aggregate, [*node.expressions, *order])):
            source = self._grouped(source, node)
        scope = source.scope
        outputs = [output for item in node.expressions for output in self._outputs(item, scope)]
        sort = self.sorter([(self._order_key(each.this, outputs, scope), each) for each in order])
        named = order[0].this if len(order) == 1 and order[0].this.key == "column" else None
        is_in_order = (
            named
            and all(each.heading != name_of(named.this) or each.node in (None, named) for each in outputs)
            and scope.column(named).is_ascending
        )
        distinct = node.args.get("distinct")
        if not outputs or (distinct and distinct.args.get("on")):
            raise Unsupported("DISTINCT ON" if outputs else "a SELECT of nothing")

        def rows(around: Values) -> Iterable[Sequence[Any]]:
            found = source.rows(around)
            if is_in_order and isinstance(found, Stretch):
                found = found.part(slice(None, None, -1 if order[0].args.get("desc") else 1))
            elif order:
                found = sort(found)
            results = (tuple(output.value(row) for output in outputs) for row in found)
            return dict.fromkeys(results) if distinct else results

        return Table([output.heading for output in outputs], rows)

    def _outputs(self, item: Node, scope: Scope) -> Iterator[_Output]:
        if item.key == "star" or (item.key == "column" and item.this.key == "star"):
            if not (columns := scope.named(name_of(item.args.get("table")), "*")):
                raise SqlError("SELECT * with no tables specified is not valid")
            for column in columns:
                scope.require_grouped(column)
                yield _Output(column.name, None, itemgetter(column.number))
        else:
            node = item.this if item.key == "alias" else item
            value = self.expression(node, scope)
            yield _Output(_heading(item), node, value)

    def _order_key(self, node: Node, outputs: list[_Output], scope: Scope) -> Expression:
        """It may name an output by its heading or its place."""
        if node.key == "literal":
            return outputs[self._place(node, len(outputs), "ORDER BY")].value
        name = name_of(node.this) if node.key == "column" and not node.table else None
        return next((each.value for each in outputs if each.heading == name), None) or self.expression(
            node, scope
        )

    def _place(self, node: Node, count: int, clause: str) -> int:
        if not 0 < cast(node.this, int) <= count:
            raise SqlError(f"{clause} position {node.this} is not in select list")
        return int(node.this) - 1

    def _filtered(self, source: Source, select: Node) -> Source:
        """A comparison of an ascending column with constants is answered by bisection."""
        if not select.args.get("where"):
            return source
        tests, bounds = [], []
        for part in conjuncts(select.args["where"].this):
            test, symbol = self.expression(part, source.scope), COMPARISONS.get(part.key)
            others = [part.expression] if symbol in _BOUNDS else part.expressions * (part.key == "in")
            if (
                others
                and part.this.key == "column"
                and source.scope.column(part.this).is_ascending
                and not any(each.key in ("column", "any", "all") for one in others for each in one.walk())
            ):
                column, *constants = (self.expression(each, source.scope) for each in (part.this, *others))
                bounds.append((test, partial(_narrowed, symbol or "=", column, constants)))
            else:
                tests.append(test)

        def rows(around: Values) -> Iterable[Values]:
            found, others = source.rows(around), list(tests)
            for test, narrow in bounds:
                if isinstance(found, Stretch):
                    found = narrow(found)
                else:
                    others.append(test)
            return (row for row in found if all(holds(test(row)) for test in others)) if others else found

        return source._replace(rows=rows)

    def _group_key(self, node: Node, select: Node, scope: Scope) -> Node:
        """It may name an output by its place, or by a heading that no column has."""
        items = select.expressions
        if node.key == "literal":
            return items[self._place(node, len(items), "GROUP BY")].unalias()
        if node.key == "column" and not scope.named("", name := name_of(node.this)):
            return next((item.this for item in items if item.key == "alias" and _heading(item) == name), node)
        return node

    def _grouped(self, source: Source, select: Node) -> Source:
        nodes = [self._group_key(each, select, source.scope) for each in _clause(select, "group")]
        keys, number = [self.expression(each, source.scope) for each in nodes], next(self.numbers)
        scope = replace(source.scope, grouping=Grouping(number, nodes))
        having = self.expression(select.args["having"].this, scope) if select.args.get("having") else None

        def rows(around: Values) -> Iterator[Values]:
            found, groups = source.rows(around), dict[tuple[Any, ...], list[Values]]()
            for row in found if keys else ():
                groups.setdefault(tuple(key(row) for key in keys), []).append(row)
            each = [{**members[0], number: members} for members in groups.values()]
            if not keys:
                each = [{**around, number: found if isinstance(found, Stretch) else list(found)}]
            return (group for group in each if not having or holds(having(group)))

        return Source(scope, rows)


def _narrowed(symbol: str, column: Expression, constants: list[Expression], rows: Stretch) -> Stretch:
    """To those that compare so with any of the constants."""
    first, *others = (_within(symbol, column, each, rows) for each in constants)
    if not others:
        return first
    for _ in (place for each in (first, *others) for place in each.places):
        rows.charge()
    return replace(rows, places=sorted({place for each in (first, *others) for place in each.places}))


def _within(symbol: str, column: Expression, constant: Expression, rows: Stretch) -> Stretch:
    if (limit := constant(rows.around)) is None:
        return rows.part(slice(0))
    start, end = (
        bisect_left(rows, True, key=lambda row: bool(compare(bound, column(row), limit))) if bound else None
        for bound in _BOUNDS[symbol]
    )
    return rows.part(slice(start, end))
