"""The expert. It reads observations and nothing else: it is not even told which task it is playing."""

from contextlib import suppress
from typing import Any, TypeVar

from oncall_env.common.protocol import Diagnose, Finish, Observation, Play
from oncall_env.faults.fault import DEEP, Fault, TaskKind, faults_of
from oncall_env.faults.host.common.fault import DeepFault
from oncall_env.faults.host.deep.latent.check import closing_check
from oncall_env.faults.reading import Stumped

_MOST_FAULTS = 4

T = TypeVar("T")
_Seen = dict[str, Observation]


def expert(first: Observation) -> Play[None]:
    """Play until the episode ends, which in triage comes before a verdict."""
    play = _respond(first)
    seen = yield next(play)
    while not seen.done:
        seen = yield play.send(seen)


def kind_of(first: Observation) -> TaskKind:
    rules = first.task_description
    return "triage" if "suggest_fix" in rules else "cluster" if "kubectl" in rules else "host"


def _respond(first: Observation) -> Play[None]:
    """Survey, let the suspected fault's expert repair it, verify, and go round again if need be."""
    # Held-out faults and other packages' come last, so that they never show in the transcripts of the rest.
    # The budget of steps tells the tier, whose faults come first.
    is_deep = first.steps_left >= DeepFault.max_steps
    faults = sorted(
        faults_of(kind_of(first)),
        key=lambda f: (not f.is_built_in, (f.tier == DEEP) != is_deep, f.held_out, f.precedence),
    )
    survey, findings, seen = None, list[str](), _Seen()
    with suppress(Stumped):
        for _ in range(_MOST_FAULTS):
            survey = yield from _recalling(faults[0].survey(first, survey), seen)
            fault, lead = yield from _recalling(_first_confirmed(faults, survey), seen)
            culprit, summary, cause = fault.finding(lead)
            if not findings:
                yield Diagnose(
                    root_cause_service=culprit, error_type=cause or fault.cause, explanation=summary
                )
            findings.append(summary)
            yield from fault.repair(lead)
            seen.clear()
            if fault.verdict != "fixed" or (yield from _recalling(fault.verify(survey), seen)):
                if fault.tier == DEEP:
                    findings += yield from closing_check(survey, first.available_services)
                yield Finish(verdict=fault.verdict, summary=" ".join(findings))
                return
    yield Finish(verdict="escalate", summary=" ".join([*findings, "I could not find what is still wrong."]))


def _first_confirmed(faults: list[Fault[Any, Any]], survey: object) -> Play[tuple[Fault[Any, Any], object]]:
    for fault in faults:
        if fault.suspected(survey):
            with suppress(Stumped):
                return fault, (yield from fault.investigate(survey))
    raise Stumped


def _recalling(play: Play[T], seen: _Seen) -> Play[T]:
    """What has been asked since the last repair is not asked again."""
    try:
        action = next(play)
        while True:
            key = action.model_dump_json()
            if key not in seen:
                seen[key] = yield action
            action = play.send(seen[key])
    except StopIteration as stop:
        result: T = stop.value
        return result
