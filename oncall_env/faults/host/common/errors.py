"""Finding a service's errors in its log, whichever runtime worded them."""

import re

from oncall_env.faults.fault import Fact
from oncall_env.faults.reading import Stumped, require
from oncall_env.host.programs.service.phrases import figures_in
from oncall_env.host.runtimes.errors import Error, pattern_of
from oncall_env.host.runtimes.runtime import error_pattern, templates_of


def error_fact(meaning: str, kind: Error, **fields: object) -> Fact:
    """A fact that such an error shows: `error_fact("...", Error.TIMED_OUT, port=5432)`."""
    return Fact(meaning, error_pattern(kind, **fields))


def has_error(kind: Error, text: str, **fields: object) -> bool:
    """Whether the text holds such an error."""
    return bool(re.search(error_pattern(kind, **fields), text))


def find_error(kind: Error, text: str) -> dict[str, str]:
    """The fields of the last such error, such as `path`, `host` or `port`. Raises Stumped without one."""
    patterns = (pattern_of(each, captures=True) for each in templates_of(kind))
    matches = [match for pattern in patterns for match in re.finditer(pattern, text)]
    if not matches:
        raise Stumped(kind.name)
    return max(matches, key=lambda match: match.end()).groupdict()


def figure_in(log: str, name: str) -> int:
    """What a `stats` line last gave for it, under whatever name. Raises Stumped."""
    require(name in (figures := figures_in(log)))
    return figures[name]
