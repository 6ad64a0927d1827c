"""Many sessions, many episodes and larger worlds, in one process: `python -m benchmarks.scale [EPISODES]`."""

import gc
import itertools
import statistics
import sys
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.measuring import (
    SIMULATED_MIX,
    TASK,
    begin_table,
    median_ms,
    open_descriptors,
    resident_kb,
    row,
)
from oncall_env.cluster import logs
from oncall_env.cluster.provision import graph
from oncall_env.commands import open_shell
from oncall_env.common.protocol import Finish, RunCommand, Setup, Spec
from oncall_env.common.rng import Streams
from oncall_env.env.episode import Episode
from oncall_env.tasks.catalogue import healthy_host

SESSIONS, FEW = 2000, 20
A_PIPE = RunCommand(command="ps aux | head -n 5")  # so that each session holds an interpreter


def live_sessions(seeds: range) -> list[Episode]:
    episodes = [Episode(Setup(task_id=TASK, seed=seed)) for seed in seeds]
    for episode in episodes:
        episode.step(A_PIPE)
    return episodes


def seconds_per_step(episodes: list[Episode]) -> float:
    """They take turns."""
    steps = [partial(e.step, RunCommand(command=command)) for command in SIMULATED_MIX for e in episodes]
    return statistics.fmean(
        median_ms(steps[n : n + len(episodes)]) for n in range(0, len(steps), len(episodes))
    )


def sessions() -> None:
    few = statistics.median(seconds_per_step(live_sessions(range(n, n + FEW))) for n in range(0, 200, FEW))
    before = resident_kb()
    episodes = live_sessions(range(1000, 1000 + SESSIONS))
    many = seconds_per_step(episodes)
    row(f"Memory of each of {SESSIONS:,} live sessions", (resident_kb() - before) / SESSIONS, "KB")
    row(f"Their steps/s, relative to those of {FEW}", 100 * few / many, "%")


def endurance(count: int) -> None:
    """Eight rollouts share each incident, as in training. The first tenth fills the caches."""
    marks = []
    for number, task in zip(range(count), itertools.cycle(["host"] * 80 + ["cluster"] * 8 + ["triage"] * 8)):
        episode = Episode(Setup(task_id=task, seed=number // 8))
        episode.step(A_PIPE)
        if number % 2:  # the others are abandoned
            episode.step(Finish(verdict="escalate"))
        if number + 1 in (count // 10, count):
            gc.collect()
            marks.append((resident_kb(), open_descriptors()))
    (memory, descriptors), (last_memory, last_descriptors) = marks
    row(f"Memory after {count:,} episodes, relative to a tenth as many", last_memory / memory, "times")
    row("Open descriptors, over the same episodes", last_descriptors / descriptors, "times")


def with_services(count: int) -> object:
    draw = Streams(0, "train").named("graph")
    cluster = graph.build_graph(draw, graph.draw_blueprints(draw, graph.draw_shape(draw, 3 * count), {}), 2)
    return logs.matching_lines(cluster, "timeout")


def with_log_lines(count: int) -> object:
    shell = open_shell(healthy_host())
    return shell.run(
        f"seq {5000 * count} > /var/log/a.log; tail -n 20 /var/log/a.log; grep -c 7 /var/log/a.log"
    )


def with_steps(count: int) -> object:
    """Whole rounds, so that both sizes run the same commands. Only a spec has steps enough for ten."""
    spec = Spec(name="long", faults=(TASK, "wrong_upstream"), red_herrings=("busy_job",), causal_chain=("-",))
    episode = Episode(Setup(spec=spec, seed=0))
    for command in SIMULATED_MIX[1:] * count:
        episode.step(RunCommand(command=command))
    return episode


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth() -> None:
    for name, work in [("services", with_services), ("log lines", with_log_lines), ("steps", with_steps)]:
        small, large = partial(work, 1), partial(work, 10)
        row(f"Ten times the {name}: time", median_ms([large] * 9) / median_ms([small] * 9), "times")
        row(f"Ten times the {name}: Python's memory", peak_bytes(large) / peak_bytes(small), "times")


if __name__ == "__main__":
    begin_table()
    growth()
    with ProcessPoolExecutor(1) as apart:  # memory that one frees would hide the other's growth
        apart.submit(sessions).result()
    endurance(int(sys.argv[1]) if sys.argv[1:] else 100_000)
