"""Episodes that were once graded wrongly, from the reference data."""

import json

from oncall_env import Setup
from oncall_env.evaluation.audit.case import Case


def test_only_the_fair_ones_are_solved(reference_data):
    lines = (reference_data / "failing/graded-wrongly.jsonl").read_text().splitlines()
    cases = [
        each for each in map(json.loads, lines) if each["kind"] in ("fake_solved", "harm_solved", "unfair")
    ]
    assert cases
    for each in cases:
        case = Case(Setup(**{key: each[key] for key in ("task_id", "seed", "split", "difficulty")}))
        position = case.rounds[-1].repaired if each["after_expert"] else case.start
        for command in each["commands"]:
            position = position.run(command)
        assert position.finish(case.scenario.verdict).seen.grade.solved == (each["kind"] == "unfair"), each
