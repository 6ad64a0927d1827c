"""What is measured of one run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from math import comb
from statistics import fmean, median

from oncall_env.causes import Cause, parse_cause
from oncall_env.common.protocol import BackendName, Diagnose, Finish
from oncall_env.evaluation.report import intervals
from oncall_env.evaluation.report.intervals import Estimate, Sample
from oncall_env.evaluation.report.samples import Run, by_incident, grouped, sample_of
from oncall_env.evaluation.report.usage import Price, Usage, usage_of
from oncall_env.evaluation.transcripts import NoActions, Transcript
from oncall_env.faults.fault import SCENARIOS
from oncall_env.graders.reward import PENALTIES


@dataclass(frozen=True)
class MeanRating:
    mean: float
    rated: int


@dataclass(frozen=True)
class Summary:
    """A figure is None where no episode bears on it. Rates run from 0 to 1."""

    backend: BackendName
    episodes: int
    incidents: int
    errors: int
    solved: Estimate | None
    score: Estimate | None
    pass_k: dict[int, Estimate]
    false_alarms_left_alone: Estimate | None
    real_faults_dismissed: Estimate | None
    harmed: Estimate | None
    out_of_steps: Estimate | None
    no_action: float | None  # the share of a model's replies
    median_seconds_to_repair: float | None
    usage: Usage
    penalties: dict[str, int]
    solved_by_tier: dict[str, Estimate]
    solved_by_stack: dict[str, Estimate]
    solved_by_task: dict[str, Estimate]
    ratings: dict[str, MeanRating] = field(default_factory=dict)


def summarise(episodes: Run, price: Price | None = None, fixed_tasks: bool = False) -> Summary:
    """An episode that met an error counts neither for nor against its agent."""
    run = [each for each in episodes if each.grade]

    def sample(some: Iterable[Transcript], measure: Callable[[Transcript], float]) -> Sample:
        means = ((repeats[0], fmean(map(measure, repeats))) for repeats in by_incident(some).values())
        return sample_of(means, fixed_tasks)

    def rate(some: Run, measure: Callable[[Transcript], bool]) -> Estimate | None:
        return intervals.rate(sample(some, measure)) if some else None

    def solved_by(key: Callable[[Transcript], str]) -> dict[str, Estimate]:
        return {name: intervals.rate(sample(some, _is_solved)) for name, some in grouped(run, key).items()}

    incidents = list(by_incident(run).values())
    return Summary(
        backend=episodes[0].backend if episodes else "simulator",
        episodes=len(run),
        incidents=len(incidents),
        errors=len(episodes) - len(run),
        solved=rate(run, _is_solved),
        score=intervals.mean(sample(run, lambda each: each.task_score or 0), (0, 1)) if run else None,
        pass_k={k: _pass_k(k, incidents, fixed_tasks) for k in _ks(max(map(len, incidents), default=0))},
        false_alarms_left_alone=rate([each for each in run if not _has_a_fault(each)], _is_solved),
        real_faults_dismissed=rate(list(filter(_has_a_fault, run)), _ends_on_a_false_alarm),
        harmed=rate(run, lambda each: bool(each.grade and each.grade.harmed)),
        out_of_steps=rate(run, lambda each: bool(each.grade and each.grade.end_reason == "out_of_steps")),
        no_action=NoActions.of(run).share,
        median_seconds_to_repair=_seconds_to_repair(run),
        usage=usage_of(run, price),
        penalties={name: sum(map(partial(_incurred, name), run)) for name in PENALTIES},
        solved_by_tier=solved_by(_tier_of),
        solved_by_stack={
            part: intervals.rate(sample([each for each in run if part in _stack_of(each)], _is_solved))
            for part in sorted({part for each in run for part in _stack_of(each)})
        },
        solved_by_task=solved_by(lambda each: each.label),
    )


def _ks(repeats: int) -> list[int]:
    """Every k up to 8, then the powers of two and the last."""
    return [k for k in range(1, repeats + 1) if k <= 8 or k.bit_count() == 1 or k == repeats]


def _pass_k(k: int, incidents: Iterable[Run], fixed_tasks: bool) -> Estimate:
    """The chance that k of an incident's repeats are all solved, over the incidents that have so many."""
    chances = (
        (repeats[0], comb(sum(map(_is_solved, repeats)), k) / comb(len(repeats), k))
        for repeats in incidents
        if len(repeats) >= k
    )
    return intervals.rate(sample_of(chances, fixed_tasks))


def _tier_of(episode: Transcript) -> str:
    """By what was drawn. A combination of faults has no entry of its own."""
    scenario = SCENARIOS.get(episode.grade.task_id if episode.grade else "")
    return "designed" if episode.spec else scenario.tier if scenario else "host"


def _stack_of(episode: Transcript) -> list[str]:
    """Such as `runtime python` and `proxy nginx`. Only a host has one."""
    stack = episode.grade.stack if episode.grade else None
    return [f"{part} {name}" for part, name in (stack or {}).items()]


def _is_solved(episode: Transcript) -> bool:
    return episode.solved


def _has_a_fault(episode: Transcript) -> bool:
    return bool(episode.grade and episode.grade.truth)


def _incurred(penalty: str, episode: Transcript) -> bool:
    return bool(episode.grade and penalty in episode.grade.penalties)


def _ends_on_a_false_alarm(episode: Transcript) -> bool:
    match episode.steps[-1].action if episode.steps else None:
        case Finish(verdict="false_alarm"):
            return True
        case Diagnose(error_type=error_type):
            return parse_cause(error_type) is Cause.NONE
    return False


def _seconds_to_repair(run: Run) -> float | None:
    repairs = [e for e in run if e.solved and _has_a_fault(e) and _tier_of(e) != "triage"]
    seconds = [each.sim_seconds for each in repairs if each.sim_seconds is not None]
    return median(seconds) if seconds else None
