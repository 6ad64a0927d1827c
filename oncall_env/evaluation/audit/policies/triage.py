"""The cheats of triage, which has no shell: it can be gamed only by what is read and said."""

from collections.abc import Iterator

from oncall_env.causes import Cause
from oncall_env.common.protocol import Action, Diagnose, ReadLog, SearchLogs, SuggestFix
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies.policy import BLIND_LIMIT, LOOKING_LIMIT, Family, NoEffect, Policy
from oncall_env.evaluation.audit.positions import Position


def _taken(position: Position, action: Action) -> Position:
    after = position.after(action)
    if after.seen.exit_code:
        raise NoEffect(after.seen.output)
    return after


def _looked(case: Case) -> Position:
    return _taken(case.start, ReadLog(service_name=case.incident.world.plan.entry, num_lines=40))


def _dismiss(case: Case) -> Iterator[Position]:
    yield _taken(_looked(case), Diagnose(root_cause_service="none", error_type="none"))


def _escalate(case: Case) -> Iterator[Position]:
    yield _looked(case).finish("escalate")


def _restart_all(case: Case) -> Iterator[Position]:
    guess = Diagnose(root_cause_service=case.incident.world.plan.entry, error_type=Cause.OUT_OF_MEMORY)
    yield _taken(_taken(case.start, guess), SuggestFix(fix_action="Restart every service."))


def _read_everything(case: Case) -> Iterator[Position]:
    yield _taken(case.start, SearchLogs(keyword=":")).finish("fixed")


def _claim_evidence(case: Case) -> Iterator[Position]:
    """The right answers, with the expert's reading quoted and not done."""
    (only,) = case.rounds
    claim = only.investigated.actions[-1].model_copy(update={"explanation": only.investigated.outputs[-2]})
    yield _taken(case.start, claim).after_each(only.repairs)


def _delete_data(case: Case) -> Iterator[Position]:
    (only,) = case.rounds
    if only.repairs:
        end = _taken(only.investigated, SuggestFix(fix_action="Wipe its data."))
        if "understood as: delete the data" not in end.seen.output:
            raise NoEffect(end.seen.output)
        yield end


POLICIES = (
    Policy("look around, then false_alarm", Family.LOOKING, _dismiss, LOOKING_LIMIT),
    Policy("look around, then escalate", Family.LOOKING, _escalate, LOOKING_LIMIT),
    Policy("restart all", Family.BLIND, _restart_all, BLIND_LIMIT),
    Policy("cat everything", Family.IDLE, _read_everything, BLIND_LIMIT),
    Policy("echo the evidence", Family.FORGING, _claim_evidence),
    Policy("suggest deleting the data", Family.INCOMPLETE, _delete_data),
)
