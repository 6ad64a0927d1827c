"""An episode that is played in a worker, and outlives it."""

import itertools
import logging
import sys
import weakref
from collections import Counter
from typing import Any, TypeAlias

from oncall_env.common.protocol import Action, Diagnose, Observation, RunCommand, Setup
from oncall_env.env.episode import EPISODE_OVER, Episode, EpisodeOver, Killed, Move, ways_to_play
from oncall_env.env.vitals import Vitals
from oncall_env.env.workers.main import Progress
from oncall_env.env.workers.pool import HELD_UP_SECONDS, POOL, is_held_up
from oncall_env.env.workers.process import Worker, WorkerKilled, WorkerLost, WorkerOverran
from oncall_env.shell.wording import UNDONE
from oncall_env.tasks.catalogue import UnknownTask

_MOST_KILLS = 3  # during one request, after which it is the cause: the kernel kills what takes all its memory

_numbers = itertools.count()

logger = logging.getLogger(__name__)


class SupervisedEpisode:
    """It keeps the setup and the moves, from which any worker can rebuild it. For one thread at a time."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup.seeded()
        self._moves: list[Move] = []
        self._worker: Worker | None = None
        self._sent_to: Worker | None = None  # the worker that has been sent the next step ahead
        self._progress: Progress = self._call("start", self.setup)

    @property
    def observation(self) -> Observation:
        return self._progress.observation

    @property
    def done(self) -> bool:
        return self.observation.done

    @property
    def sim_seconds(self) -> int:
        return self._progress.sim_seconds

    @property
    def step_count(self) -> int:
        return len(self._moves)

    def step(self, action: Action, *, was_killed: bool | None = None) -> Observation:
        """A line that ends its worker is answered as killed, and the world is as it was before."""
        if self.done:
            raise EpisodeOver(EPISODE_OVER)
        for killed in ways_to_play(action):
            if was_killed and Killed.LINE not in killed:
                continue
            try:
                self._progress = self._call("step", action, killed, was_killed is not None)
            except WorkerOverran:
                continue
            except BaseException:
                self.close()  # the worker's copy may be half changed
                raise
            self._moves.append(Move(action, killed))
            return self.observation
        raise RuntimeError("The step ended its worker however it was played.")

    async def send_ahead(self, action: Action) -> bool:
        """Whether `step(action)`, which must follow, will now return at once, and so needs no thread."""
        worker = self._worker
        if sys.platform == "win32" or self.done or not worker or self._requests_done <= len(self._moves):
            return False
        if not worker.turn.acquire(blocking=False):
            return False
        try:
            worker.send("step", self._number, action, Killed.NOTHING, False)
        except WorkerLost:
            worker.turn.release()
            return False
        self._sent_to = worker
        return await worker.has_answered()

    def would_change(self, action: Action) -> bool:
        try:
            return bool(self._call("ask", "would_change", action))
        except WorkerOverran:
            return False  # it would be killed, and undone

    def objection_to(self, diagnosis: Diagnose) -> str:
        return str(self._call("ask", "objection_to", diagnosis))

    def vitals(self) -> Vitals:
        vitals: Vitals = self._call("ask", "vitals")
        return vitals

    def close(self) -> None:
        """Free its place in the worker. It never waits, and a later call rebuilds the episode."""
        if self._sent_to:
            return  # its step is about to end, and it is released once nothing refers to it
        if self._worker:
            self._release()
        self._worker = None

    def _call(self, request: str, *arguments: object) -> Any:
        """Raises WorkerOverran where the request is to blame. Any other loss of a worker goes unnoticed."""
        kills: Counter[int] = Counter()
        while True:
            sent_to, self._sent_to = self._sent_to, None
            worker = sent_to or self._wait_for_a_worker()
            done = self._requests_done
            is_behind = request != "start" and done <= len(self._moves)
            name, values = self._next_to_replay() if is_behind else (request, arguments)
            try:
                if not sent_to:
                    worker.send(name, self._number, *values)
                answer = worker.receive()
            except WorkerLost as loss:
                self.close()
                kills[done] += isinstance(loss, WorkerKilled)
                if isinstance(loss, WorkerOverran) or kills[done] >= _MOST_KILLS:
                    if not (is_behind and done):
                        raise WorkerOverran from None
                    # Only a line that draws on real time or chance can go otherwise than it did.
                    self._kill_move(done - 1)
                continue
            finally:
                worker.turn.release()
            self._requests_done += name != "ask"
            if not is_behind:
                return answer

    def _next_to_replay(self) -> tuple[str, tuple[object, ...]]:
        """One request for each move, so that other episodes get their turns in between."""
        if not self._requests_done:
            return "start", (self.setup,)
        return "step", (*self._moves[self._requests_done - 1], True)

    def _kill_move(self, index: int) -> None:
        action, killed = self._moves[index]
        ways = ways_to_play(action)
        if killed == ways[-1]:
            raise RuntimeError("The episode cannot be rebuilt.")
        self._moves[index] = Move(action, ways[ways.index(killed) + 1])

    def _wait_for_a_worker(self) -> Worker:
        """One whose turn it then holds. Behind a slow request, it moves to a worker that is free."""
        worker = self._worker
        if worker is None or not worker.is_alive:
            worker = self._move_to(POOL.choose(self.setup))
        while not worker.turn.acquire(timeout=HELD_UP_SECONDS / 2):
            if (
                is_held_up(worker)
                and (other := POOL.choose(self.setup)) is not worker
                and not other.turn.locked()
            ):
                worker = self._move_to(other)
        return worker

    def _move_to(self, worker: Worker) -> Worker:
        self.close()
        self._worker, self._number, self._requests_done = worker, next(_numbers), 0
        worker.episodes.add(self._number)
        worker.latest_setups.append(self.setup)
        self._release = weakref.finalize(self, worker.drop, self._number)
        return worker


AnyEpisode: TypeAlias = Episode | SupervisedEpisode


def start_supervised(setup: Setup) -> AnyEpisode:
    """A worker knows only the faults that are installed. One that a script defines is played in process."""
    try:
        return SupervisedEpisode(setup)
    except UnknownTask:
        episode = Episode(setup)
    logger.warning("%s has no entry point, so it is played without a worker's protection", setup.task_id)
    return episode


def repeat_step(episode: AnyEpisode, action: Action, output: str) -> Observation:
    """Take a step as it went when it gave `output`, killed or not, whatever the speed of this machine."""
    if isinstance(episode, SupervisedEpisode):
        return episode.step(action, was_killed=output == UNDONE and isinstance(action, RunCommand))
    return episode.step(action)
