"""In process, on one core: `python -m benchmarks.speed`."""

import statistics
import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.measuring import (
    MIX,
    STEPS_PER_EPISODE,
    TASK,
    begin_table,
    episode_commands,
    median_ms,
    row,
    seconds,
)
from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Finish, ReadLog, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.evaluation.runner import Runner

SEEDS = range(300)


def start(task_id: str, seed: int) -> Episode:
    return Episode(Setup(task_id=task_id, seed=seed))


def play_the_mix(seed: int) -> Episode:
    episode = start(TASK, seed)
    for command in episode_commands():
        episode.step(RunCommand(command=command))
    return episode


def steps_per_second(seeds: Iterator[int]) -> float:
    return 1000 * STEPS_PER_EPISODE / median_ms(partial(play_the_mix, seed) for seed in seeds)


def real_bash_per_second() -> float:
    def four_commands() -> None:
        for command in MIX[:4]:
            subprocess.run(["bash", "-c", command], capture_output=True, check=True)

    return 4000 / median_ms([four_commands] * 100)


def the_mix() -> None:
    bash, fresh = real_bash_per_second(), steps_per_second(iter(SEEDS))
    grouped = steps_per_second(seed // 8 for seed in range(8 * len(SEEDS)))
    row("Real `bash -c`", bash, "steps/s")
    row("In process, a new incident at each reset", fresh, "steps/s")
    row("In process, relative to real bash", fresh / bash, "times")
    row("In process, eight rollouts per incident", grouped, "steps/s")
    episodes = map(partial(start, TASK), SEEDS)
    steps = (partial(e.step, RunCommand(command=command)) for e in episodes for command in episode_commands())
    row("One step", median_ms(steps), "ms")


def the_host() -> None:
    row("Reset to a new incident", median_ms(partial(start, "host", s) for s in SEEDS), "ms")
    row("Reset to a cached incident", median_ms(partial(start, "host", 0) for _ in SEEDS), "ms")
    row("`fork()` in mid-episode", median_ms(play_the_mix(s).fork for s in SEEDS), "ms")
    ends = (partial(start("host", seed).step, Finish(verdict="escalate")) for seed in SEEDS)
    row("Final grade", median_ms(ends), "ms")
    runs = [partial(Runner("expert", expert).run, Setup(task_id="host", seed=seed)) for seed in SEEDS]
    row("Whole expert episodes", 1 / statistics.median(map(seconds, runs)), "a second")


def the_cluster() -> None:
    def first_read(episode: Episode) -> partial[object]:
        return partial(episode.step, ReadLog(service_name=episode.observation.available_services[0]))

    row("Triage: reset", median_ms(partial(start, "triage", s) for s in SEEDS), "ms")
    row("Triage: first `read_log`", median_ms(first_read(start("triage", s)) for s in SEEDS), "ms")
    row("Cluster: reset", median_ms(partial(start, "cluster", s) for s in SEEDS), "ms")
    for name, action in [
        ("`kubectl get pods`", RunCommand(command="kubectl get pods")),
        ("final grade", Finish(verdict="escalate")),
    ]:
        row(f"Cluster: {name}", median_ms(partial(start("cluster", s).step, action) for s in SEEDS), "ms")


if __name__ == "__main__":
    begin_table()
    the_mix()
    the_host()
    the_cluster()
