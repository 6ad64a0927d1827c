"""Print how often rules of thumb succeed on the task `hard`: `python benchmarks/shortcuts.py`."""

import re
from collections import Counter

from oncall_env.cluster import logs
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Diagnose, ReadLog, Setup, SuggestFix
from oncall_env.env.episode import Episode
from oncall_env.tasks.catalogue import stage_incident

AN_ERROR = re.compile(r"ERROR|FATAL|PANIC|\[(error|crit|alert|emerg)\]")
RESTART = '"Restart it" earns the bonus'


def successes(seed: int) -> dict[str, bool]:
    incident = stage_incident("hard", seed, "train", DEFAULT_DIFFICULTY)
    (truth,), services = incident.truth, sorted(incident.world.plan.order)
    lines = logs.lines(incident.world)
    errors = [line for line in lines if AN_ERROR.search(line.text)]
    error_counts, line_counts = (Counter(line.workload for line in some) for some in (errors, lines))
    guesses = {
        "most errors": max(services, key=error_counts.__getitem__),
        "first error": errors[0].workload,
        "first error since the fault": next(e.workload for e in errors if e.time > incident.before.now),
        "fewest errors": min(services, key=error_counts.__getitem__),
        "fewest lines": min(services, key=line_counts.__getitem__),
    }
    episode = Episode(Setup(task_id="hard", seed=seed))
    episode.step(ReadLog(service_name=truth.service))
    episode.step(Diagnose(root_cause_service=truth.service, error_type=truth.error_type))
    end = episode.step(SuggestFix(fix_action="Restart it"))
    blames = {
        f"The service with the {rule} is the cause": name == truth.service for rule, name in guesses.items()
    }
    return blames | {RESTART: end.task_score == 1}


def success_rates(seeds: int) -> dict[str, float]:
    rows = [successes(seed) for seed in range(seeds)]
    return {rule: sum(row[rule] for row in rows) / seeds for rule in rows[0]}


if __name__ == "__main__":
    print("| Rule | Seeds |\n|---|---|")
    for rule, rate in success_rates(300).items():
        print(f"| {rule} | {rate:.0%} |")
