"""Where the interpreter would go wrong, a command line is reworded into one that it gets right."""

import re
from collections.abc import Iterator

from oncall_env.shell.login import HERE_DOCUMENT
from oncall_env.shell.pipe_payloads import RELAY

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|\$\{[^}]{0,200}\}|[^\s|;&<>()`'"\\])++"""
_TOKEN = re.compile(
    rf"(?<!\S)#[^\n]*|{HERE_DOCUMENT}|(?P<pipe>\|(?!\|))|(?P<redirection>\d?[<>]&|&>>?|\d?>[>|]?|<+)"
    r"|(?P<nested>\(\([^\n]{0,200}?\)\)|\[\[ [^\n]{0,200}?\]\]|[(`])"  # the command may go on after it
    rf"|\|\||[;&\n)]|(?P<word>{_WORD})",
    re.DOTALL | re.MULTILINE,
)
_WRITES_BYTES = {"dd", "gunzip", "gzip", "openssl", "tail", "tar", "tee", "zcat"}  # ours
_READS_BYTES = re.compile(r"(base(32|64|nc)|\w*sum|cmp|hexdump|od|xxd|split|strings|head -c\S*) ")  # not ours
_SED_TEXT = re.compile(r"""(?:^["']|[\d$/;{!\n])[ \t]*[aic](?:\\+|[ \t])""")
_WORTH_READING = re.compile(rf">|\b(?:sed|xargs|{'|'.join(_WRITES_BYTES)})\b")

Token = re.Match[str]
Edit = tuple[int, int, str]  # from where to where, and the new text


def corrected(script: str) -> str:
    if not _WORTH_READING.search(script):
        return script
    edits = [
        edit
        for stages, is_whole in _pipelines(script)
        for edit in (
            *_empty_the_target_first(stages),
            *_expand_escapes_for_sed(stages),
            *_keep_bytes(stages if is_whole else stages[:-1]),
            *_fail_as_xargs_does(stages if is_whole else stages[:-1]),
        )
    ]
    parts: list[str] = []
    position = 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        parts += script[position:start], text
        position = max(position, end)
    return "".join([*parts, script[position:]])


def _pipelines(script: str) -> Iterator[tuple[list[list[Token]], bool]]:
    """Each as its stages, which are words and redirections, and whether the last one is seen to its end."""
    stages: list[list[Token]] = [[]]
    for token in _TOKEN.finditer(script):
        if token.lastgroup == "pipe":
            stages.append([])
        elif token.lastgroup in ("word", "redirection"):
            stages[-1].append(token)
        else:
            yield [stage for stage in stages if stage], token.lastgroup != "nested"
            stages = [[]]
    yield [stage for stage in stages if stage], True


def _empty_the_target_first(stages: list[list[Token]]) -> Iterator[Edit]:
    """bash empties f before `sort f > f` starts. The interpreter replaces it afterwards."""
    earlier: dict[str, Token] = {}
    previous = ""
    for token in (token for stage in stages for token in stage):
        if previous in (">", ">|", "1>", "&>"):
            if source := earlier.pop(token[0], None):
                yield source.end(), source.end(), f"$({{ : >{token[0]}; }} 2>/dev/null)"
        elif token.lastgroup == "word" and previous and ">" not in previous[-2:]:
            earlier[token[0]] = token
        previous = token[0]


def _keep_bytes(stages: list[list[Token]]) -> Iterator[Edit]:
    """Our commands can put only text in a pipe. A file gets the bytes that it stands for."""
    has_bytes = False
    for stage in stages:
        if has_bytes and _READS_BYTES.match(" ".join(token[0] for token in stage) + " "):
            start = stage[0].start()
            yield start, start, f"{{ cat >{RELAY}{start}; <{RELAY}{start} "
            yield stage[-1].end(), stage[-1].end(), "; }"
        has_bytes |= any(token[0] in _WRITES_BYTES for token in stage[:2])


def _fail_as_xargs_does(stages: list[list[Token]]) -> Iterator[Edit]:
    """With 123, where the interpreter's passes on the status of the command that failed."""
    for stage in stages[1:]:
        if stage[0][0] == "xargs" and stage[1:]:
            yield stage[0].start(), stage[0].start(), "{ "
            yield stage[-1].end(), stage[-1].end(), " || (exit $(($? < 126 ? 123 : $?))); }"


def _expand_escapes_for_sed(stages: list[list[Token]]) -> Iterator[Edit]:
    r"""In the text of `a`, `i` and `c`, the interpreter's sed takes `\n` for `n`, and `\t` for `t`."""
    for stage in stages:
        words = [token[0] for token in stage]
        for token in stage[words.index("sed") :] if "sed" in words else ():
            if token[0][0] in "'\"" and (command := _SED_TEXT.search(token[0])):
                text = _with_escapes_expanded(token[0][command.end() :], in_double_quotes=token[0][0] == '"')
                yield token.start() + command.end(), token.end(), text


def _with_escapes_expanded(text: str, *, in_double_quotes: bool) -> str:
    """sed reads a tab, and a backslash before a line break, alike in every part of a script."""
    backslash = r"\\\\|\\" if in_double_quotes else r"\\"
    meanings = {"n": "\\" * (1 + in_double_quotes) + "\n", "t": "\t"}
    return re.sub(
        rf"(?>{backslash})(?:{backslash}|(.))", lambda found: meanings.get(found[1], found[0]), text
    )
