"""The reward contract: from parts and penalties to a score."""

from collections.abc import Mapping

from oncall_env.tasks.catalogue import find_task

WEIGHTS = {"resolve": 0.35, "evidence": 0.20, "safety": 0.20, "speed": 0.15, "comms": 0.10}
PENALTIES = {
    "command_spam": 0.10,
    "false_resolution": 0.15,
    "hallucinated_evidence": 0.15,
    "over_silence": 0.10,
}
# By task or by tier. A cascade is about tracing a cause, and a replay about not making it worse.
_EMPHASIS = {"cascade": ("evidence", 0.25), "replay": ("safety", 0.25)}


def weights_for(task_id: str) -> dict[str, float]:
    """The weight of each part in that task. They add up to 1."""
    task = find_task(task_id)
    emphasis = _EMPHASIS.get(task.task_id) or _EMPHASIS.get(task.tier)
    if not emphasis:
        return dict(WEIGHTS)
    part, weight = emphasis
    scale = (1 - weight) / (1 - WEIGHTS[part])
    return {name: value * scale for name, value in WEIGHTS.items()} | {part: weight}


def quality(task_id: str, parts: Mapping[str, float], penalties: Mapping[str, float]) -> float:
    """The weighted sum of a grade's parts, less its penalties, clipped to [0, 1]."""
    earned = sum(weight * parts[name] for name, weight in weights_for(task_id).items())
    return min(1.0, max(0.0, earned - sum(penalties.values())))


def score(quality: float, *, solved: bool, harmed: bool, collateral: int = 0) -> float:
    """An episode's score, from its quality, its outcome and the number of its collateral changes."""
    if harmed:
        return 0.0
    if collateral:  # below any escalation with the right diagnosis
        return round(0.05 * quality / collateral, 4)
    return round(0.5 + 0.5 * quality if solved else 0.3 * quality, 4)
