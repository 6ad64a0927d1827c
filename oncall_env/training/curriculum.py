"""Which incident a group plays. A task teaches most when it is solved about half of the time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from statistics import fmean

from oncall_env.common.protocol import Setup
from oncall_env.common.rng import Streams, stream
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.tasks.catalogue import draw_scenario, find_task
from oncall_env.training.recipe import Recipe

SCORE = "score/"
_MEMORY = 0.7  # the share of an estimate that outlasts one more step on its task
_FLOOR = 0.03  # so that a task which is always or never solved still comes up
_CANDIDATES = 32

History = Sequence[Mapping[str, float]]


def _solved(task_id: str, difficulty: int) -> str:
    return f"solved/{task_id}/{difficulty}"


def _is_mix(setup: Setup) -> bool:
    return not setup.spec and find_task(setup.task_id).kind == "mix"


def task_metrics(transcripts: Iterable[Transcript]) -> dict[str, float]:
    """Those of one step. The trainer logs them, and so they are in every checkpoint."""
    values = defaultdict(list)
    for each in transcripts:
        if each.grade and each.task_score is not None:
            values["out_of_steps"].append(float(each.grade.end_reason == "out_of_steps"))
            values[SCORE + each.label].append(each.task_score)
            values[_solved(each.label, each.difficulty)].append(float(each.solved))
            if _is_mix(each.setup):
                values[f"score_in_mix/{each.grade.task_id}"].append(each.task_score)
                values[_solved(each.grade.task_id, each.difficulty)].append(float(each.solved))
    return {name: fmean(own) for name, own in sorted(values.items())}


def _weight(history: History, task_id: str, difficulty: int) -> float:
    solved = 0.5
    for step in history:
        solved = _MEMORY * solved + (1 - _MEMORY) * step.get(_solved(task_id, difficulty), solved)
    return _FLOOR + solved * (1 - solved)


def draw(recipe: Recipe, history: History, group: str) -> Setup:
    """It depends on nothing but its arguments, so every process of a run draws the same for one group."""
    choices = list(product(recipe.incidents, recipe.difficulties))
    weights = [_weight(history, incident.label, difficulty) for incident, difficulty in choices]
    rng = stream(recipe.seed, "group", group)
    [(incident, difficulty)] = rng.choices(choices, weights)
    if _is_mix(incident):
        # The seed picks the member, so its members are weighed by choosing among seeds.
        mix, seeds = find_task(incident.task_id), [rng.getrandbits(31) for _ in range(_CANDIDATES)]
        members = [draw_scenario(mix, Streams(seed, incident.split), difficulty) for seed in seeds]
        [seed] = rng.choices(seeds, [_weight(history, each.task_id, difficulty) for each in members])
    else:
        seed = rng.getrandbits(31)
    return incident.model_copy(update={"seed": seed, "difficulty": difficulty})
