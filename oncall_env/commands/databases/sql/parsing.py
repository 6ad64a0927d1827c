"""From the text of a statement to sqlglot's tree. sqlglot takes long to import, so that waits until here."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from oncall_env.commands.databases.sql.catalog import Spend, Unsupported

Node: TypeAlias = Any  # one of sqlglot's expressions, which are told apart by their `key`

_MOST_CHARACTERS, _MOST_DEPTH, _MOST_BRACKETS = 8000, 60, 12
_MOST_STEPS = 10_000  # since the parser backtracks
_EFFORT_PER_STEP = 4
_WITH_KEYWORDS = ("CAST", "EXTRACT", "SUBSTRING", "TRIM", "POSITION")


@cache
def _parser_class() -> Callable[..., Any]:
    from sqlglot.dialects.postgres import Postgres

    base: Any = Postgres.parser_class

    class Parser(base):  # type: ignore[misc]
        """It leaves each call as it was typed, where sqlglot would translate it for other dialects."""

        FUNCTIONS: Any = {}  # noqa: RUF012
        FUNCTION_PARSERS = {name: base.FUNCTION_PARSERS[name] for name in _WITH_KEYWORDS}  # noqa: RUF012
        steps = 0

        def _advance(self, times: int = 1) -> None:
            self.steps += 1
            if self.steps > _MOST_STEPS:
                raise Unsupported("a statement that is so intricate")
            super()._advance(times)

    return Parser


def _deepest_bracket(tokens: list[Any]) -> int:
    depth = deepest = 0
    for token in tokens:
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        deepest = max(deepest, depth)
    return deepest


def parse(statement: str, spend: Spend) -> Node:
    """Raises Unsupported, also for what may be a mere slip, since sqlglot cannot tell."""
    from sqlglot.dialects.postgres import Postgres
    from sqlglot.errors import ParseError

    if len(statement) > _MOST_CHARACTERS:
        raise Unsupported(f"a statement of more than {_MOST_CHARACTERS} characters")
    parser = _parser_class()(dialect=(dialect := Postgres()))
    try:
        if _deepest_bracket(tokens := dialect.tokenize(statement)) > _MOST_BRACKETS:
            raise RecursionError
        (tree,) = parser.parse(tokens, statement)
        if any(node.depth > _MOST_DEPTH for node in tree.walk()):
            raise RecursionError
    except Unsupported:
        raise
    except ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else statement
        raise Unsupported(f"the syntax at or near '{near}'") from None
    except RecursionError:
        raise Unsupported("a statement that is nested so deeply") from None
    except Exception:  # its tokenizer's errors, and the odd slip of its own on malformed input
        raise Unsupported(f"the syntax of '{statement}'") from None
    finally:
        spend(len(statement) + parser.steps * _EFFORT_PER_STEP)
    return tree


def name_of(identifier: Node) -> str:
    """In lower case, unless it is quoted. None has the empty name."""
    if identifier is None or isinstance(identifier, str):
        return (identifier or "").lower()
    return str(identifier.name if identifier.args.get("quoted") else identifier.name.lower())


def position_of(node: Node) -> int | None:
    return min((each.meta["start"] for each in node.walk() if "start" in each.meta), default=None)


def refusal(node: Node) -> Unsupported:
    return Unsupported(f"the construct '{node.key}'")


def require_only(node: Node, *known: str) -> None:
    """So that no clause is ignored."""
    if unknown := [name for name, value in node.args.items() if value and name not in known]:
        raise Unsupported(f"'{unknown[0].rstrip('_')}' in a {node.key}")
