"""Actions as a person types them: `finish fixed freed /var`, or else a shell command."""

import re
from typing import assert_never

from oncall_env.causes import Cause
from oncall_env.common.protocol import (
    ACTIONS,
    Action,
    Diagnose,
    Finish,
    ReadLog,
    RunCommand,
    SearchLogs,
    SuggestFix,
)

USAGE = {
    "read_log": "read_log SERVICE [LINES]",
    "search_logs": "search_logs KEYWORD",
    "diagnose": "diagnose SERVICE ERROR_TYPE [EXPLANATION]",
    "suggest_fix": "suggest_fix FIX",
    "finish": "finish fixed|false_alarm|escalate SUMMARY",
}

_GAP = r"""[\s:,"'`*]+"""
_NAME = r"[\w@./-]*\w"
_VERDICT = r"(?i:fixed|false[ _-]alarm|escalate)"
_THEN = r"""\b(?!\|)["'`*]*[ \t:,.-]*"""  # what comes between the last argument and free text
# A type of several words, however they are joined, or else one word.
_TYPE = "|".join([*(rf"(?i:{cause.replace('_', '[ _-]')})\b" for cause in Cause), r"\w+(?:[.-]\w+)*"])
# Each group is named for the action's field.
_ARGUMENTS = {
    "read_log": rf"""(?P<service_name>{_NAME})["']?(?:,? +(?:-n *)?(?P<num_lines>\d{{1,9}}))? *$""",
    "search_logs": r"(?P<keyword>.+)",
    "diagnose": rf"(?P<root_cause_service>{_NAME}){_GAP}(?P<error_type>{_TYPE}){_THEN}(?P<explanation>.*)",
    "suggest_fix": r"(?P<fix_action>(?s:.+))",
    "finish": rf"(?P<verdict>{_VERDICT}){_THEN}(?P<summary>(?s:.*))",
}
_FIELDS = re.findall(r"\?P<(\w+)>", "".join(_ARGUMENTS.values()))
# A capitalised verb opens a sentence ("Diagnose the disk first"), unless a verdict follows it.
_VERB = re.compile(
    rf"(?:{'|'.join([*USAGE, *map(str.upper, USAGE)])})(?=[\s:(]|$)|Finish(?={_GAP}{_VERDICT})"
)
_KEYWORD = re.compile(rf"\b(?:{'|'.join(_FIELDS)}) *= *")


class NoAction(Exception):
    """The text holds no action. The message tells its writer what to send instead."""


def starts_with_verb(text: str) -> bool:
    return _VERB.match(text) is not None


def read_action(text: str) -> Action:
    """The action that `text` spells out. Whatever does not start with a verb is a shell command."""
    text = text.strip()
    match = _VERB.match(text)
    if match is None:
        return RunCommand(command=text)
    verb, rest = match[0].lower(), text[match.end() :]
    if call := re.fullmatch(r"\((.*)\)", rest, re.DOTALL):  # written as a function's call
        rest = " " + _KEYWORD.sub("", call[1])
    if verb == "diagnose" and rest.split() == ["none"]:
        rest = " none none"
    # Quotes around free text stay for `_unquoted`, which knows whether they are a pair.
    gap = r"[\s:]+" if verb in ("search_logs", "suggest_fix") else _GAP
    arguments = re.match(gap + _ARGUMENTS[verb], rest, re.MULTILINE)
    if arguments is None:
        raise NoAction(f"Usage: {USAGE[verb]}")
    fields = {name: _unquoted(value) for name, value in arguments.groupdict().items() if value is not None}
    if verb == "finish":
        fields["verdict"] = re.sub("[ -]", "_", fields["verdict"].lower())
    return ACTIONS.validate_python({"action_type": verb, **fields})


def _unquoted(text: str) -> str:
    match = re.fullmatch(r"""(["'])(.*)\1""", text.strip(), re.DOTALL)
    return match[2] if match else text.strip()


def write_action(action: Action) -> str:
    """The text that `read_action` reads back as this action."""
    match action:
        case RunCommand():
            return action.command
        case ReadLog():
            return f"read_log {action.service_name} {action.num_lines}"
        case SearchLogs():
            return f"search_logs {action.keyword}"
        case Diagnose():
            return f"diagnose {action.root_cause_service} {action.error_type} {action.explanation}".rstrip()
        case SuggestFix():
            return f"suggest_fix {action.fix_action}"
        case Finish():
            return f"finish {action.verdict} {action.summary}".rstrip()
        case _:
            assert_never(action)
