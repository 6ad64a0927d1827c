"""kubectl's JSONPath templates. A key that is missing selects nothing."""

import json
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from oncall_env.commands.cluster.kubectl.errors import KubectlError, error
from oncall_env.commands.cluster.kubectl.output.documents import to_json

_Step: TypeAlias = Callable[[Any], list[Any]]
Path: TypeAlias = list[_Step]

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_ACTION = re.compile(rf"""\{{((?:{_QUOTED}|[^}}"'])*)\}}""")
_STEP = re.compile(
    rf"""\s*(?:(?P<descent>\.\.)(?P<below>(?:\\.|[^\s.,\[\]$@{{}}\\])*)"""
    rf"""|\.(?P<key>(?:\\.|[^\s.,\[\]$@{{}}\\])*)"""
    rf"""|\[\?\((?P<filter>(?:{_QUOTED}|[^)"'])*)\)\]|\[(?P<subscript>[^\]]*)\]|[$@])"""
)
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LONGEST_PATH = 1000
_MOST_STEPS = 200_000  # of one template: `..` and unions multiply what they are given


class _Range(NamedTuple):
    path: Path
    body: list["_Part"]


_Part: TypeAlias = str | Path | _Range


def _unreadable(text: str, why: str) -> KubectlError:
    return error(f"error parsing jsonpath {text}, {why}")


def _failed(why: str) -> KubectlError:
    return error(f"error executing jsonpath: {why}")


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [value[key] for key in sorted(value)]
    return value if isinstance(value, list) else []


def _key(name: str, value: Any) -> list[Any]:
    return [value[name]] if isinstance(value, dict) and name in value else []


def _descendants(value: Any) -> list[Any]:
    children = _children(value)
    return [value, *(found for child in children for found in _descendants(child))] if children else []


def _array(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise _failed(
            f"{'map[string]interface {}' if isinstance(value, dict) else 'value'} is not array or slice"
        )
    return value


def _slice(bounds: list[int | None], value: Any) -> list[Any]:
    """One bound alone is an index."""
    length = len(_array(value))
    for bound, most in zip(bounds[:2], (length - 1, length), strict=False):
        if bound is not None and not -length <= bound <= most and (length or len(bounds) == 1):
            raise _failed(f"array index out of bounds: index {bound}, length {length}")
    return [value[bounds[0]]] if len(bounds) == 1 else list(value[slice(*bounds)])


def _subscript(text: str) -> Path:
    if "," in text:
        members = [_subscript(member.strip()) for member in text.split(",")]
        return [_Union(members)]
    if match := re.fullmatch(r"'([^']*)'", text):
        return parse_path(f".{match[1]}")
    if text == "*":
        return [_array]
    if not re.fullmatch(r"-?\d{1,9}|(-?\d{1,9})?:(-?\d{1,9})?(:([1-9]\d{0,8})?)?", text):
        raise ValueError(f"invalid array index {text}")
    return [partial(_slice, [int(bound) if bound else None for bound in text.split(":")])]


@dataclass(frozen=True)
class _Union:
    members: list[Path]

    def __call__(self, value: Any) -> list[Any]:
        return [found for member in self.members for found in select(member, value)]


def _string(quoted: str) -> str:
    text = quoted if quoted[0] == '"' else '"' + quoted[1:-1].replace('"', '\\"').replace("\\'", "'") + '"'
    return str(json.loads(text, strict=False)).encode(errors="replace").decode()


def _operand(text: str) -> Path:
    if re.fullmatch(_QUOTED, text):
        constant: object = _string(text)
    elif re.fullmatch(r"true|false|-?\d{1,18}(\.\d+)?", text):
        constant = json.loads(text)
    else:
        return parse_path(text)
    return [lambda _: [constant]]


def _filter(text: str) -> _Step:
    match = re.fullmatch(r"([^!<>=]+)([!<>=]+)(.+)", text)
    if not match:
        path = parse_path(text)
        return lambda value: [entry for entry in _array(value) if select(path, entry)]
    if match[2] not in _COMPARISONS:
        raise ValueError(f"unrecognized filter operator {match[2]}")
    left, compare, right = _operand(match[1].strip()), _COMPARISONS[match[2]], _operand(match[3].strip())

    def holds(entry: Any) -> bool:
        ones, others = select(left, entry), select(right, entry)
        if not (ones and others):
            return False
        if len(ones) + len(others) > 2:
            raise _failed("can only compare one element at a time")
        if type(ones[0]) is not type(others[0]) or isinstance(ones[0], dict | list | None):
            raise _failed("incompatible types for comparison")
        return compare(ones[0], others[0])

    return lambda value: [entry for entry in _array(value) if holds(entry)]


def parse_path(text: str) -> Path:
    """Raises ValueError."""
    if len(text) > _LONGEST_PATH:
        raise ValueError(f"a path of more than {_LONGEST_PATH} characters is not supported")
    path: Path = []
    text, at = text.strip(), 0
    while at < len(text):
        if not (match := _STEP.match(text, at)):
            raise ValueError(
                "unterminated array" if text[at] == "[" else f"unrecognized identifier {text[at:]}"
            )
        at = match.end()
        if match["descent"]:
            path.append(_descendants)
        if name := match["key"] or match["below"]:
            path.append(_children if name == "*" else partial(_key, name.replace("\\", "")))
        elif match["filter"] is not None:
            path.append(_filter(match["filter"]))
        elif match["subscript"] is not None:
            path += _subscript(match["subscript"])
    return path


def relaxed_path(text: str) -> Path:
    """As --sort-by and custom columns take it: the braces and the first dot may be left out."""
    try:
        return parse_path("." + text.removeprefix("{").removesuffix("}").removeprefix("."))
    except ValueError as problem:
        raise _unreadable(text, str(problem)) from None


def select(path: Path, value: Any) -> list[Any]:
    values = [value]
    for step in path:
        # A union gives all of its first member before any of its second.
        steps = [partial(select, member) for member in step.members] if isinstance(step, _Union) else [step]
        values = [found for each in steps for value in values for found in each(value)]
        if len(values) > _MOST_STEPS:
            raise _failed("too many results")
    return values


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


class JsonPathTemplate:
    def __init__(self, text: str) -> None:
        self._steps = 0
        self._parts: list[_Part] = []
        try:
            self._parse(text)
        except ValueError as problem:
            raise _unreadable(text, str(problem)) from None

    def _parse(self, text: str) -> None:
        open_bodies = [self._parts]
        for index, piece in enumerate(_ACTION.split(text)):
            action, body = piece.strip(), open_bodies[-1]
            if index % 2 == 0:
                if "{" in piece:
                    raise ValueError("unclosed action")
                body.append(piece)
            elif re.fullmatch(_QUOTED, action):
                body.append(_string(action))
            elif action == "end":
                if len(open_bodies) == 1:
                    raise ValueError("not in range, nothing to end")
                open_bodies.pop()
            elif re.match(r"range\b", action) and len(open_bodies) < 20:
                open_bodies.append([])
                body.append(_Range(parse_path(action.removeprefix("range")), open_bodies[-1]))
            else:
                body.append(parse_path(action))

    def render(self, value: Any, parts: list[_Part] | None = None) -> Iterator[tuple[str, bool]]:
        """Each piece of the output, and whether it came from `value` and not from the template."""
        for part in self._parts if parts is None else parts:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise _failed("too many results")
            if isinstance(part, str):
                yield part, False
            elif isinstance(part, _Range):
                for entry in select(part.path, value):
                    yield from self.render(entry, part.body)
            else:
                yield " ".join(map(as_text, select(part, value))), True
