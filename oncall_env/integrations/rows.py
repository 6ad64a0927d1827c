"""The incidents of a data set."""

from collections.abc import Sequence

from oncall_env.common.protocol import Dials, Setup, Split
from oncall_env.tasks.catalogue import catalogue, find_task
from oncall_env.tasks.specs import check_setup


def incidents(
    tasks: str | Sequence[str], seeds: int, split: Split, difficulty: int, dials: Dials | None = None
) -> list[Setup]:
    """Seeds from 0 of each task, or of `all`. The tasks take turns, so the first rows are a fair sample."""
    text = tasks if isinstance(tasks, str) else ",".join(tasks)
    names = text.split(",")
    found = catalogue(split, dials) if text.lower() == "all" else [find_task(name, split) for name in names]
    unseeded = [
        Setup(task_id=task_id, split=split, difficulty=difficulty, dials=dials)
        for task_id in dict.fromkeys(task.task_id for task in found)
    ]
    for setup in unseeded:
        check_setup(setup)
    return [setup.model_copy(update={"seed": seed}) for seed in range(seeds) for setup in unseeded]
