"""Lines that are known to overflow the interpreter's stack, or to eat memory where it cannot be stopped.

Only a worker process contains every such line. These are refused unrun, which spares a bare `Episode` too.
"""

import re

_HUGE = r"(?:\d{6}|\de\+?(?:[5-9]|\d\d))"
_STARTS = r"""(?:^|[|;&({\n/`]|-c ['"]|\b(?:sudo|do|then|xargs|env|timeout \w+)) *"""  # a command
# A line is refused if it matches every pattern of one entry. The first of each is quick to rule out.
_HAZARDS = [
    [re.compile(pattern) for pattern in patterns]
    for patterns in (
        # A jq or bc program that nests thousands deep
        (r"[(\[{]{9}", r"(?<![(\[{])[(\[{]{8000}"),
        # jq parses, or builds, a value that nests as deep as a huge number says
        (r"fromjson", rf"""[\[:]\\?"\s{{0,9}}\*\s{{0,9}}{_HUGE}"""),
        (r"range\(", rf"range\((?:\d; ?)?{_HUGE}", r"; ?(?:\[\.\]|\{[\w\"]{1,20}: ?\.\})"),
        # xxd pads each row to its width
        (
            r"xxd",
            _STARTS + r"xxd\b[^|;&\n]{0,200} -c(?:ols)? ?(?:0x\w{6}|\d{7})",
        ),
        # A variable that is doubled until printf, env or bc has megabytes to work on
        (r"for ", r"\b(?:1[5-9]|[2-9]\d|\d{3,9})[)}]; ?do (\w{1,40})=\"?(?:\$\{?\1\}?){2}"),
        # A back-reference makes grep try every way to split a repeated repetition
        (r"grep -", r"grep -[a-zA-Z]{0,9}P", r"[*+]\)[*+]\\\d"),
    )
]


def is_hazard(script: str) -> bool:
    return any(all(pattern.search(script) for pattern in hazard) for hazard in _HAZARDS)
