"""A worker process. It holds episodes, and answers its parent's requests for them one at a time."""

import gc
import mmap
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from oncall_env.common.protocol import Action, Observation, Setup
from oncall_env.common.units import GB, MB
from oncall_env.env.episode import Episode, Killed
from oncall_env.shell.budget import LENIENCY, SECONDS, Budget, Overrun
from oncall_env.tasks.catalogue import HeldOut, UnknownTask, catalogue
from oncall_env.tasks.specs import BadSpec

OVERRAN = 3  # as an exit status. Windows gives it to a process that aborts.
MEMORY_CAP = 2 * GB
_ROOM_FOR_A_STEP = 512 * MB
_MOST_SECONDS = 5  # of the processor for any request, should our own code run away


class Progress(NamedTuple):
    observation: Observation
    sim_seconds: int


def _end(status: int = OVERRAN) -> NoReturn:
    os._exit(status)  # nothing gentler stops a thread


def _limit_processor_time(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


class Episodes(dict[int, Episode]):
    """Each method is a request."""

    def start(self, number: int, setup: Setup) -> Progress:
        episode = self[number] = Episode(setup)
        return Progress(episode.observation, episode.sim_seconds)

    def step(self, number: int, action: Action, killed: Killed, is_replay: bool) -> Progress:
        episode, scale = self[number], LENIENCY if is_replay else 1
        _limit_processor_time(scale * _MOST_SECONDS)
        episode.attempt(action, killed, Budget(scale * SECONDS, when_overrun=_end))
        return Progress(episode.observation, episode.sim_seconds)

    def ask(self, number: int, method: str, *arguments: object) -> Any:
        with Budget(when_overrun=_end).in_force():
            return getattr(self[number], method)(*arguments)


def _limit_memory() -> None:
    """macOS accepts the cap and ignores most of it, and Windows has none. There only time bounds memory."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if soft == resource.RLIM_INFINITY or soft > MEMORY_CAP:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, hard))
        # Where a container runs out of memory first, the kernel should take a worker and not its parent.
        Path("/proc/self/oom_score_adj").write_text("1000")


def _is_full(statistics: int | None) -> bool:
    """Whether an innocent step might meet the cap. `statistics` is open on /proc/self/statm."""
    pages = 0 if statistics is None else int(os.pread(statistics, 100, 0).split()[5])
    return pages * mmap.PAGESIZE > MEMORY_CAP - _ROOM_FOR_A_STEP


def _answer(episodes: Episodes, request: str, arguments: tuple[Any, ...]) -> bytes:
    _limit_processor_time(_MOST_SECONDS)
    try:
        return pickle.dumps((getattr(episodes, request)(*arguments), None))
    except (BadSpec, HeldOut, UnknownTask) as refusal:
        return pickle.dumps((None, refusal))
    except BaseException as error:
        if isinstance(error, Overrun | MemoryError) or not isinstance(error, Exception):  # Rust's panic
            _end()
        failure = RuntimeError(f"{type(error).__name__}: {error}")  # not every exception can be pickled
        failure.add_note(traceback.format_exc())
        return pickle.dumps((None, failure))
    finally:
        _limit_processor_time(0)


def serve() -> None:
    """Until the parent closes its end of the pipe, as it does however it ends."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a plugin may print
    _limit_memory()
    statistics = os.open("/proc/self/statm", os.O_RDONLY) if sys.platform == "linux" else None
    catalogue()
    gc.freeze()
    gc.enable()
    episodes, answer = Episodes(), pickle.dumps("ready")
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            answers.write(answer)
            answers.flush()
            if _is_full(statistics):
                break
            dropped, request, arguments = pickle.load(requests)
            for number in dropped:
                episodes.pop(number, None)
            answer = _answer(episodes, request, arguments)
    _end(0)
