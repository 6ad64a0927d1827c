"""The past incidents that the responder ships with. Running this module writes them anew."""

from collections import Counter, defaultdict
from contextlib import closing
from itertools import product

import yaml

from oncall_env.common.protocol import Setup
from oncall_env.env.episode import Episode
from oncall_env.responder.analysis.ranking import examine
from oncall_env.responder.knowledge.precedents import FROM_TRAINING
from oncall_env.responder.simulated.gathering import case_of
from oncall_env.responder.triage.diagnosis import queries_about
from oncall_env.tasks.specs import incident_of

_HEADING = "# From the split `train`, by: python -m oncall_env.responder.simulated.seed_precedents\n"


def lessons(seeds: int) -> dict[str, list[str]]:
    """The culprit's weightiest line, where it came more than once and always with the same cause."""
    causes: dict[str, Counter[str]] = defaultdict(Counter)
    for task_id, seed in product(("easy", "medium", "hard"), range(seeds)):
        setup = Setup(task_id=task_id, seed=seed, split="train")
        [truth] = incident_of(setup).truth
        with closing(Episode(setup)) as episode:
            suspects = examine(case_of(episode).logs).suspects
        for query in [q for s in suspects if s.service == truth.service for q in queries_about(s)][:1]:
            if query.clue.service == truth.service:
                causes[query.text][truth.error_type] += 1
    found = defaultdict(list)
    for line, counts in sorted(causes.items()):
        if len(counts) == 1 and counts.total() > 1:
            found[str(*counts)].append(line)
    return dict(found)


if __name__ == "__main__":
    FROM_TRAINING.write_text(_HEADING + yaml.safe_dump(lessons(60), width=200), encoding="utf-8")
