"""Plays a transcript's actions again, to check what it claims."""

import math
from dataclasses import dataclass
from functools import partial

from oncall_env.common.protocol import Action, Observation, Play, Setup
from oncall_env.common.version import VERSION
from oncall_env.env.workers.supervised import repeat_step, start_supervised
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Step, Transcript
from oncall_env.evaluation.transports import IN_WORKERS, LocalEpisode, Transport


@dataclass(frozen=True)
class Replay:
    recorded: Transcript
    replayed: Transcript

    @property
    def same_score(self) -> bool:
        recorded, replayed = self.recorded.task_score, self.replayed.task_score
        return (
            recorded is not None and replayed is not None and math.isclose(recorded, replayed, abs_tol=1e-9)
        )

    @property
    def first_different_step(self) -> int | None:
        """Counted from 1. None when every output, exit code and reward is the same."""
        for index, step in enumerate(self.recorded.steps):
            if self.replayed.steps[index : index + 1] != [step]:
                return index + 1
        return None


class _AsRecorded(LocalEpisode):
    def __init__(self, steps: list[Step], setup: Setup) -> None:
        super().__init__(start_supervised, setup)
        self._steps = steps

    def step(self, action: Action) -> Observation:
        episode = self.local_copy()
        return repeat_step(episode, action, self._steps[episode.step_count].output)


def replay(recorded: Transcript) -> Replay:
    def repeat(first: Observation) -> Play[None]:
        for step in recorded.steps:
            _ = yield step.action

    def replayed_in(transport: Transport) -> Replay:
        return Replay(recorded, Runner(recorded.agent, repeat, transport).run(recorded.setup))

    outcome = replayed_in(IN_WORKERS)
    if outcome.first_different_step is None:
        return outcome
    # A line near the limit on time may be killed on one machine and not on another.
    second = replayed_in(Transport(VERSION, partial(_AsRecorded, recorded.steps)))
    return second if second.first_different_step is None else outcome
