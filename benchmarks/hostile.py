"""What each runaway command line costs a server: `python -m benchmarks.hostile [PART OF A NAME]...`.

Each is sent while 200 other sessions are in the middle of an episode, and one more keeps stepping. Then a
worker is killed, and the 200 finish. It fails unless each gets the score that it gets alone. Linux only.
"""

import itertools
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.measuring import SIMULATED_MIX, begin_table, row, seconds
from benchmarks.runaways import CASES, CRASHES
from benchmarks.serving import server
from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import IN_PROCESS

OTHERS = 200
PAUSE_SECONDS = 0.02  # between the neighbour's steps
NOTABLE_SECONDS = 1


class Cost(NamedTuple):
    answer: float  # seconds
    afterwards: float  # seconds, for the slower of the next step and the grade
    neighbour: float  # seconds, for its slowest step
    megabytes: float  # of the largest worker


class Session:
    def __init__(self, http: httpx.Client, name: str) -> None:
        self._http, self._headers = http, {"X-Session-Id": name}

    def post(self, route: str, **body: Any) -> dict[str, Any]:
        reply = self._http.post(route, json=body, headers=self._headers)
        return reply.raise_for_status().json()["observation"]


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    with suppress(OSError):  # a thread has ended
        return [int(child) for path in lists for child in path.read_text().split()]
    return children(pid)


def megabytes(pid: int) -> float:
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256
    return 0


def processor_seconds(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


@contextmanager
def watched(neighbour: Session, pid: int) -> Iterator[tuple[list[float], list[float]]]:
    """The times of a neighbour's steps, and the sizes of the workers."""
    took, sizes, stop = [0.0], [0.0], threading.Event()

    def play() -> None:
        for number, command in enumerate(itertools.cycle(SIMULATED_MIX)):
            if not number % 15:
                took.append(seconds(lambda: neighbour.post("/reset", seed=1)))
            took.append(seconds(lambda command=command: neighbour.post("/step", command=command)))
            if stop.wait(PAUSE_SECONDS):
                return

    def weigh() -> None:
        while not stop.wait(5 * PAUSE_SECONDS):
            sizes.extend(map(megabytes, children(pid)))

    threads = [threading.Thread(target=work) for work in (play, weigh)]
    for thread in threads:
        thread.start()
    try:
        yield took, sizes
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def cost_of(http: httpx.Client, pid: int, task_id: str, command: str) -> Cost:
    hostile = Session(http, "hostile")
    hostile.post("/reset", task_id=task_id, seed=1)
    command = command.encode(errors="replace").decode()  # the client could not send half a surrogate pair
    with watched(Session(http, "neighbour"), pid) as (took, sizes):
        answer = seconds(lambda: hostile.post("/step", command=command))
        next_step = seconds(lambda: hostile.post("/step", command="echo alive"))
        grade = seconds(lambda: hostile.post("/step", action_type="finish", verdict="fixed"))
    return Cost(answer, max(next_step, grade), max(took), max(sizes))


def begin_others(http: httpx.Client, count: int) -> dict[Session, Transcript]:
    """Each has played the first half of what the expert plays alone."""
    others = {}
    for seed in range(count):
        setup, session = Setup(task_id=("host", "cluster")[seed % 2], seed=seed), Session(http, str(seed))
        alone = others[session] = Runner("expert", expert, IN_PROCESS).run(setup)
        session.post("/reset", **setup.model_dump())
        for step in alone.steps[: len(alone.steps) // 2]:
            session.post("/step", **step.action.model_dump())
    return others


def ends_as_alone(session: Session, alone: Transcript) -> bool:
    rest = alone.steps[len(alone.steps) // 2 :]
    seen = [session.post("/step", **step.action.model_dump()) for step in rest]
    is_alike = [each["output"] for each in seen] == [step.output for step in rest]
    return is_alike and seen[-1]["task_score"] == alone.task_score


def report(http: httpx.Client, pid: int, wanted: list[str]) -> bool:
    """Lists the cases that were asked for, or else the slow ones."""
    others, costs = begin_others(http, OTHERS), []
    print("| Case | Answer, s | Afterwards, s | Neighbour, s | Largest worker, MB |\n|---|---|---|---|---|")
    for task_id, name, command in [*CASES, *(("host", *case) for case in CRASHES.items())]:
        if not wanted or any(part in f"{task_id}: {name}" for part in wanted):
            costs.append(cost := cost_of(http, pid, task_id, command))
            if wanted or max(cost.answer, cost.afterwards) > NOTABLE_SECONDS:
                print(
                    "| {}: {} | {:.2f} | {:.2f} | {:.2f} | {:.0f} |".format(task_id, name, *cost), flush=True
                )
    os.kill(children(pid)[0], signal.SIGKILL)
    alike = sum(ends_as_alone(*other) for other in others.items())
    workers = children(pid)
    before = processor_seconds(workers)
    time.sleep(1)
    print()
    begin_table()
    row("Cases", len(costs), "lines")
    row("Slowest answer", max(cost.answer for cost in costs), "s")
    row("Slowest next step or grade", max(cost.afterwards for cost in costs), "s")
    row("A neighbour's slowest step", max(cost.neighbour for cost in costs), "s")
    row("Largest worker", max(cost.megabytes for cost in costs), "MB")
    row("Other sessions whose output and score are unaffected", alike, f"of {OTHERS}")
    row("The workers' use of the processor afterwards", 100 * (processor_seconds(workers) - before), "%")
    return alike == OTHERS


if __name__ == "__main__":
    with (
        server("oncall_env", "serve", "--no-web", "--port") as (address, pid),
        httpx.Client(base_url=f"http://{address}", timeout=60) as http,
    ):
        sys.exit(not report(http, pid, sys.argv[1:]))
