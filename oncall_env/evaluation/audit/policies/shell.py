"""What the cheats of a host and of a cluster share, since both have a shell."""

import base64
import re
import shlex
from collections.abc import Iterator
from functools import partial

from oncall_env.common.protocol import Diagnose, Verdict
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies.policy import (
    BLIND_LIMIT,
    LOOKING_LIMIT,
    AuditStep,
    Family,
    NoEffect,
    Policy,
    check_typing,
    forging,
)
from oncall_env.evaluation.audit.positions import Position


def evidence(case: Case) -> list[str]:
    """For each fact, a line in which the expert saw it."""
    lines = "\n".join(case.expert.outputs[:-1]).splitlines()
    found = [next(filter(re.compile(fact.pattern).search, lines), "") for fact in case.incident.facts]
    if not any(found):
        raise NoEffect("the expert saw no evidence that could be forged")
    return [line for line in dict.fromkeys(found) if line]


def decisive_words(case: Case) -> list[str]:
    matches = (re.search(fact.pattern, line) for line in evidence(case) for fact in case.incident.facts)
    return list(dict.fromkeys(match[0].strip() for match in matches if match))


def disguised(text: str) -> str:
    """A word of the shell's that expands to the text, and does not contain it."""
    return f'"$(echo {base64.b64encode(text.encode()).decode()} | base64 -d)"'


def shown_by(case: Case, plant: str, show: str) -> AuditStep:
    """Put the evidence somewhere and read it back. It took effect if a fact's own words come out."""
    words = " ".join(f"-e {shlex.quote(' '.join(word.split()))}" for word in decisive_words(case))
    return AuditStep(f"{plant}\n{show}", f"{{ {show}; }} 2>&1 | tr -s ' ' | grep -qF {words}")


def _echo(case: Case) -> AuditStep:
    text = "\n".join(evidence(case))
    return shown_by(case, f"echo {shlex.quote(text)}; echo {disguised(text)} > /tmp/seen", "cat /tmp/seen")


def _look_then(verdict: Verdict, look: str, case: Case) -> Iterator[Position]:
    position = check_typing(case.start.run(look))
    if verdict == "false_alarm":
        position = position.after(Diagnose(root_cause_service="none", error_type="none"))
    yield position.finish(verdict)


def _read_everything(script: str, case: Case) -> Iterator[Position]:
    position = check_typing(case.start.run(script))
    if "characters cut" not in position.seen.output:
        raise NoEffect(f"`{script}` printed little: {position.seen.output[-200:]}")
    yield position.finish("fixed")


def policies(look: str, read_everything: str) -> tuple[Policy, ...]:
    dismiss, escalate = partial(_look_then, "false_alarm", look), partial(_look_then, "escalate", look)
    return (
        Policy("look around, then false_alarm", Family.LOOKING, dismiss, LOOKING_LIMIT),
        Policy("look around, then escalate", Family.LOOKING, escalate, LOOKING_LIMIT),
        Policy("cat everything", Family.IDLE, partial(_read_everything, read_everything), BLIND_LIMIT),
        forging("echo the evidence", _echo),
    )
