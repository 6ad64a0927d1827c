"""Where a script's statements begin and end, read from its text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.shell.login import HERE_DOCUMENT

_TOKEN = re.compile(
    rf"""(?P<comment>(?<![^\s;&|(])#[^\n]*)|{HERE_DOCUMENT}|(?P<redirection>\d?[<>]&|&>>?|\d?>[>|]?|<+)"""
    r"""|(?P<joint>&&|\|\||\|&?)|(?P<ending>;;&?|;&|[;&\n])"""
    r"""|(?P<word>(?:\$?\(\([^\n;]{0,200}?\)\)|\$\{[^}\n]{0,200}\}|'[^']*'|`[^`]*`|"(?:\\.|[^"\\])*+"|\\."""
    r"""|[^\s|;&<>()'"`\\])++)|(?P<bracket>[()])""",
    re.DOTALL | re.MULTILINE,
)
_CLOSERS = {
    "if": "fi",
    "case": "esac",
    "{": "}",
    **dict.fromkeys(("while", "until", "for", "select"), "done"),
}
_PARTS = ("then", "elif", "else", "do")

Token = re.Match[str]


class Statement(NamedTuple):
    """Pipelines that `&&` and `||` join, up to the `;`, `&` or newline that ends them."""

    start: int
    end: int
    depth: int  # 0 outside every loop, branch and bracket
    in_background: bool


def tokens(script: str) -> Iterator[tuple[Token, bool]]:
    """Each with whether a command could start there."""
    at_a_command = True
    for token in _TOKEN.finditer(script):
        if token.lastgroup != "comment":
            yield token, at_a_command
            leads_on = at_a_command and token[0] in (*_PARTS, "if", "while", "until", "{", "!")
            at_a_command = leads_on or token.lastgroup in ("joint", "ending", "bracket")


def statements(script: str) -> Iterator[Statement]:
    """At every depth, in the order in which they end."""
    outer: list[tuple[str, int | None]] = []  # what closes each open level, and where its statement began
    start, end, is_joined = None, 0, False
    for token, at_a_command in tokens(script):
        text, closer = token[0], outer[-1][0] if outer else ""
        if token.lastgroup == "ending":
            if start is not None and not is_joined:
                yield Statement(start, token.end() if text == "&" else end, len(outer), text == "&")
                start = None
            continue
        if text == closer and (at_a_command or text == ")"):
            start = outer.pop()[1]
        elif text == "(" or (at_a_command and text in _CLOSERS):
            outer.append((_CLOSERS.get(text, ")"), token.start() if start is None else start))
            start = None
        elif text == ")" or (at_a_command and text in _PARTS):  # the former ends a pattern of `case`
            start = None
        elif start is None:
            start = token.start()
        end, is_joined = token.end(), token.lastgroup == "joint"
    if outer:  # it will not parse, and is kept whole so that the interpreter says why
        yield Statement(0, len(script), 0, in_background=False)
    elif start is not None:
        yield Statement(start, end, 0, in_background=False)


def top_level(script: str) -> list[str]:
    """The text of each outermost statement, with its `&` if it has one."""
    found = [each for each in statements(script) if not each.depth]
    return [script] if found and not found[-1].start else [script[each.start : each.end] for each in found]
