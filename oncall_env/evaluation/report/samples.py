"""Episodes, grouped into the incidents and tasks that intervals are taken over."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias, TypeVar

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.report.intervals import Sample
from oncall_env.evaluation.transcripts import Transcript

Run: TypeAlias = Sequence[Transcript]
Key = TypeVar("Key", bound=Hashable)


def grouped(run: Iterable[Transcript], key: Callable[[Transcript], Key]) -> dict[Key, list[Transcript]]:
    groups = defaultdict(list)
    for episode in run:
        groups[key(episode)].append(episode)
    return dict(groups)


def by_incident(run: Iterable[Transcript]) -> dict[Setup, list[Transcript]]:
    """The repeats of each."""
    return grouped(run, lambda each: each.setup)


def sample_of(values: Iterable[tuple[Transcript, float]], fixed_tasks: bool) -> Sample:
    """From an episode and a value for each incident. A mix counts as the tasks that it drew.

    With `fixed_tasks`, all incidents form one group, so that only the choice of seeds is left to chance.
    """
    tasks = defaultdict(list)
    for episode, value in values:
        drawn = episode.grade.task_id if episode.grade and not episode.spec else episode.label
        tasks["" if fixed_tasks else drawn].append(value)
    return list(tasks.values())
