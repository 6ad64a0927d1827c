"""Job control. The interpreter would run `COMMAND &` to its end, so a line is reworded to use our `_job`."""

import re
import shlex
from collections.abc import Iterator

from oncall_env.shell.statements import statements, tokens

JOB = "_job"
_VERBS = ("wait", "jobs", "disown")
_WORTH_READING = re.compile(rf"(?<![&<>|])&(?![&>])|\$\{{?!|\b({'|'.join(_VERBS)})\b")
_LAST_PID = re.compile(r"""\$!|\$\{!\}|'[^']*'|\\.|"(?:\\.|[^"\\])*+\"""", re.DOTALL)
_INLINE_SCRIPT = re.compile(r"(?:sudo (?:-u [\w-]+ )?)?(?:ba)?sh -c '([^']*)'")
_VARIABLE = re.compile(r"\$\{?#?([a-zA-Z_]\w*)")
_ARRAY = re.compile(r"\$\{[#!]?\w+\[")
_SET_BY_BASH = {"RANDOM", "PWD", "UID", "EUID", "SECONDS", "LINENO"}
_MOST_VARIABLES, _MOST_JOBS = 50, 50


def with_job_control(script: str, functions: str) -> str:
    """`functions` are those that the shell has from earlier lines."""
    if not _WORTH_READING.search(script):
        return script
    parts: list[str] = []
    position = 0
    for start, end, text in sorted(_edits(script, functions), key=lambda edit: (edit[0], -edit[1])):
        if start >= position:  # what lies within a job is reworded by the job's own shell
            parts += script[position:start], text
            position = end
    return "".join([*parts, script[position:]])


def _edits(script: str, functions: str) -> Iterator[tuple[int, int, str]]:
    names = sorted(set(_VARIABLE.findall(script + functions)) - _SET_BY_BASH)[:_MOST_VARIABLES]
    variables = " ".join(f'"{name}=${{{name}-}}"' for name in names)
    jobs = [each for each in statements(script) if each.in_background][:_MOST_JOBS]
    for start, end, *_ in jobs:
        if not _ARRAY.search(text := script[start : end - 1].strip()):  # which could not be handed on
            yield start, end, f'{JOB} start {shlex.quote(text)} "$(declare -f)" {variables} -- "$@";'
    command: list[str] = []  # its words so far
    for token, at_a_command in tokens(script):
        command = [token[0]] if at_a_command else [*command[:9], token[0]]
        if token[0].startswith("'") and (inline := _INLINE_SCRIPT.fullmatch(" ".join(command))):
            yield token.start(), token.end(), shlex.quote(with_job_control(inline[1], ""))
        elif at_a_command and token[0] in _VERBS:
            yield token.start(), token.start(), f"{JOB} "
        elif token.lastgroup == "word" and "!" in token[0]:
            yield token.start(), token.end(), _LAST_PID.sub(_with_last_pid, token[0])


def _with_last_pid(found: re.Match[str]) -> str:
    is_expanded = found[0][0] in '$"'
    return re.sub(r"(?<!\\)\$(!|\{!\})", f"$({JOB} last)", found[0]) if is_expanded else found[0]
