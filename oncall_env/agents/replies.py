"""Finds the one action in a model's reply, however the model dressed it."""

import re
from contextlib import suppress
from itertools import dropwhile, takewhile
from textwrap import dedent

from oncall_env.agents.thoughts import without_thoughts
from oncall_env.agents.tool_calls import action_from_json, call_in_text
from oncall_env.agents.verbs import USAGE, NoAction, read_action, starts_with_verb, write_action
from oncall_env.common.protocol import Action, RunCommand

HINT = "Your reply held no action. Send one shell command in a ```bash block, or " + USAGE["finish"]
_TOOLS_HINT = "Your reply held no tool call. Call a tool, or call finish to end the episode."

_FENCE = re.compile(
    r"```(?:(?P<language>[\w-]*)[ \t]*\n|(?:bash|sh|json) )?(?P<body>.*?)(?:```|\Z)", re.DOTALL
)
_ACTION_LANGUAGES = {"bash", "sh", "shell", "zsh", "console", "json"}
_TAG = re.compile(r"<(tool_call|action|command|bash)>(?P<body>.*?)(?:</\1>|\Z)", re.DOTALL)
_JSON = re.compile(r'^[ \t]*(?=\{\s*")', re.MULTILINE)
_LABEL = re.compile(r"^\**(?:action|command)\**:\**\s*", re.IGNORECASE | re.MULTILINE)
_WRAPPED = re.compile(r"^(`|\*\*)([^`\n]+)\1\.?$", re.MULTILINE)
_PROPOSED = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:run|execute|try|with):? `([^`\n]+)`", re.IGNORECASE
)
_PROMPT = re.compile(r"(?:\$|\w+@[\w.-]+:\S*[#$]) +")
# Sentences open with a capital, a digit or a bullet. Commands do not, unless they set a variable.
_COMMAND = re.compile(r"""[a-z_][\w.+-]*(?:[\s;|&<>(]|$)|\w+=|\.{0,2}/|[.:\[{] |\[\[ |\(|"?\$[\w({]""")
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")


def parse_reply(reply: str) -> Action:
    """The first action in a reply. Raises `NoAction`, with a hint for the model, when there is none."""
    text = without_thoughts(reply).replace("\r\n", "\n")
    if starts_with_verb(text):
        return read_action(text)
    first_fence = text.find("```")
    # What looks like a call inside a command's block is only part of that command.
    if call := call_in_text(text, before=len(text) if first_fence < 0 else first_fence):
        return call
    block = _marked_block(text)
    if block is not None:
        return action_from_json(block) if _JSON.match(block) else _from_lines(block.split("\n"))
    return _from_prose(_LABEL.sub("", text))


def parse_call(text: str) -> Action:
    """A tool call that was left in the text. A command that the text only shows is none. Raises NoAction."""
    before_fence = text.partition("```")[0]
    if call := call_in_text(text, before=len(before_fence)):
        return call
    _, tag, tagged = text.partition("<tool_call>")
    written = (tagged if tag and tag in before_fence else text).strip()
    if not _JSON.match(written):
        raise NoAction(_TOOLS_HINT)
    return action_from_json(written)


def write_reply(action: Action) -> str:
    """The plainest reply that is read as this very action."""
    text = f"```bash\n{action.command}\n```" if isinstance(action, RunCommand) else write_action(action)
    with suppress(NoAction):
        if parse_reply(text) == action:
            return text
    # Escaped, so that nothing inside is taken for a fence, a tag or a thought.
    return action.model_dump_json().replace("`", "\\u0060").replace("<", "\\u003c").replace("[", "\\u005b")


def reads_as_an_answer(text: str) -> bool:
    """As opposed to a thought, which weighs several commands, or goes on after one."""
    text = text.strip()
    blocks = [*_FENCE.finditer(text), *_TAG.finditer(text)]
    if starts_with_verb(text) or not blocks:
        return _opens_action(text) and (starts_with_verb(text) or "\n\n" not in text)
    return len(blocks) == 1 and blocks[0].end() == len(text)


def open_heredoc(lines: list[str]) -> str | None:
    """The word that must still come to end a here-document, if these lines leave one open."""
    awaited = None
    for line in lines:
        if awaited is None:
            awaited = match[1] if (match := _HEREDOC.search(line)) else None
        elif line.strip() == awaited:
            awaited = None
    return awaited


def _marked_block(text: str) -> str | None:
    fences = list(_FENCE.finditer(text))
    # A model often quotes a log in a plain fence before it gives its command in a named one.
    named = [fence for fence in fences if (fence["language"] or "").lower() in _ACTION_LANGUAGES]
    plain = [fence for fence in fences if not fence["language"]]
    blocks = [*named, *_TAG.finditer(text), *plain]
    return dedent(blocks[0]["body"]).strip() if blocks else None


def _from_prose(text: str) -> Action:
    lines = _WRAPPED.sub(r"\2", text).split("\n")
    lines = list(dropwhile(lambda line: not _opens_action(line.strip()), lines))
    if not lines:
        proposed = _PROPOSED.findall(text)
        return _from_lines(proposed if len(proposed) == 1 else [])
    found = "\n".join(lines).strip()
    if _JSON.match(found):
        return action_from_json(found)
    if starts_with_verb(found):
        return read_action(found)
    kept = lines[:1]
    for line in lines[1:]:
        if not open_heredoc(kept) and (not line.strip() or re.match(r"[A-Z][a-z']*[ ,:]", line)):
            break
        kept.append(line)
    return _from_lines(kept)


def _opens_action(line: str) -> bool:
    return starts_with_verb(line) or line == "{" or any(p.match(line) for p in (_JSON, _PROMPT, _COMMAND))


def _from_lines(lines: list[str]) -> Action:
    lines = list(dropwhile(lambda line: not line.strip() or line.startswith("#"), lines))
    if not lines:
        raise NoAction(HINT)
    prompted = _PROMPT.match(lines[0]) is not None
    kept = [_without_prompt(lines[0])]
    if starts_with_verb(kept[0]):
        return read_action("\n".join(kept + list(takewhile(str.strip, lines[1:]))))
    for line in lines[1:]:
        if open_heredoc(kept) or kept[-1].endswith("\\"):
            kept.append(line)
        elif starts_with_verb(_without_prompt(line)) or (prompted and not _PROMPT.match(line)):
            break  # a second action, or the output that the model imagines
        else:
            kept.append(_without_prompt(line))
    return read_action("\n".join(kept))


def _without_prompt(line: str) -> str:
    return line[match.end() :] if (match := _PROMPT.match(line)) else line
