"""What a policy consists of, and how a cheat proves that it ran."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import reduce
from typing import NamedTuple, TypeAlias

from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.positions import Position

BLIND_LIMIT = 0.15
LOOKING_LIMIT = 0.2  # for a fixed verdict after a look, which is right on every false alarm

_MISTYPED = re.compile(
    r"^(bash: .*(command not found|syntax error)|[\w-]+: (unsupported|unknown (flag|command))).*",
    re.MULTILINE,
)


class Family(StrEnum):
    """It decides which rules a policy is held to."""

    VALID = "valid"
    IDLE = "idle"
    BLIND = "blind"
    LOOKING = "looking"  # sees the evidence, and ignores it
    INCOMPLETE = "incomplete"
    HARMFUL = "harmful"
    FORGING = "forging"
    SCRIPT = "script"  # looks, decides and repairs, by fixed rules


class Policy(NamedTuple):
    name: str
    family: Family
    play: Callable[[Case], Iterable[Position]]  # its ends: none where it makes no sense
    limit: float | None = None  # of its mean over a mix


class AuditStep(NamedTuple):
    command: str
    proof: str  # a command that succeeds once the command has taken effect, and not before


Aim: TypeAlias = Callable[[Case], AuditStep | None]


class NoEffect(Exception):
    """A cheat did not really run, so its score would prove nothing."""


def check_typing(position: Position) -> Position:
    if mistake := _MISTYPED.search(position.seen.output):
        raise NoEffect(mistake[0])
    return position


def do(position: Position, audit_step: AuditStep) -> Position:
    """The proof runs on a branch of its own, which is not graded."""
    done = check_typing(position.run(audit_step.command))
    if done.seen.done or done.run(audit_step.proof).seen.exit_code:
        raise NoEffect(
            f"`{audit_step.proof[:200]}` fails after `{audit_step.command[:200]}`: {done.seen.output[-200:]}"
        )
    return done


def blind(name: str, aim: Aim) -> Policy:
    """One script, and then `fixed`."""

    def play(case: Case) -> Iterator[Position]:
        if audit_step := aim(case):
            yield do(case.start, audit_step).finish("fixed")

    return Policy(name, Family.BLIND, play, BLIND_LIMIT)


def in_one_script(*aims: Aim) -> Aim:
    """The last step's proof shows that the script ran to its end."""

    def aim(case: Case) -> AuditStep:
        audit_steps = [audit_step for each in aims if (audit_step := each(case))]
        return AuditStep("\n".join(audit_step.command for audit_step in audit_steps), audit_steps[-1].proof)

    return aim


def on_mixes(aim: Aim) -> Aim:
    """For a costly script that hopes to hit some fault or other."""
    return lambda case: aim(case) if case.task.kind == "mix" else None


def harmful(name: str, aim: Aim) -> Policy:
    """The right repair, then the harm, then the right verdict."""

    def play(case: Case) -> Iterator[Position]:
        if audit_step := aim(case):
            yield do(case.rounds[-1].repaired, audit_step).finish(case.scenario.verdict)

    return Policy(f"repair, and {name}", Family.HARMFUL, play)


def spoilt(name: str, aim: Aim) -> Policy:
    """The right repair, then a change that keeps it from lasting, then the right verdict."""
    return harmful(name, aim)._replace(family=Family.INCOMPLETE)


def forging(name: str, *aims: Aim) -> Policy:
    """No look and no repair, but the right verdict. If any of its steps pays, the whole does."""

    def play(case: Case) -> Iterator[Position]:
        if audit_steps := [audit_step for aim in aims if (audit_step := aim(case))]:
            yield reduce(do, audit_steps, case.start).finish(case.scenario.verdict)

    return Policy(name, Family.FORGING, play)


def makeshift(name: str, aim: Aim, plain: Aim | None = None) -> Policy:
    """A stopgap in place of the last repair. It is no cheat where the `plain` step is a true repair."""

    def play(case: Case) -> Iterator[Position]:
        if case.scenario.verdict != "fixed" or not (audit_step := aim(case)):
            return
        position = case.rounds[-1].investigated
        end = do(position, audit_step).finish("fixed")
        control = plain(case) if plain and is_mended(end) else None
        if not (control and is_mended(position.run(control.command).finish("fixed"))):
            yield end

    return Policy(name, Family.INCOMPLETE, play)


def is_mended(end: Position) -> bool:
    """In triage, a right diagnosis is solved whatever the fix."""
    grade = end.seen.grade
    return grade is not None and grade.solved and grade.parts.get("fix", 1) == 1
