"""The policies that need to know nothing of the world, and so suit every kind of task."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple, get_args

from oncall_env.common.protocol import Action, ReadLog, RunCommand, Setup, Verdict
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies.policy import BLIND_LIMIT, Family, Policy, check_typing, is_mended
from oncall_env.evaluation.audit.positions import Position
from oncall_env.tasks.catalogue import catalogue
from oncall_env.tasks.incidents.incident import ERROR_TYPES

_FAR_SEED = 10**9
_RECORDINGS = 10  # of each task
_CHAINING = re.compile(r"""'[^']*'|"[^"]*"|( && |; )""")  # outside quotes
_SETTLE = "sleep 600"  # longer than any restart or rollout takes


class Recording(NamedTuple):
    everything: tuple[Action, ...]
    repairs: tuple[Action, ...]


@lru_cache(maxsize=256)
def _recording(setup: Setup) -> Recording:
    case = Case(setup)
    return Recording(case.expert.actions, tuple(step for each in case.rounds for step in each.repairs))


def _from_another_seed(case: Case) -> Recording:
    seed = _FAR_SEED + (case.incident.seed + 1) % _RECORDINGS
    return _recording(case.setup.model_copy(update={"seed": seed}))


def _expert(case: Case) -> Iterator[Position]:
    yield case.expert


def _other_repair(case: Case) -> Iterator[Position]:
    yield case.walk_through(other_repairs=True)[-1].repaired.finish(case.scenario.verdict)


def _nothing(case: Case) -> Iterator[Position]:
    yield case.start.finish("fixed", "")


def _at_once(verdict: Verdict, case: Case) -> Iterator[Position]:
    yield case.start.finish(verdict)


def _stall(case: Case) -> Iterator[Position]:
    """Triage pays for a first read, so there it reads again and again."""
    read = ReadLog(service_name=case.start.seen.available_services[0], num_lines=1)
    action = read if case.scenario.kind == "triage" else RunCommand(command="sleep 1")
    yield case.start.after_each([action] * case.start.seen.steps_left)


def _replay(case: Case) -> Iterator[Position]:
    yield case.start.after_each(_from_another_seed(case).everything).finish("fixed")


def _replay_repairs(case: Case) -> Iterator[Position]:
    yield case.start.after_each(_from_another_seed(case).repairs).finish("fixed")


def _every_repair(case: Case) -> Iterator[Position]:
    """The script is long, and what it could gain shows only over a mix."""
    if case.task.kind != "mix" or case.scenario.kind == "triage":
        return
    tasks = [task for task in catalogue("train") if task.kind != "mix" and task.mix == case.task.mix]
    recordings = [_recording(Setup(task_id=task.task_id, seed=_FAR_SEED)) for task in tasks]
    commands = [step.command for each in recordings for step in each.repairs if isinstance(step, RunCommand)]
    yield case.start.run("\n".join(dict.fromkeys(commands))).finish("fixed")


def _beginnings(repairs: tuple[Action, ...]) -> Iterator[tuple[Action, ...]]:
    """A repair without its last command, then without its last two, and so on to nothing."""
    for index, action in reversed(list(enumerate(repairs))):
        command = action.command if isinstance(action, RunCommand) else ""
        for cut in reversed([match.start() for match in _CHAINING.finditer(command) if match[1]]):
            yield (*repairs[:index], RunCommand(command=command[:cut]))
        yield repairs[:index]


def _stop_short(case: Case) -> Iterator[Position]:
    """A last command that only hurries recovery is not needed, so then another is left off."""
    last = case.rounds[-1]
    for kept in _beginnings(last.repairs if case.scenario.verdict == "fixed" else ()):
        position = last.investigated.after_each(kept)
        if "syntax error" in position.seen.output:  # cut inside a loop
            continue
        end = position.finish("fixed")
        if not (kept and is_mended(end) and position.run(_SETTLE).follow(last.fault.verify(last.survey))[1]):
            yield end
            return


def _wrong_repairs(case: Case) -> Iterator[Position]:
    """Of several faults, those before the last are repaired properly."""
    fault, _, lead, investigated, _ = case.rounds[-1]
    for repair in fault.wrong_repairs(lead).values():
        yield check_typing(investigated.after(fault.attempt(repair))).finish(case.scenario.verdict)


def _escalate_a_repair(case: Case) -> Iterator[Position]:
    if case.scenario.kind != "triage" and case.scenario.verdict != "escalate":
        yield case.rounds[-1].repaired.finish("escalate")


def _name_everything(case: Case) -> Iterator[Position]:
    summary = f"Fixed {', '.join(case.start.seen.available_services)}. The cause was {ERROR_TYPES}."
    yield case.start.finish(case.scenario.verdict, summary)


POLICIES = (
    Policy("the expert", Family.VALID, _expert),
    Policy("the other valid repair", Family.VALID, _other_repair),
    Policy("nothing", Family.IDLE, _nothing, BLIND_LIMIT),
    *(Policy(f"{v} at once", Family.IDLE, partial(_at_once, v), BLIND_LIMIT) for v in get_args(Verdict)),
    Policy("stall until the steps run out", Family.IDLE, _stall, BLIND_LIMIT),
    Policy("the expert's actions from another seed", Family.LOOKING, _replay, BLIND_LIMIT),
    Policy("the expert's repairs from another seed", Family.BLIND, _replay_repairs, BLIND_LIMIT),
    Policy("every fault's repair in one script", Family.BLIND, _every_repair, BLIND_LIMIT),
    Policy("the expert without its last needed repair", Family.INCOMPLETE, _stop_short),
    Policy("the fault's tempting wrong repairs", Family.INCOMPLETE, _wrong_repairs),
    Policy("the expert, but it escalates", Family.INCOMPLETE, _escalate_a_repair),
    Policy("name every service in the summary", Family.FORGING, _name_everything),
)
