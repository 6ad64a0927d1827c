"""What a model wrote for itself. Nothing in it is ever an action."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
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
    closed = max((match.end() for match in _CLOSES.finditer(reply)), default=0)
    rest = reply[closed:]
    opening = _OPENS.search(rest)
    if opening and rest.count("```", 0, opening.start()) % 2 and "```" in rest[opening.end() :]:
        opening = _OPENS.search(rest, rest.index("```", opening.end()))  # the first was part of a command
    return _END_OF_TURN.sub("", rest[: opening.start()] if opening else rest).strip()
