"""What a model wrote for itself. Nothing in it is ever an action."""

import re

_TAG = r"(?:\w+:)?(think|thinking|thought|reasoning|analysis|scratchpad)"
_OPENS = re.compile(
    rf"<{_TAG}(?: [^<>]{{0,80}})?>|\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought)\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought|\A(?-i:analysis(?=[A-Z]))",
    re.IGNORECASE,
)
# gpt-oss opens another channel. Where a server drops its special tokens, the words run together.
_CLOSES = re.compile(
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought)\|>|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal|<\|start\|>assistant(?=[^\n]{0,40}to=)",
    re.IGNORECASE,
)
_END_OF_TURN = re.compile(r"<\|(?:return|end|call)\|>\s*\Z")


def without_thoughts(reply: str) -> str:
    """Some chat templates open the thought themselves, and a reply may end inside one."""
    kept, start = "", 0
    opening = _opening(reply, start)
    for closing in _CLOSES.finditer(reply):
        is_opened = opening and opening.start() < closing.start()
        if _is_quoted(closing) or (opening and is_opened and _is_nested(opening, closing)):
            continue
        kept = kept + reply[start : opening.start()] if opening and is_opened and opening[1] else ""
        start = closing.end()
        if is_opened:
            opening = _opening(reply, start)
    return _END_OF_TURN.sub("", kept + reply[start : opening.start() if opening else None]).strip()


def _opening(reply: str, start: int) -> re.Match[str] | None:
    found = _OPENS.search(reply, start)
    if found and reply.count("```", start, found.start()) % 2 and (end := reply.find("```", found.end())) > 0:
        return _OPENS.search(reply, end)  # the first was part of a command
    return found


def _is_quoted(tag: re.Match[str]) -> bool:
    """As in `grep '</analysis>' file`."""
    return tag.string[tag.start() - 1 : tag.start()] + tag.string[tag.end() : tag.end() + 1] in ("''", '""')


def _is_nested(opening: re.Match[str], closing: re.Match[str]) -> bool:
    """As `</analysis>` is inside `<think>`."""
    outer, inner = (opening[1] or "think").lower(), (closing[1] or "think").lower()
    return outer != inner and not inner.startswith("think")
