"""As much of SELECT as it takes to read one of PostgreSQL's views. Anything more is refused."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from oncall_env.common.globs import matches_glob

Row: TypeAlias = Mapping[str, Any]
Expression: TypeAlias = Callable[[Row], Any]

_COUNT = "count(*)"
_MOST_TOKENS = 300
_TOKEN = re.compile(r"'(?:[^']|'')*'|count\(\*\)|\w+(?:::regclass)?|<>|!=|<=|>=|\S", re.IGNORECASE)
_CLAUSES = ("select", "from", "where", "group", "order", "limit")
_INTERVAL = re.compile(r"'(\d{1,5}) ?(sec|second|min|minute|hour|day)s?'")
_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "[": "[[]", "?": "[?]"})
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _like(text: str, pattern: str) -> bool:
    return matches_glob(text, pattern.translate(_AS_GLOB))


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {  # those that bind loosest come first
    "=": operator.eq,
    "<>": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "like": _like,
    "ilike": lambda text, pattern: _like(str.lower(text), str.lower(pattern)),
    "-": operator.sub,
}


class Unsupported(Exception):
    """The message names the part that cannot be run."""


class View(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Row]


class Answer(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]
    title: str = ""
    counts_rows: bool = True


def _outside_brackets(tokens: list[str], *wanted: str) -> list[int]:
    depth, places = 0, []
    for place, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if not depth and token in wanted:
            places.append(place)
    return places


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    places = _outside_brackets(tokens, separator)
    return [tokens[start + 1 : end] for start, end in zip([-1, *places], [*places, None], strict=True)]


def _strict(function: Callable[..., Any], *arguments: Expression) -> Expression:
    """Null in, null out."""

    def apply(row: Row) -> Any:
        values = [argument(row) for argument in arguments]
        return None if None in values else function(*values)

    return apply


def _holds(value: Any) -> bool:
    if not isinstance(value, bool | None):
        raise Unsupported("a condition that is neither true nor false")
    return bool(value)


def _operate(symbol: str, left: Any, right: Any) -> Any:
    if type(left) is not type(right) and (type(left), type(right)) != (datetime, timedelta):
        raise Unsupported(f"'{symbol}' between values of different types")
    return _OPERATORS[symbol](left, right)


class _Compiler(NamedTuple):
    columns: Sequence[str]
    functions: Mapping[str, Callable[..., Any]]

    def __call__(self, tokens: list[str]) -> Expression:
        if len(parts := _split(tokens, "and")) > 1 and "or" not in tokens:
            conditions = [self(part) for part in parts]
            return lambda row: all(_holds(condition(row)) for condition in conditions)
        match tokens:
            case ["not", *rest]:
                return _strict(lambda value: not _holds(value), self(rest))
            case [*rest, "is", "null"] | [*rest, "is", "not", "null"]:
                value = self(rest)
                return lambda row: (value(row) is None) == (tokens[-2] == "is")
        for symbol in _OPERATORS:
            if len(parts := _split(tokens, symbol)) == 2:
                return _strict(partial(_operate, symbol), *[self(part) for part in parts])
        return self._term(tokens)

    def _term(self, tokens: list[str]) -> Expression:
        match tokens:
            case [name] if name in self.columns:
                return operator.itemgetter(name)
            case [word] if re.fullmatch(r"[0-9]{1,18}", word):
                return lambda _: int(word)
            case [word] if len(word) > 1 and word.startswith("'"):
                return lambda _: word[1:-1].replace("''", "'")
            case ["true" | "false" as word]:
                return lambda _: word == "true"
            case ["interval", text] if found := _INTERVAL.fullmatch(text):
                span = timedelta(**{_UNITS[found[2][0]]: int(found[1])})
                return lambda _: span
            case [name, "(", *inner, ")"] if name in self.functions:
                arguments = [self(part) for part in _split(inner, ",")] if inner else []
                return _strict(self.functions[name], *arguments)
        raise Unsupported(f"'{' '.join(tokens)}'")


def _clauses(statement: str) -> dict[str, list[str]]:
    tokens = [token if token[0] == "'" else token.lower() for token in _TOKEN.findall(statement)]
    places = _outside_brackets(tokens, *_CLAUSES)
    names = [tokens[place] for place in places]
    in_order = names == [name for name in _CLAUSES if name in names]
    if tokens[:1] != ["select"] or not in_order or len(tokens) > _MOST_TOKENS:
        raise Unsupported(f"'{statement}'")
    return {
        tokens[start]: tokens[start + 1 + (tokens[start + 1 : start + 2] == ["by"]) : end]
        for start, end in zip(places, [*places[1:], None], strict=True)
    }


def _items(tokens: list[str], view: View) -> list[tuple[str, list[str]]]:
    """Each heading, with its expression."""
    items = []
    for item in _split(tokens, ","):
        if item == ["*"]:
            items += [(name, [name]) for name in view.columns if "::" not in name]
        elif item[-2:-1] == ["as"]:
            items.append((item[-1], item[:-2]))
        else:
            named = item and item[0][0].isalpha() and not _outside_brackets(item, *_OPERATORS)
            items.append((re.split(r"\W", item[0])[0] if named else "?column?", item))
    return items


def _grouped(view: View, keys: list[list[str]]) -> View:
    names = [" ".join(key) for key in keys]
    if unknown := [name for name in names if name not in view.columns]:
        raise Unsupported(f"'group by {unknown[0]}'")
    counts = Counter(tuple(row[name] for name in names) for row in view.rows)
    if not names:
        counts[()] += 0
    columns = [*names, _COUNT]
    return View(columns, [dict(zip(columns, (*key, count), strict=True)) for key, count in counts.items()])


def select(statement: str, views: Mapping[str, View], functions: Mapping[str, Callable[..., Any]]) -> Answer:
    """Raises Unsupported."""
    try:
        return _select(_clauses(statement), views, functions)
    except (TypeError, AttributeError, OverflowError):
        raise Unsupported(f"'{statement}', for the types of its values") from None


def _select(
    clauses: dict[str, list[str]], views: Mapping[str, View], functions: Mapping[str, Callable[..., Any]]
) -> Answer:
    source = " ".join(clauses.get("from", []))
    if "from" in clauses and source not in views:
        raise Unsupported(f"'from {source}'")
    view = views.get(source, View([], [{}]))
    items = _items(clauses["select"], view)
    # GROUP BY and ORDER BY can name an item by its heading or its place.
    references = {
        name: item for place, (heading, item) in enumerate(items, 1) for name in (heading, str(place))
    }

    def meant(tokens: list[str]) -> list[str]:
        if (name := " ".join(tokens)).isdigit() and name not in references:
            raise Unsupported(f"position {name}, which is not in the select list")
        return references.get(name, tokens)

    if "where" in clauses:
        condition = _Compiler(view.columns, functions)(clauses["where"])
        view = view._replace(rows=[row for row in view.rows if _holds(condition(row))])
    if "group" in clauses or _COUNT in clauses["select"]:
        view = _grouped(view, list(map(meant, _split(clauses["group"], ","))) if "group" in clauses else [])
    compiled, rows = _Compiler(view.columns, functions), list(view.rows)
    values = [compiled(item) for _, item in items]
    for key in reversed(_split(clauses["order"], ",")) if "order" in clauses else ():
        value = compiled(meant(key[:-1] if key[-1:] in (["asc"], ["desc"]) else key))
        rows.sort(key=partial(_nulls_last, value), reverse=key[-1] == "desc")
    if "limit" in clauses:
        rows = rows[: _Compiler([], {})(clauses["limit"])({})]
    return Answer([heading for heading, _ in items], [[value(row) for value in values] for row in rows])


def _nulls_last(value: Expression, row: Row) -> tuple[bool, Any]:
    return (found := value(row)) is None, found


def tells_of_the_world(statement: str) -> bool:
    """A statement that selects constants could print anything."""
    chosen, _, source = statement.lower().partition("from")
    return (bool(source) or not chosen.startswith("select")) and not re.search(r"'|\d++(?!\))", chosen)
