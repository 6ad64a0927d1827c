"""Lets an agent play, and writes down what happened."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass

from oncall_env.agents.context import AnyAgent, begin_play
from oncall_env.common.protocol import Action, Observation, Setup
from oncall_env.evaluation.recorder import NoteWatcher, Recorder
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import IN_WORKERS, Transport

Watcher = Callable[[Action, Observation], None]


class AgentStopped(Exception):
    """The agent had no more to do, but its episode had not ended."""


@dataclass(frozen=True)
class Runner:
    agent_name: str
    agent: AnyAgent
    transport: Transport = IN_WORKERS
    on_note: NoteWatcher | None = None

    def run(self, setup: Setup, watch: Watcher | None = None) -> Transcript:
        """Play one seeded episode. Whatever goes wrong becomes the transcript's error, never a score."""
        recorder = Recorder(self.agent_name, self.transport, setup, self.on_note)
        with closing(recorder), recorder.noting_errors():
            for action, seen in play_out(self.agent, recorder.start(), recorder):
                if watch is not None:
                    watch(action, seen)
        return recorder.transcript()

    def run_all(self, setups: Iterable[Setup], concurrency: int) -> Generator[Transcript, None, None]:
        """Transcripts in the order that they end. Closing this stops each episode at its next step."""
        stopped = threading.Event()

        def stop_if_asked(action: Action, observation: Observation) -> None:
            if stopped.is_set():
                raise CancelledError

        pool = ThreadPoolExecutor(concurrency)
        try:
            for future in as_completed([pool.submit(self.run, setup, stop_if_asked) for setup in setups]):
                yield future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def play_out(agent: AnyAgent, first: Observation, recorder: Recorder) -> Iterator[tuple[Action, Observation]]:
    """Each action once it has been taken, with what it led to."""
    with closing(begin_play(agent, first, recorder)) as play:
        try:
            action = next(play)
            while True:
                observation = recorder.step(action)
                yield action, observation
                if observation.done:
                    return
                action = play.send(observation)
        except StopIteration:
            raise AgentStopped("the agent stopped without a verdict") from None
