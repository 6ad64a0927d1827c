"""The tokens that a run took, and what they cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from oncall_env.evaluation.report.samples import Run
from oncall_env.evaluation.transcripts import Transcript


@dataclass(frozen=True)
class Price:
    """Of a million tokens, in any currency."""

    prompt: float
    completion: float


@dataclass(frozen=True)
class Usage:
    """Means for an episode. All but `tokens` are over the `counted` ones, which count both kinds apart."""

    tokens: float | None
    counted: int
    prompt_tokens: float | None
    completion_tokens: float | None
    cost: float | None
    cost_per_solved: float | None
    total_cost: float | None


def usage_of(run: Run, price: Price | None) -> Usage:
    counted = list(filter(_is_counted, run))
    prompts = [sum(reply.prompt_tokens or 0 for reply in each.replies) for each in counted]
    completions = [sum(reply.completion_tokens or 0 for reply in each.replies) for each in counted]
    solved, total = sum(each.solved for each in counted), None
    if price and counted:
        total = (sum(prompts) * price.prompt + sum(completions) * price.completion) / 1e6
    return Usage(
        tokens=_mean([each.tokens for each in run if each.tokens is not None]),
        counted=len(counted),
        prompt_tokens=_mean(prompts),
        completion_tokens=_mean(completions),
        cost=None if total is None else total / len(counted),
        cost_per_solved=None if total is None or not solved else total / solved,
        total_cost=total,
    )


def _is_counted(episode: Transcript) -> bool:
    counts = [count for each in episode.replies for count in (each.prompt_tokens, each.completion_tokens)]
    return bool(counts) and None not in counts


def _mean(counts: Sequence[int]) -> float | None:
    return fmean(counts) if counts else None
