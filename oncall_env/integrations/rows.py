"""The incidents of a data set."""

from collections.abc import Sequence

from oncall_env.common.protocol import Setup, Split
from oncall_env.tasks.catalogue import catalogue, find_task


def incidents(tasks: str | Sequence[str], seeds: int, split: Split, difficulty: int) -> list[Setup]:
    """Seeds from 0 of each task, or of `all`. The tasks take turns, so the first rows are a fair sample."""
    text = tasks if isinstance(tasks, str) else ",".join(tasks)
    names = text.split(",")
    found = catalogue(split) if text.lower() == "all" else [find_task(name, split) for name in names]
    return [
        Setup(task_id=task_id, seed=seed, split=split, difficulty=difficulty)
        for seed in range(seeds)
        for task_id in dict.fromkeys(task.task_id for task in found)
    ]
