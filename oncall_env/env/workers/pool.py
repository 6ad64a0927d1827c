"""This process's workers: started when they are needed, and replaced when they end."""

import atexit
import os
import sys
import threading
import time

from oncall_env.common.protocol import Setup
from oncall_env.common.settings import usual_workers
from oncall_env.env.workers.process import Worker

HELD_UP_SECONDS = 0.1  # a request that takes longer is not worth waiting behind
_HUNG_SECONDS = 120  # a worker limits its own processor time, so this one was stopped or is deadlocked
_ROUND_SECONDS = 0.5
_GROUP = 8  # episodes


class WorkerPool:
    def __init__(self) -> None:
        self._size = usual_workers()
        self._workers: list[Worker] = []
        self._lock = threading.Lock()
        self._keeper: threading.Thread | None = None

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in self._workers if worker.is_alive]

    def fill(self, size: int) -> None:
        """Have so many workers from now on, and start them without waiting."""
        with self._lock:
            self._size = size
            for worker in self._workers[size:]:
                worker.kill()
            del self._workers[size:]
            while len(self._workers) < size:
                self._add()

    def choose(self, setup: Setup) -> Worker:
        """The best worker for one more episode. The pool grows only when all are busy."""
        with self._lock:
            self._replace_the_ended()
            if len(self._workers) < self._size and all(w.is_ready and w.turn.locked() for w in self._workers):
                self._add()
            return min(self._workers, key=lambda w: (is_held_up(w), _load(w, setup)))

    def _add(self) -> None:
        self._workers.append(Worker())
        if self._keeper is None:
            self._keeper = threading.Thread(target=self._keep, name="workers' keeper", daemon=True)
            self._keeper.start()

    def _replace_the_ended(self) -> None:
        self._workers = [worker if worker.is_alive else Worker() for worker in self._workers]

    def _keep(self) -> None:
        while True:
            time.sleep(_ROUND_SECONDS)
            with self._lock:
                for worker in self._workers:
                    worker.check()
                    if worker.busy_seconds > _HUNG_SECONDS:
                        worker.kill()
                # One that could not start is tried again only when it is needed.
                if any(worker.is_ready and not worker.is_alive for worker in self._workers):
                    self._replace_the_ended()

    def stop(self) -> None:
        self.fill(0)
        self._size = usual_workers()

    def disown(self) -> None:
        for worker in self._workers:
            worker.disown()
        self._workers, self._lock, self._keeper = [], threading.Lock(), None


def _load(worker: Worker, setup: Setup) -> int:
    """A worker keeps the incidents that it has staged, so the rollouts of a group are cheaper together."""
    return len(worker.episodes) - _GROUP * (setup in worker.latest_setups)


def is_held_up(worker: Worker) -> bool:
    return not worker.is_ready or worker.busy_seconds > HELD_UP_SECONDS


POOL = WorkerPool()
atexit.register(POOL.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=POOL.disown)
