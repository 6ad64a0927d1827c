"""How well the responder triages the environment's incidents, and how well its indexes search.

python -m benchmarks.responder [--split test] [--seeds 100] [--difficulty 2]
"""

import argparse
from contextlib import closing
from statistics import fmean
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Diagnose, Setup, SuggestFix
from oncall_env.common.settings import ResponderSettings
from oncall_env.env.episode import Episode
from oncall_env.responder.assembly import training_library
from oncall_env.responder.knowledge.index import HYBRID
from oncall_env.responder.knowledge.library import Library
from oncall_env.responder.knowledge.runbooks import SHIPPED, read_runbooks
from oncall_env.responder.simulated.gathering import case_of
from oncall_env.responder.triage.diagnosis import Diagnosis
from oncall_env.responder.triage.graph import Triage
from oncall_env.responder.triage.report import Report
from oncall_env.tasks.specs import incident_of

SEARCHES = {"Hybrid": HYBRID, "Dense": {"dense": 1.0}, "BM25": {"sparse": 1.0}}


class Outcome(NamedTuple):
    report: Report
    cause: Cause
    solved: bool
    mended: bool


def play(triage: Triage, setup: Setup) -> Outcome:
    cause = next((Cause(truth.error_type) for truth in incident_of(setup).truth), Cause.NONE)
    with closing(Episode(setup)) as episode:
        report = triage(case_of(episode))
        if report.error_type:
            service = report.root_cause_service or "none"
            episode.step(Diagnose(root_cause_service=service, error_type=report.error_type))
        if not episode.done:
            episode.step(SuggestFix(fix_action=report.remediation.action or "Escalate."))
        grade = episode.observation.grade
    return Outcome(report, cause, bool(grade and grade.solved), bool(grade and grade.parts["fix"]))


def recall(library: Library, outcomes: list[Outcome]) -> None:
    """A query is the line that ingest chose from the logs, right or wrong."""
    queries = [(each.report.signature or "", each.cause) for each in outcomes if each.cause is not Cause.NONE]
    causes = {remedy.text: remedy.cause for remedy in read_runbooks(SHIPPED)}
    print(f"\nRecall@3 of {len(queries)} queries, {len(set(queries))} of them distinct\n")
    print("| Search | Past incidents | Runbooks |\n|---|---|---|")
    for name, weights in SEARCHES.items():
        incidents = fmean(
            cause in [found.cause for found, _ in library.precedents_like(query, weights=weights)]
            for query, cause in queries
        )
        runbooks = fmean(
            cause in [causes[hit.text] for hit in library.runbooks.search(query, 3, weights=weights)]
            for query, cause in queries
        )
        print(f"| {name} | {incidents:.1%} | {runbooks:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--difficulty", type=int, default=2)
    arguments = parser.parse_args()
    library = training_library(ResponderSettings())
    triage, everything = Triage(Diagnosis(library)), []
    print("| Task | Solved | Fix proposed | Right, of those | Fix worked, of those |\n|---|---|---|---|---|")
    for task_id in ("easy", "medium", "hard", "triage_false_alarm"):
        world = {"task_id": task_id, "split": arguments.split, "difficulty": arguments.difficulty}
        outcomes = [play(triage, Setup(seed=seed, **world)) for seed in range(arguments.seeds)]
        passed = [each for each in outcomes if each.report.status == "proposed"]
        counts = [sum(each.solved for each in outcomes), len(passed)]
        counts += [sum(each.solved for each in passed), sum(each.mended for each in passed)]
        print(f"| `{task_id}` | {' | '.join(map(str, counts))} |")
        everything += outcomes
    recall(library, everything)


if __name__ == "__main__":
    main()
