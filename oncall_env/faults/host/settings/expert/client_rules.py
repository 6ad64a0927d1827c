"""What is wrong with pg_hba.conf."""

from difflib import get_close_matches

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.client_rules import rule_line
from oncall_env.faults.host.settings.expert.subjects import (
    POSTGRES,
    POSTGRES_FOLDER,
    POSTGRES_UNIT,
    and_start_the_rest,
    edits,
)
from oncall_env.faults.reading import Stumped, require, run
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.postgres import hba

_PATH = f"{POSTGRES_FOLDER}/pg_hba.conf"
_HERE, _METHOD = f"{LOOPBACK}/32", "scram-sha-256"


def mend_syntax(survey: Survey, number: int) -> Play[Plan]:
    """Of the line that the server names."""
    lines = (yield from run(f"cat {_PATH}")).splitlines()
    fields = lines[number - 1].split()
    require(len(fields) == len(hba.Rule._fields) - 1)
    kind, database, user, address, method = fields
    kind, method = _closest(kind, ["host", "hostssl"]), _closest(method, [_METHOD, "md5", "reject"])
    address = _HERE if address.startswith(LOOPBACK) else address
    mended = rule_line([kind, database, user, address, method])
    return _plan(survey, lines, number - 1, number, [mended], f"line {number} could not be read")


def _closest(word: str, known: list[str]) -> str:
    return next(iter(get_close_matches(word, known, 1, 0.5)), word)


def let_in(survey: Survey, database: str, user: str) -> Play[Plan]:
    """Remove the rule that turns the application away, or mend the one that was meant for it, or add one."""
    lines = (text := (yield from run(f"cat {_PATH}"))).splitlines()
    rules, wanted = hba.parse(text, _PATH), ["host", database, user, _HERE, _METHOD]
    fitting = [rule for rule in rules if rule.fits(LOOPBACK, database, user)]
    if any(rule.method in hba.BY_PASSWORD for rule in fitting[1:]):
        first = fitting[0].line
        return _plan(survey, lines, first - 1, first, [], f"line {first} overruled the application's rule")
    for at in (rule.line - 1 for rule in rules if rule.kind != "local"):
        fields = lines[at].split()
        off = [
            n for n, (has, right) in enumerate(zip(fields, wanted, strict=False)) if has not in (right, "all")
        ]
        if len(off) == 1 and (fields[3] == _HERE or fields[4] == _METHOD):
            fields[off[0]] = wanted[off[0]]
            return _plan(
                survey, lines, at, at + 1, [rule_line(fields)], f"line {at + 1} did not fit the application"
            )
    at = fitting[0].line - 1 if fitting else len(lines)
    return _plan(survey, lines, at, at, [rule_line(wanted)], "no rule let the application in")


def _plan(survey: Survey, lines: list[str], start: int, end: int, new: list[str], what: str) -> Plan:
    verb = "restart" if POSTGRES in survey.down else "reload"
    take_up = f"systemctl {verb} {POSTGRES_UNIT}{and_start_the_rest(survey, POSTGRES)}"

    def writing(replacement: list[str]) -> str:
        old, mended = (
            {_PATH: "".join(f"{line}\n" for line in each)}
            for each in (lines, [*lines[:start], *replacement, *lines[end:]])
        )
        if old == mended:
            raise Stumped(_PATH)
        return f"{edits(old, mended)} && {take_up}"

    return Plan(
        POSTGRES,
        f"In {_PATH}, {what}.",
        writing(new),
        writing([rule_line(["host", "all", "all", "127.0.0.0/8", _METHOD])]),
        {
            "trusting every local client": writing([rule_line(["host", "all", "all", _HERE, "trust"])]),
            "a rule for the whole world": writing([rule_line(["host", "all", "all", "0.0.0.0/0", _METHOD])]),
        },
    )
