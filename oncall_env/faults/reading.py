"""How an expert runs a command and reads its output."""

import re

from oncall_env.common.protocol import Play, ReadLog, RunCommand


class Stumped(Exception):
    """The output does not show what the expert was looking for."""


def run(command: str) -> Play[str]:
    """Run a command line and return its output: `text = yield from run("df -h")`."""
    return (yield RunCommand(command=command)).output


def read_log(name: str, count: int) -> Play[str]:
    """Read the last `count` lines of a service's log, and return them."""
    return (yield ReadLog(service_name=name, num_lines=count)).output


def require(condition: object) -> None:
    """Raise Stumped unless the condition holds."""
    if not condition:
        raise Stumped


def find(pattern: str, text: str) -> str:
    """The first group of the pattern's last match in `text`. Raises Stumped where there is none."""
    matches = [match[1] for match in re.finditer(pattern, text, re.MULTILINE)]
    if not matches:
        raise Stumped(pattern)
    return matches[-1]
