"""From an expression's tree to a function of a row. Every name is checked before any row is read."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import Any

from oncall_env.commands.databases.sql.catalog import Catalog, Function, Spend, SqlError, Unsupported
from oncall_env.commands.databases.sql.functions import AGGREGATES, FUNCTIONS, cost_to_match, like, matches
from oncall_env.commands.databases.sql.parsing import Node, name_of, refusal, require_only
from oncall_env.commands.databases.sql.scope import Expression, Scope, Stretch, Table, Values
from oncall_env.commands.databases.sql.values import (
    NUMBERS,
    TYPE_NAMES,
    Lsn,
    Relation,
    Timestamp,
    Untyped,
    bounded,
    calculate,
    cast,
    compare,
    text,
)

COMPARISONS = {"eq": "=", "neq": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "pow": "^"}
_OPERATORS = {
    "like": Function(like, (str, str)),
    "ilike": Function(lambda value, pattern: like(value.lower(), pattern.lower()), (str, str)),
    "regexplike": Function(matches, (str, str), cost=cost_to_match),
    "regexpilike": Function(partial(matches, flags="i"), (str, str), cost=cost_to_match),
    "dpipe": Function(lambda left, right: cast(left, str) + cast(right, str), (object, object)),
    "nullsafeeq": Function(
        lambda a, b: bool(a is b or compare("=", a, b)), (object, object), takes_null=True
    ),
    "nullsafeneq": Function(
        lambda a, b: not (a is b or compare("=", a, b)), (object, object), takes_null=True
    ),
    "not": Function(lambda value: not value, (bool,)),
    "neg": Function(partial(calculate, "*", -1), (object,)),
}
_OPERATORS["is"] = _OPERATORS["nullsafeeq"]
# Calls that have keywords, or no brackets: the function, and where the tree keeps its arguments.
SPECIAL_CALLS = {
    "extract": "extract this expression",
    "substring": "substring this start length",
    "strposition": "position this substr",
    "trim": "btrim this",
    "currenttimestamp": "current_timestamp",
    "currentdate": "current_date",
    "currentuser": "current_user",
    "sessionuser": "session_user",
    "currentschema": "current_schema",
}
_TYPES: dict[type, str] = {
    str: "text varchar name inet",
    int: "int bigint smallint oid",
    Decimal: "decimal",
    float: "double float",
    bool: "boolean",
    timedelta: "interval",
    datetime: "timestamptz",
    Timestamp: "timestamp",
    date: "date",
    Lsn: "pg_lsn",
    Relation: "regclass",
}
_MOST_WORK, _WORK_PER_ROW = 200_000, 3
_CHARACTERS_PER_WORK = 100


def holds(value: Any) -> bool:
    if not isinstance(value, bool | None):
        raise SqlError(f"argument of a condition must be type boolean, not type {TYPE_NAMES[type(value)]}")
    return bool(value)


def _logic(decisive: bool, values: Iterable[Any]) -> bool | None:
    """OR if true decides, and AND if false does. Null is unknown."""
    result: bool | None = not decisive
    for value in values:
        if value is not None and holds(value) is decisive:
            return decisive
        result = None if value is None else result
    return result


def called(node: Node) -> str:
    """The name of the function that a node calls, if it does."""
    if node.key == "anonymous":
        return name_of(node.this)
    return SPECIAL_CALLS.get(node.key, " ").partition(" ")[0]


def type_name(node: Node) -> str:
    kind = node.args.get("kind") or node.this
    return str(kind if isinstance(kind, str) else kind.name).lower()


class Expressions(ABC):
    """Compiles those of one statement, and bounds the work of running them."""

    def __init__(self, catalog: Catalog, spend: Spend) -> None:
        self.catalog, self.numbers = catalog, itertools.count()
        self._spend, self._work = spend, 0
        self._columns_read: list[int] = []
        now = catalog.now
        self._functions = {
            **FUNCTIONS,
            **dict.fromkeys(("now", "clock_timestamp", "current_timestamp"), Function(lambda: now)),
            "current_date": Function(now.date),
            **catalog.functions,
        }

    @abstractmethod
    def query(self, node: Node, scope: Scope) -> Table: ...

    @abstractmethod
    def sorter(
        self, keys: Sequence[tuple[Expression, Node]]
    ) -> Callable[[Iterable[Values]], list[Values]]: ...

    def charge(self, work: int = _WORK_PER_ROW) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise Unsupported("a query that takes so much work; narrow it by id or time, or add a LIMIT")
        self._spend(work)

    def subquery(self, node: Node, scope: Scope) -> Table:
        """One that names no column around it runs only once."""
        first, earlier = next(self.numbers), len(self._columns_read)
        table, results = self.query(node, scope), list[list[Sequence[Any]]]()
        if any(number < first for number in self._columns_read[earlier:]):
            return table

        def rows(around: Values) -> list[Sequence[Any]]:
            results[:] = results or [list(table.rows(around))]
            self.charge(1 + len(results[0]))
            return results[0]

        return table._replace(rows=rows)

    def expression(self, node: Node, scope: Scope) -> Expression:
        is_a_key = scope.grouping and node in scope.grouping.keys
        value = self._uncharged(node, scope.ungrouped if is_a_key else scope)

        def charged(row: Values) -> Any:
            self.charge(1)
            return value(row)

        return value if node.key in ("column", "literal", "and", "paren") else charged

    def _uncharged(self, node: Node, scope: Scope) -> Expression:
        if node.key in COMPARISONS:
            return self._comparison(node, scope)
        if node.key in (*_ARITHMETIC, *_OPERATORS, "and", "or"):
            return self._operation(node, scope)
        if called(node):
            return self._call(node, scope)
        if not (compile_it := getattr(self, f"_of_{node.key}", None)):
            raise refusal(node)
        expression: Expression = compile_it(node, scope)
        return expression

    def _each(self, nodes: Iterable[Node], scope: Scope) -> list[Expression]:
        return [self.expression(node, scope) for node in nodes if node is not None]

    # Constants and names

    def _of_literal(self, node: Node, scope: Scope) -> Expression:
        is_whole = node.this.isdigit() and len(node.this) < 19
        value = Untyped(node.this) if node.is_string else cast(node.this, int if is_whole else Decimal)
        return lambda _: value

    def _of_rawstring(self, node: Node, scope: Scope) -> Expression:
        return lambda _: Untyped(node.this)

    _of_var = _of_bytestring = _of_rawstring

    def _of_boolean(self, node: Node, scope: Scope) -> Expression:
        return lambda _: node.this

    _of_null = _of_boolean

    def _of_interval(self, node: Node, scope: Scope) -> Expression:
        span = cast(f"{node.name} {node.text('unit')}", timedelta)
        return lambda _: span

    def _of_column(self, node: Node, scope: Scope) -> Expression:
        self._columns_read.append(number := scope.column(node).number)
        return itemgetter(number)

    def _of_paren(self, node: Node, scope: Scope) -> Expression:
        return self.expression(node.this, scope)

    def _of_dot(self, node: Node, scope: Scope) -> Expression:
        if name_of(node.this) != "pg_catalog":
            raise refusal(node)
        return self.expression(node.expression, scope)

    # Operators

    def _operation(self, node: Node, scope: Scope) -> Expression:
        require_only(node, "this", "expression", "negate", "typed", "safe")
        operands = self._each((node.this, node.expression), scope)
        if node.key in ("and", "or"):
            return lambda row: _logic(node.key == "or", (each(row) for each in operands))
        if node.key in _ARITHMETIC:
            return lambda row: calculate(_ARITHMETIC[node.key], *(each(row) for each in operands))
        result = self._applied(node.key, _OPERATORS[node.key], operands)
        return self._applied("not", _OPERATORS["not"], [result]) if node.args.get("negate") else result

    def _comparison(self, node: Node, scope: Scope) -> Expression:
        symbol, left, other = COMPARISONS[node.key], self.expression(node.this, scope), node.expression
        if other.key in ("any", "all") or called(other) == "all":
            items = self._items(other.expressions[0] if other.expressions else other.this, scope)
            return partial(self._among, symbol, left, items, other.key == "any")
        right = self.expression(other, scope)
        return lambda row: compare(symbol, left(row), right(row))

    def _among(self, symbol: str, left: Expression, items: Expression, is_any: bool, row: Values) -> Any:
        value, choices = left(row), cast(items(row), tuple)
        self.charge(1 + len(choices or ()))
        return None if choices is None else _logic(is_any, (compare(symbol, value, each) for each in choices))

    def _items(self, node: Node, scope: Scope) -> Expression:
        """An array, which a subquery of one column may give."""
        if node.key not in ("subquery", "select", "union"):
            return self.expression(node, scope)
        table = self.subquery(node, scope)
        if len(table.headings) != 1:
            raise SqlError("subquery must return only one column")
        return lambda row: tuple(value for (value,) in table.rows(row))

    def _of_in(self, node: Node, scope: Scope) -> Expression:
        require_only(node, "this", "expressions", "query")
        items = (
            self._items(node.args["query"], scope) if node.args.get("query") else self._of_array(node, scope)
        )
        return partial(self._among, "=", self.expression(node.this, scope), items, True)

    def _of_between(self, node: Node, scope: Scope) -> Expression:
        require_only(node, "this", "low", "high")
        value, low, high = self._each(map(node.args.get, ("this", "low", "high")), scope)
        return lambda row: _logic(
            False, (compare(">=", value(row), low(row)), compare("<=", value(row), high(row)))
        )

    def _of_array(self, node: Node, scope: Scope) -> Expression:
        items = self._each(node.expressions, scope)
        return lambda row: bounded(tuple(item(row) for item in items))

    def _of_bracket(self, node: Node, scope: Scope) -> Expression:
        element = Function(
            lambda items, place: items[place - 1] if 0 < place <= len(items) else None, (tuple, int)
        )
        return self._applied("[]", element, self._each((node.this, *node.expressions), scope))

    def _of_case(self, node: Node, scope: Scope) -> Expression:
        subject, otherwise = (self._each([node.args.get(part)], scope) for part in ("this", "default"))
        branches = [self._each((branch.this, branch.args["true"]), scope) for branch in node.args["ifs"]]

        def choose(row: Values) -> Any:
            for when, then in branches:
                if holds(compare("=", subject[0](row), when(row)) if subject else when(row)):
                    return then(row)
            return otherwise[0](row) if otherwise else None

        return choose

    def _of_subquery(self, node: Node, scope: Scope) -> Expression:
        items = self._items(node, scope)

        def only(row: Values) -> Any:
            if len(values := items(row)) > 1:
                raise SqlError("more than one row returned by a subquery used as an expression")
            return values[0] if values else None

        return only

    def _of_exists(self, node: Node, scope: Scope) -> Expression:
        table = self.query(node.this, scope)
        return lambda row: any(True for _ in table.rows(row))

    # Casts

    def _of_cast(self, node: Node, scope: Scope) -> Expression:
        require_only(node, "this", "to")
        name, value = type_name(node.to), self.expression(node.this, scope)
        kind = next((kind for kind, names in _TYPES.items() if name in names.split()), None)
        sizes = [cast(size.name, int) for size in node.to.expressions] if kind else []
        if kind is None or (sizes and kind is not Decimal):
            raise Unsupported(f"a cast to this kind of {name}")
        if sizes:
            places = [*sizes, 0][1]
            return lambda row: self._apply("round", FUNCTIONS["round"], [cast(value(row), Decimal), places])
        return lambda row: self._relation(value(row)) if kind is Relation else cast(value(row), kind)

    def _of_attimezone(self, node: Node, scope: Scope) -> Expression:
        if node.args["zone"].name.upper() not in ("UTC", "GMT"):
            raise Unsupported("a time zone other than UTC")
        value = self.expression(node.this, scope)
        return lambda row: cast(time := value(row), datetime if isinstance(time, Timestamp) else Timestamp)

    def _relation(self, value: Any) -> Relation | None:
        relations = self.catalog.relations
        if isinstance(value, str) and not value.isdigit():
            name = value.replace('"', "").removeprefix("public.").removeprefix("pg_catalog.")
            if name not in relations.values():
                raise self.no_relation(name)
            value = next(oid for oid in relations if relations[oid] == name)
        if value is None:
            return None
        relation = Relation(oid := cast(value, int))
        relation.name = relations.get(oid, str(oid))
        return relation

    def no_relation(self, name: str, position: int | None = None) -> Exception:
        is_the_systems = name.startswith(("pg_", "information_schema.")) and "pg_stat_statements" not in name
        if is_the_systems or name in self.catalog.relations.values() or not self.catalog.has_every_table:
            return Unsupported(f"the relation '{name}'")
        return SqlError(f'relation "{name}" does not exist', position)

    # Calls

    def _call(self, node: Node, scope: Scope) -> Expression:
        name, parts = called(node), SPECIAL_CALLS.get(node.key, "").split()[1:]
        if name in AGGREGATES:
            return self._aggregate(node, scope)
        if node.key != "anonymous":
            require_only(node, *parts)
        nodes = [node.args.get(part) for part in parts] or node.expressions
        if name == "array" and len(nodes) == 1:
            return self._items(nodes[0], scope)
        arguments = self._each(nodes, scope)
        if name == "coalesce":
            return lambda row: next((value for each in arguments if (value := each(row)) is not None), None)
        if name == "age" and len(arguments) == 2:
            return lambda row: calculate("-", *(each(row) for each in arguments))
        if name not in self._functions:
            raise Unsupported(f"the function '{name}'")
        return self._applied(name, self._functions[name], arguments)

    def _applied(self, name: str, function: Function, arguments: list[Expression]) -> Expression:
        if not 0 <= len(function.types) - len(arguments) <= function.optional:
            raise Unsupported(f"'{name}' with {len(arguments)} arguments")
        return lambda row: self._apply(name, function, [argument(row) for argument in arguments])

    def _apply(self, name: str, function: Function, values: list[Any]) -> Any:
        if not function.takes_null and any(value is None for value in values):
            return None
        arguments = []
        for value, kind in zip(values, function.types, strict=False):
            is_widened = (type(value) in NUMBERS and kind in NUMBERS) or (
                isinstance(value, kind) and kind is datetime
            )
            if kind is Relation:
                value = self._relation(value)
            elif kind is not object and type(value) is not kind:
                if not (is_widened or isinstance(value, Untyped)):
                    raise Unsupported(f"'{name}' of a value of type {TYPE_NAMES[type(value)]}")
                value = cast(value, kind)
            arguments.append(value)
        if function.cost:
            self.charge(function.cost(*arguments))
        result = bounded(function.body(*arguments))
        if size := sum(len(text(each)) for each in (*arguments, result)) // _CHARACTERS_PER_WORK:
            self.charge(size)
        return result

    def _of_filter(self, node: Node, scope: Scope) -> Expression:
        if called(node.this) not in AGGREGATES:
            raise refusal(node)
        return self._aggregate(node.this, scope, node.expression.this)

    def _aggregate(self, node: Node, scope: Scope, condition: Node = None) -> Expression:
        name, nodes, inner = called(node), list(node.expressions), scope.ungrouped
        if not scope.grouping:
            raise SqlError("aggregate functions are not allowed here")
        if len(nodes) != 1 + (name == "string_agg"):
            raise Unsupported(f"'{name}' with {len(nodes)} arguments")
        order = nodes[-1].expressions if nodes[-1].key == "order" else []
        nodes[-1] = nodes[-1].this if order else nodes[-1]
        if is_distinct := nodes[0].key == "distinct":
            (nodes[0],) = nodes[0].expressions
        is_star = name == "count" and nodes[0].key == "star"
        value, *others = [lambda _: True] if is_star else self._each(nodes, inner)
        conditions, group = self._each([condition], inner), scope.grouping.number
        sort = self.sorter([(self.expression(key.this, inner), key) for key in order])
        is_plain = not (conditions or is_distinct) and name in ("count", "min", "max")
        needs_only_the_ends = is_plain and (
            is_star or (nodes[0].key == "column" and inner.column(nodes[0]).is_ascending)
        )

        def aggregate(row: Values) -> Any:
            rows = row[group]
            if needs_only_the_ends and isinstance(rows, Stretch) and len(rows):
                return len(rows) if name == "count" else value(rows[0 if name == "min" else -1])
            self.charge(1 + len(rows))
            values = [value(each) for each in sort(rows) if all(holds(test(each)) for test in conditions)]
            known = [each for each in values if each is not None or name == "array_agg"]
            known = list(dict.fromkeys(known)) if is_distinct else known
            self.charge(1 + sum(len(each) for each in known if isinstance(each, str)) // _CHARACTERS_PER_WORK)
            return bounded(AGGREGATES[name](known, *(other(row) for other in others)))

        return aggregate
