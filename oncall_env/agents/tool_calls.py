"""Tool calls as actions, whether the endpoint parsed them or left them in the text."""

import json
import re
import shlex
from typing import Any

from pydantic import ValidationError

from oncall_env.agents.verbs import USAGE, NoAction
from oncall_env.common.protocol import ACTIONS, Action

_NAME = r"(?P<name>[\w.-]{1,80})"
# Where each family of models opens a call. Its arguments follow, as JSON or as tags.
_OPENINGS = [
    re.compile(pattern)
    for pattern in (
        rf"""<(?:\w+:)?(?:function|invoke)(?:=| name=)["']?{_NAME}["']?>""",  # Qwen, Llama, MiniMax
        rf"<tool_call>\s*{_NAME}\s*(?=<arg_key>)",  # GLM
        rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?(?=\{{)",  # Mistral
        rf"\bto={_NAME}[^{{}}]{{0,80}}<\|message\|>",  # gpt-oss
        rf"<\|tool_call_begin\|>\s*{_NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>",  # Kimi
        rf"tool.call.begin.>(?:function<.tool.sep.>)?{_NAME}\s*(?:<.tool.sep.>|```json)",  # DeepSeek
    )
]
_CLOSING = re.compile(r"</(?:\w+:)?(?:function|invoke|tool_call)>")
_TAGGED_ARGUMENT = re.compile(
    r"""(?:<(?:\w+:)?parameter(?:=| name=)["']?(\w+)[^>]{0,40}>|<arg_key>(\w+)</arg_key>\s*<arg_value>)"""
    r"(.*?)(?:</(?:\w+:)?(?:parameter|arg_value)>|\Z)",
    re.DOTALL,
)
_JSON_CALL = re.compile(r"\[TOOL_CALLS\]\s*\[\s*(?=\{)|<\|python_tag\|>\s*(?=\{)")
_COMMAND_KEYS = ("command", "cmd", "commands")
_TEXT_KEYS = ("script", "input", "code")  # which hold a command only in a call to a shell
_SHELL = re.compile(
    r"(\b|_)(ba|z)?sh(\b|_)|shell|terminal|console|command|cmd|^(exec|execute|run)$", re.IGNORECASE
)


def call_in_text(text: str, shown: str) -> Action | None:
    """The first call that starts where `shown`, a copy of the text, is not blank. Raises NoAction."""
    openings = (match for pattern in (_JSON_CALL, *_OPENINGS) for match in pattern.finditer(text))
    counting = (match for match in openings if shown[match.start() : match.start() + 1].strip())
    first = min(counting, key=lambda match: match.start(), default=None)
    if first is None:
        return None
    if first.re is _JSON_CALL:
        return action_from_json(text[first.end() :])
    body = _CLOSING.split(text[first.end() :], maxsplit=1)[0].strip()
    if not body.startswith("<"):
        return action_of_call(first["name"], body)
    tagged = {key or other: value.strip() for key, other, value in _TAGGED_ARGUMENT.findall(body)}
    return _validated(_fields_of_call(first["name"], tagged))


def action_of_call(name: str, arguments: str) -> Action:
    """Raises NoAction."""
    return _validated(_fields_of_call(name, arguments))


def action_from_json(text: str) -> Action:
    """An action, or a call, at the start of `text`. Raises NoAction."""
    data = _decoded(text)
    data = next((data[key] for key in ("action", "function") if isinstance(data.get(key), dict)), data)
    name = data.get("tool") or data.get("name") or data.get("action")
    if not isinstance(name, str):
        return _validated(data)
    arguments = next((data[key] for key in ("arguments", "parameters", "args") if key in data), data)
    return _validated(_fields_of_call(name, arguments))


def _decoded(text: str) -> Any:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text.strip())[0]
    except (ValueError, RecursionError) as error:
        raise NoAction(f"Not valid JSON: {error}.") from error


def _fields_of_call(name: str, arguments: Any) -> dict[str, Any]:
    while isinstance(arguments, str) and re.match(r'\s*(\{\s*("|\}|$)|"\{)', arguments):
        arguments = _decoded(arguments)
    fields = arguments if isinstance(arguments, dict) else {"input": arguments}
    name = name.rpartition(".")[2]
    keys = _COMMAND_KEYS + _TEXT_KEYS if _SHELL.search(name) else _COMMAND_KEYS
    key = next((key for key in keys if key in fields), None)
    # Models call the shell by many names. An editor's `command`, such as "view", comes with a path.
    is_shell = name == "run_command" or (name not in USAGE and "python" not in name and "path" not in fields)
    if key and is_shell:
        return {
            "action_type": "run_command",
            "command": _command_line(fields[key], is_argv=key != "commands"),
        }
    return {**fields, "action_type": name}


def _command_line(command: Any, *, is_argv: bool) -> Any:
    match command:
        case [str(shell), "-c" | "-lc", str(script)] if shell.endswith("sh"):
            return script
        case list() if all(isinstance(word, str) for word in command):
            return shlex.join(command) if is_argv and len(command) > 1 else "\n".join(command)
    return command


def _validated(fields: dict[str, Any]) -> Action:
    try:
        return ACTIONS.validate_python(fields, extra="ignore")
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise NoAction(f"Not an action: {field + ': ' if field else ''}{problem['msg']}.") from error
