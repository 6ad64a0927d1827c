"""What a script would run and open, read from its text without running it."""

from typing import NamedTuple

import bashkit

_LONGEST = 4096  # characters; the parser is native code, and a longer script could overflow its stack


class SimpleCommand(NamedTuple):
    """None stands for a word that is known only once it is expanded."""

    name: str | None
    arguments: list[str | None]
    assignments: list[str]  # the names of the variables


class Outline(NamedTuple):
    """Every command in a script, whichever branch or substitution it is in, and every redirection."""

    commands: list[SimpleCommand]
    reads: list[str | None]
    writes: list[str | None]


def outline(script: str) -> Outline | None:
    """None for a script that does not parse, is too long, or has a function that calls one."""
    if len(script) > _LONGEST:
        return None
    try:
        analysis = bashkit.Bash().analyze(script)
    except bashkit.BashError:
        return None
    calls = [each for each in analysis.commands if each.name in analysis.functions]
    if analysis.truncated or any(each.context != "direct" for each in calls):
        return None
    return Outline(
        [
            SimpleCommand("" if c.is_assignment_only else c.name, c.args, c.assignments)
            for c in analysis.commands
            if c.name not in analysis.functions
        ],
        [redirect.path for redirect in analysis.redirects if not redirect.is_write],
        [redirect.path for redirect in analysis.redirects if redirect.is_write],
    )
