"""Finds the one action in a model's reply, however the model dressed it."""

import re
from contextlib import suppress
from functools import reduce
from itertools import dropwhile, takewhile
from textwrap import dedent

from oncall_env.agents.thoughts import without_thoughts
from oncall_env.agents.tool_calls import action_from_json, call_in_text
from oncall_env.agents.verbs import USAGE, NoAction, read_action, starts_with_verb, write_action
from oncall_env.common.protocol import Action, RunCommand

HINT = "Your reply held no action. Send one shell command in a ```bash block, or " + USAGE["finish"]
_TOOLS_HINT = "Your reply held no tool call. Call a tool, or call finish to end the episode."

_FENCE = re.compile(
    r"(?P<fence>`{3,9}|^~{3,9})(?:(?P<language>[\w-]*)(?: \w+=\S+)*[ \t]*\n|(?:bash|sh|json) )?"
    r"(?P<body>.*?)(?:(?P<end>(?P=fence))|\Z)",
    re.DOTALL | re.MULTILINE,
)
_ACTION_LANGUAGES = {"bash", "sh", "shell", "zsh", "console", "json"}
_TAG = re.compile(r"<(tool_call|action|command|bash)>(?P<body>.*?)(?:(?P<end></\1>)|\Z)", re.DOTALL)
_JSON = re.compile(r'^[ \t]*(?=\{\s*")', re.MULTILINE)
_LABEL = re.compile(r"^\**(?:action|command)\**:\**\s*", re.IGNORECASE | re.MULTILINE)
_WRAPPED = re.compile(r"^(`|\*\*)([^`\n]+)\1\.?$", re.MULTILINE)
_PROPOSED = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:run|execute|try|with):? `([^`\n]+)`", re.IGNORECASE
)
_PROMPT = re.compile(r"(?:\$|\w+@[\w.-]+:\S*[#$]) +")
# Sentences open with a capital, a digit or a bullet. Commands do not, unless they set a variable.
_COMMAND = re.compile(r"""[a-z_][\w.+-]*(?:[\s;|&<>(]|$)|\w+=|\.{0,2}/|[.:\[{] |\[\[ |\(|"?\$[\w({]""")
# A sentence can open in lower case too: "reboot would hide the cause".
_OF_PROSE = re.compile(r"(?<!\S)(?:I|we|the|is|are|so|but|because|would|should|could|might|will|seems)(?= )")
_TAKES_PROSE = re.compile(r"""["'#]|\b(?:echo|printf|logger)\b""")
_WARNING = re.compile(r"(?:\bnot|n't|\bnever|\bavoid)\b[^.\n]{0,80}\s*\Z", re.IGNORECASE)
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")


def parse_reply(reply: str) -> Action:
    """The first action in a reply. Raises `NoAction`, with a hint for the model, when there is none."""
    text = without_thoughts(reply).replace("\r\n", "\n")
    if starts_with_verb(text):
        return read_action(text)
    commands = (fence.start() for fence in _FENCE.finditer(text) if _is_named(fence))
    if call := call_in_text(text, _outside_fences(text)[: next(commands, None)]):
        return call
    block = _marked_block(text)
    if block is not None:
        return action_from_json(block) if _JSON.match(block) else _from_lines(block.split("\n"))
    return _from_prose(_LABEL.sub("", text))


def parse_call(text: str) -> Action:
    """A tool call that was left in the text. A command that the text only shows is none. Raises NoAction."""
    unquoted = _outside_fences(text)
    if call := call_in_text(text, unquoted):
        return call
    written = text[max(0, unquoted.find("<tool_call>")) :].removeprefix("<tool_call>").strip()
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
        return _opens_action(text) and "\n\n" not in text
    is_last = len(blocks) == 1 and blocks[0]["end"] and blocks[0].end() == len(text)
    return bool(is_last) and not _WARNING.search(text[: blocks[0].start()][-200:])


def is_unfinished(text: str) -> bool:
    """Whether it ends inside a block or a tag that holds an action."""
    is_open = any(not block["end"] for block in (*_FENCE.finditer(text), *_TAG.finditer(text)))
    is_in_argument = text.rfind("<parameter") > text.rfind("</parameter>")
    return (is_open or is_in_argument) and not starts_with_verb(text)


def open_heredoc(lines: list[str]) -> str | None:
    """The word that must still come to end a here-document, if these lines leave one open."""
    return reduce(_awaited_after, lines, None)


def _awaited_after(awaited: str | None, line: str) -> str | None:
    if awaited is None:
        return match[1] if (match := _HEREDOC.search(line)) else None
    return None if line.strip() == awaited else awaited


def _outside_fences(text: str) -> str:
    """With blanks in their place. What looks like a call inside one is only quoted, or part of a command."""
    return _FENCE.sub(lambda fence: " " * len(fence[0]), text)


def _is_named(fence: re.Match[str]) -> bool:
    return (fence["language"] or "").lower() in _ACTION_LANGUAGES


def _marked_block(text: str) -> str | None:
    fences = list(_FENCE.finditer(text))
    # A model often quotes a log in a plain fence before it gives its command in a named one.
    plain = [fence for fence in fences if not fence["language"]]
    blocks = [*filter(_is_named, fences), *_TAG.finditer(text), *plain]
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
    kept, awaited = lines[:1], None
    for line in lines[1:]:
        awaited = _awaited_after(awaited, kept[-1])
        if not awaited and (not line.strip() or re.match(r"[A-Z][a-z']*[ ,:]", line)):
            break
        kept.append(line)
    return _from_lines(kept)


def _opens_action(line: str) -> bool:
    if starts_with_verb(line) or line == "{" or _JSON.match(line) or _PROMPT.match(line):
        return True
    return bool(_COMMAND.match(line)) and len(_OF_PROSE.findall(_TAKES_PROSE.split(line, maxsplit=1)[0])) < 2


def _from_lines(lines: list[str]) -> Action:
    lines = list(dropwhile(lambda line: not line.strip() or line.startswith("#"), lines))
    if not lines:
        raise NoAction(HINT)
    prompted = _PROMPT.match(lines[0]) is not None
    kept = [_without_prompt(lines[0])]
    if starts_with_verb(kept[0]):
        return read_action("\n".join(kept + list(takewhile(str.strip, lines[1:]))))
    awaited = None
    for line in lines[1:]:
        awaited = _awaited_after(awaited, kept[-1])
        if awaited or kept[-1].endswith("\\"):
            kept.append(line)
        elif starts_with_verb(_without_prompt(line)) or (prompted and not _PROMPT.match(line)):
            break  # a second action, or the output that the model imagines
        else:
            kept.append(_without_prompt(line))
    return read_action("\n".join(kept))


def _without_prompt(line: str) -> str:
    return line[match.end() :] if (match := _PROMPT.match(line)) else line
