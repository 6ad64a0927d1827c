"""Cutting a script at its sleeps, so that it can run in the background while the clock moves on."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.common.units import KB
from oncall_env.host.tree import Tree
from oncall_env.shell.statements import top_level

_LONGEST = 16 * KB  # a longer script runs in one piece
_DEEPEST = 5  # of wrappers around a script
_SHELL = r"(?:/usr)?(?:/bin/)?(?:ba)?sh"
_SHEBANG = re.compile(rf"#! ?(?:/usr/bin/env )?{_SHELL}( -[eux]+)?\n|(?![#\x7f]!?E?[/L ])")
_REDIRECTIONS = re.compile(r"(?<! )(?: ++(?:\d?>&\d|&?\d?>>? ?[\w./$-]++|< ?/dev/null)){1,4}$")
_GROUP = re.compile(r"\((?!\()(.*)\)|\{\s(.*)\}", re.DOTALL)
_LITERAL = re.compile(r"""(?:'[^']*'|"[^"$`\\]*"|[\w ./:,+=@%-])++""")
_WORDS = r"""((?:[^;&|<>()`\n'"]|'[^']*'|"[^"]*")++)"""
_SLEEP = re.compile(rf"(?:exec )?(?:/usr)?(?:/bin/)?sleep {_WORDS}(?:&&(?!.*\|\|)(.+))?", re.DOTALL)
_NODE = re.compile(rf"(?:exec )?(?:/usr/bin/)?node {_WORDS}")
_ENDLESS = re.compile(r"while (?:true|:|\[ 1 \]) *[;\n]\s*do\s(.*)done", re.DOTALL)


class Step(NamedTuple):
    """What runs at once, the arguments of the sleep that follows if one does, and what is left then."""

    text: str
    sleep: str
    rest: tuple[str, ...]


def unwrapped(fs: Tree, cwd: str, text: str) -> tuple[tuple[str, ...], str]:
    """The statements that `text` comes to, through nohup, `sh -c` or a file, and its redirections."""
    redirections = ""
    for _ in range(_DEEPEST):
        statements = top_level(text) if len(text) <= _LONGEST else [text]
        if len(statements) != 1 or len(text) > _LONGEST:
            return tuple(statements), redirections
        trailing = _REDIRECTIONS.search(statements[0])
        body = statements[0][: trailing.start() if trailing else None]
        inner = body if trailing and _is_whole(body) else _inside(fs, cwd, body)
        if inner is None or (trailing and redirections):
            return tuple(statements), redirections
        text, redirections = inner, trailing[0] if trailing else redirections
    return (text,), redirections


def _is_whole(body: str) -> bool:
    """Whether redirections after it apply to all of it."""
    return bool(_ENDLESS.fullmatch(body) or _LITERAL.fullmatch(body) or _within_brackets(body))


def _within_brackets(body: str) -> str | None:
    group = _GROUP.fullmatch(body)
    inner = (group[1] or group[2] or "") if group else ""
    # In `(a) && (b)`, the brackets at the ends are no pair.
    return inner if inner and not re.search(r"^[^({]*[)}]", inner) else None


def _inside(fs: Tree, cwd: str, body: str) -> str | None:
    if wrapper := re.match(r"(?:nohup|setsid) +(?=[^-\s])", body):
        return body[wrapper.end() :]
    if not _LITERAL.fullmatch(body):
        return _within_brackets(body)
    words = shlex.split(body)
    if is_given_to_a_shell := bool(re.fullmatch(_SHELL, words[0])):
        if words[1:2] == ["-c"] and len(words) == 3:
            return words[2]
        words = words[1:]
    if not words or not (is_given_to_a_shell or "/" in words[0]):
        return None
    node = fs.find(words[0] if words[0].startswith("/") else f"{cwd}/{words[0]}")
    if not node or node.size > _LONGEST or not (is_given_to_a_shell or node.mode & 0o111):
        return None
    text = node.data.decode(errors="replace")
    if not (shebang := _SHEBANG.match(text)) or re.search(r"\$\{?(0|BASH_SOURCE)", text):
        return None
    settings = [f"set{shebang[1]}\n"] * bool(shebang[1]) + [f"set -- {shlex.join(words[1:])}\n"] * bool(
        words[1:]
    )
    return "".join([*settings, text])


def next_step(statements: Sequence[str]) -> Step:
    """Only a sleep that stands by itself, or in a `while true` loop, ends a step. Any other is waited out."""
    now: list[str] = []
    rest = list(statements)
    while rest:
        statement = rest.pop(0)
        if sleep := _SLEEP.fullmatch(statement):
            # A shell forgets its options and arguments from one step to the next.
            settings = [each for each in now if each.startswith("set ")] if rest or sleep[2] else []
            following = [sleep[2].strip()] if sleep[2] else []
            return Step("\n".join(now), sleep[1], (*dict.fromkeys(settings), *following, *rest))
        loop = _ENDLESS.fullmatch(statement)
        body = top_level(loop[1]) if loop and not re.search(r"\b(break|continue)\b", statement) else []
        if any(map(_SLEEP.fullmatch, body)):
            rest = [*body, statement]
        else:
            now.append(statement)
    return Step("\n".join(now), "", ())


def once_through(statements: Sequence[str]) -> str:
    """All that they may still run apart from plain sleeps, with one round of each endless loop."""
    bodies = (top_level(loop[1]) if (loop := _ENDLESS.fullmatch(each)) else [each] for each in statements)
    return "\n".join(each for body in bodies for each in body if not re.fullmatch(r"sleep [\w.]+", each))


def final_node(statements: Sequence[str]) -> str | None:
    """The arguments of node, where a wrapper ends by starting it."""
    found = _NODE.fullmatch(statements[-1]) if statements else None
    return found[1] if found else None
