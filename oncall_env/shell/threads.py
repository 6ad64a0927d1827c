"""The threads that the interpreter runs on.

Its `eval`, jq and bc recurse as deep as their input nests. On an ordinary stack a line of 10 KB would
overflow it, which ends the whole process. And the caller, on another thread, is free to watch the clock.
"""

import contextvars
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from oncall_env.common.units import MB

# Only what is used of a stack takes memory, but all of it counts towards a worker's cap.
_STACK_BYTES = 255 * MB  # the most that Windows allows
_NESTED_STACK_BYTES = 64 * MB
_MOST_IDLE = 8
_POLL_SECONDS = 0.05

T = TypeVar("T")


class InterpreterThread:
    def __init__(self, stack_bytes: int) -> None:
        self.jobs: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self.answers: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="interpreter", daemon=True)
        with _starting:
            usual = threading.stack_size(stack_bytes)
            try:
                self._thread.start()
            finally:
                threading.stack_size(usual)

    def _serve(self) -> None:
        while work := self.jobs.get():
            value, error = None, None
            try:
                value = work()
            except BaseException as raised:
                error = raised
            del work  # or an idle thread would keep a closed shell alive
            self.answers.put((value, error))
            del value, error

    def is_asleep(self) -> bool:
        """As opposed to running, or waiting for a processor. Only Linux tells."""
        status = Path(f"/proc/self/task/{self._thread.native_id}/stat")
        return sys.platform == "linux" and status.read_text().rpartition(") ")[2].startswith("S")

    def processor_time(self) -> float:
        """What `own_processor_time` would tell it."""
        if sys.platform == "linux" and self._thread.ident:
            return time.clock_gettime(time.pthread_getcpuclockid(self._thread.ident))
        return time.process_time()


# Only Linux tells one thread the processor time of another.
own_processor_time = time.thread_time if sys.platform == "linux" else time.process_time

_starting = threading.Lock()
_idle: list[InterpreterThread] = []
_is_nested = contextvars.ContextVar("is_nested", default=False)

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


def on_large_stack(work: Callable[[], T], watch: Callable[[InterpreterThread], None]) -> T:
    """Do `work` and wait for it. `watch` is called now and then, with the thread that does it."""
    is_reusable = not _is_nested.get()
    thread = _idle_thread() if is_reusable else InterpreterThread(_NESTED_STACK_BYTES)
    context = contextvars.copy_context()
    thread.jobs.put(lambda: context.run(work))
    answer = None
    try:
        while answer is None:
            try:
                answer = thread.answers.get(timeout=_POLL_SECONDS)
            except Empty:
                is_reusable = False  # ending the thread gives back what long work has used of its stack
                watch(thread)
    finally:
        if answer and is_reusable and len(_idle) < _MOST_IDLE:
            _idle.append(thread)
        else:
            thread.jobs.put(None)
    value: T = answer[0]
    if error := answer[1]:
        raise error
    return value


def _idle_thread() -> InterpreterThread:
    try:
        return _idle.pop()
    except IndexError:
        return InterpreterThread(_STACK_BYTES)


def outside_the_interpreter(work: Callable[[], T]) -> T:
    """An interpreter cannot be entered, or even freed, from a thread that is inside another."""
    context = contextvars.copy_context()
    context.run(_is_nested.set, True)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(context.run, work).result()
