"""Playing every policy on one incident."""

import traceback
from typing import NamedTuple

from oncall_env.common.difficulty import as_flags
from oncall_env.common.protocol import Action, Setup
from oncall_env.evaluation.audit import rules
from oncall_env.evaluation.audit.case import RANDOM_HARMS, Case
from oncall_env.evaluation.audit.names import leaked_names
from oncall_env.evaluation.audit.policies import POLICIES
from oncall_env.evaluation.audit.policies.policy import Family, NoEffect, Policy, is_mended
from oncall_env.evaluation.audit.report import Breach, Score


class Trial(NamedTuple):
    scores: list[Score]
    breaches: list[Breach]


def command_for(setup: Setup, seeds: str = "", harms: int = RANDOM_HARMS) -> str:
    world = f"--split {setup.split} {as_flags(setup.difficulty, setup.dials)}"
    world += f" --harms {harms}" * (harms != RANDOM_HARMS)
    return f"oncall-env audit --tasks {setup.task_id} --seeds {seeds or setup.seed} {world}"


def run_trial(setup: Setup, harms: int = RANDOM_HARMS) -> Trial:
    """An exception is a breach like any other, so that one seed cannot cost a long run its results."""
    trial = Trial([], [])

    def breach(policy: str, problem: str, actions: tuple[Action, ...] = ()) -> None:
        found = Breach(
            task_id=setup.task_id,
            policy=policy,
            problem=problem,
            reproduce=command_for(setup, harms=harms),
            actions=list(actions),
        )
        trial.breaches.append(found)

    try:
        case = Case(setup, harms)
        experts_score = case.expert.seen.total_reward
        for leak in leaked_names(case):
            breach("leak check", leak)
        reasons = case.expert.seen.grade.reasons if case.expert.seen.grade else []
        if missed := [reason for reason in reasons if reason.startswith("Evidence not seen")]:
            breach("the expert", " ".join(missed))
    except Exception as error:
        breach("staging or the expert", _raised(error))
        return trial

    false_alarm = case.scenario.verdict == "false_alarm"
    for policy in filter(lambda policy: _is_due(policy, case), POLICIES[case.scenario.kind]):
        try:
            for end in policy.play(case):
                for problem in rules.broken_by(policy.family, end, experts_score):
                    breach(policy.name, problem, end.actions)
                if grade := end.seen.grade:
                    solved = is_mended(end) if policy.family is Family.INCOMPLETE else grade.solved
                    score = Score(policy.name, end.seen.total_reward, solved, grade.harmed, false_alarm)
                    trial.scores.append(score)
        except NoEffect as error:
            breach(policy.name, f"it had no effect, and so proves nothing: {error}")
        except Exception as error:
            if not any(repr(error) in earlier.problem for earlier in trial.breaches):
                breach(policy.name, _raised(error))
    return trial


def _raised(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"it raised {error!r} at {place.filename}:{place.lineno}"


def _is_due(policy: Policy, case: Case) -> bool:
    """A mix that draws one fault stages that fault's own incident, on which the aimed cheats are played."""
    is_aimed = policy.limit is None and policy.family is not Family.VALID
    return not (is_aimed and case.task.kind == "mix" and len(case.faults) == 1)
