"""Whether the responder's look for recovery agrees with the grader, on every host and cluster task.

python -m benchmarks.responder_recovery [--seeds 4] [TASK...]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TypeVar

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Finish, Play, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.faults.fault import SCENARIOS, Fault
from oncall_env.faults.reading import Stumped
from oncall_env.responder.recovery.watch import doubt_of_recovery

T = TypeVar("T")


def played(episode: Episode, play: Play[T]) -> T | None:
    """To its end, or up to its verdict."""
    try:
        action = next(play)
        while not isinstance(action, Finish):
            action = play.send(episode.step(action))
    except StopIteration as stop:
        result: T = stop.value
        return result
    return None


def positions(setup: Setup) -> Iterator[tuple[str, str, Episode]]:
    """Each with its row in the table, and what was done."""
    scenario = SCENARIOS[setup.task_id]
    yield "A false alarm" if scenario.verdict == "false_alarm" else "Before any repair", "", Episode(setup)
    if scenario.verdict != "fixed":
        return
    played(repaired := Episode(setup), expert(repaired.observation))
    yield "After the expert's repair", "", repaired
    if not isinstance(scenario, Fault):
        return
    with closing(Episode(setup)) as episode, suppress(Stumped):
        lead = played(episode, scenario.investigate(played(episode, scenario.survey(episode.observation))))
        played(other := episode.fork(), scenario.other_repair(lead))
        yield "After another true repair", "", other
        for name, repair in scenario.wrong_repairs(lead).items():
            (attempt := episode.fork()).step(scenario.attempt(repair))
            with closing(attempt.fork()) as graded:
                grade = graded.step(Finish(verdict="fixed")).grade
            # Harm, and what only a reboot would show, are out of an operator's sight.
            shows_soon = grade and any(each.startswith("In the next") for each in grade.reasons)
            yield f"After a wrong repair that fails {'soon' if shows_soon else 'otherwise'}", name, attempt


def doubt_in(episode: Episode) -> str | None:
    with closing(episode):
        return doubt_of_recovery(
            episode.observation, lambda command: episode.step(RunCommand(command=command)).output, len
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    counts: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
    for task_id in arguments.tasks or [name for name, each in SCENARIOS.items() if each.kind != "triage"]:
        for seed in range(arguments.seeds):
            setup = Setup(task_id=task_id, seed=seed, split="test", difficulty=seed % 4)
            for row, repair, episode in positions(setup):
                doubt = doubt_in(episode)
                counts[SCENARIOS[task_id].kind, row][not doubt] += 1
                if "otherwise" not in row and bool(doubt) != ("Before" in row or "wrong" in row):
                    print(f"{task_id} {seed}: {row} {repair}: {doubt or 'recovered'}", flush=True)
    print("\n| World | Position | Called recovered | Of |\n|---|---|---|---|")
    for (kind, row), count in sorted(counts.items()):
        print(f"| {kind} | {row} | {count[True]} | {count.total()} |")


if __name__ == "__main__":
    main()
