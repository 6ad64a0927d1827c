"""One worker process, as its parent sees it."""

import asyncio
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, cast

from oncall_env.common.protocol import Setup
from oncall_env.env.workers.main import OVERRAN

# Not `multiprocessing`, whose children import the user's script again, and all that it imports.
# Ctrl-C is the parent's to handle.
_PROGRAM = """
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()
from oncall_env.env.workers.main import serve
serve()
"""
_OWN_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGABRT", "SIGPROF")
_OWN_ENDS = {OVERRAN, *(-getattr(signal, name) for name in _OWN_SIGNALS if hasattr(signal, name))}
_WINDOWS_EXCEPTIONS = 0xC0000000


class WorkerLost(Exception):
    """The worker has ended, through no fault of this request's."""


class WorkerKilled(WorkerLost):
    """It ended during the request, perhaps because someone killed it."""


class WorkerOverran(WorkerKilled):
    """The request crashed it, or passed one of its limits."""


class CannotStart(OSError):
    """A new worker failed by itself, so another would too."""


class Worker:
    def __init__(self) -> None:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYDANTIC_DISABLE_PLUGINS": "true",  # looking for them takes a tenth of the start
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            bufsize=0,
        )
        stdin, stdout = cast(tuple[io.FileIO, io.FileIO], (self._process.stdin, self._process.stdout))
        self._pipes = stdin, stdout
        self._requests, self._answers = io.BufferedWriter(stdin), io.BufferedReader(stdout)
        self.pid = self._process.pid
        self.turn = threading.Lock()  # held for the length of a request
        self.is_ready = False
        self.episodes: set[int] = set()
        self.latest_setups: deque[Setup] = deque(maxlen=16)
        self._dropped: deque[int] = deque()
        self._busy_since: float | None = None
        self.turn.acquire()
        threading.Thread(target=self._await_start, name="worker's start", daemon=True).start()

    def _await_start(self) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            self.is_ready = pickle.load(self._answers) == "ready"
        if not self.is_ready:
            self._reap()
        self.turn.release()

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    @property
    def busy_seconds(self) -> float:
        """For how long it has been at its present request."""
        since = self._busy_since
        return 0 if since is None else time.monotonic() - since

    def send(self, request: str, *arguments: object) -> None:
        """For whoever holds `turn`, who must then `receive`. Raises WorkerLost."""
        if (status := self._process.poll()) is not None:
            if status > 0 and not self.is_ready:
                raise CannotStart(f"a worker process exited with status {status} as it started")
            raise WorkerLost
        dropped = [self._dropped.popleft() for _ in range(len(self._dropped))]
        message = pickle.dumps((dropped, request, arguments))
        self._busy_since = time.monotonic()
        with suppress(OSError):  # `receive` finds out why
            self._requests.write(message)
            self._requests.flush()

    async def has_answered(self) -> bool:
        """Wait until `receive` would not. It is false if the worker has ended instead. Not for Windows."""
        loop, descriptor, readable = asyncio.get_running_loop(), self._answers.fileno(), asyncio.Event()
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
            os.set_blocking(descriptor, True)  # uvloop has changed that
        return bool(self._answers.peek(1))

    def receive(self) -> Any:
        """Raises WorkerLost, or what the request raised."""
        try:
            value, error = pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._reap()
            is_own = status in _OWN_ENDS or status >= _WINDOWS_EXCEPTIONS
            raise (WorkerOverran if is_own else WorkerKilled if status else WorkerLost) from None
        except BaseException:  # such as Ctrl-C: its answer would be taken for that of the next request
            self.kill()
            raise
        finally:
            self._busy_since = None
        if error:
            raise error
        return value

    def drop(self, number: int) -> None:
        """It never waits: the worker hears of it with the next request."""
        self.episodes.discard(number)
        self._dropped.append(number)

    def check(self) -> None:
        """Notice if it has ended."""
        self._process.poll()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _reap(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(5)
        self.kill()
        return self._process.wait()

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would keep the worker from seeing its parent end."""
        self._process.returncode, self.turn = 0, threading.Lock()
        for pipe in self._pipes:
            pipe.close()
