"""Corrective retrieval: a query that finds no precedent is rewritten, and tried again."""

from collections.abc import Callable, Sequence
from typing import Any

from langgraph.graph import END, START, StateGraph

from oncall_env.responder.knowledge.precedents import Precedent
from oncall_env.responder.triage.diagnosis import Diagnosis
from oncall_env.responder.triage.report import Report, Step
from oncall_env.responder.triage.state import Case, TriageState, Update
from oncall_env.responder.triage.treatment import Treatment


class Triage:
    def __init__(self, diagnosis: Diagnosis) -> None:
        treatment, graph = Treatment(diagnosis.library, diagnosis.model), StateGraph(TriageState)
        graph.add_sequence(_traced(diagnosis.ingest, diagnosis.diagnose, diagnosis.grade_evidence))
        graph.add_sequence(_traced(diagnosis.rewrite_query))
        graph.add_sequence(_traced(treatment.propose_fix, treatment.verify, treatment.write_postmortem))
        graph.add_edge(START, "ingest")
        graph.add_conditional_edges(
            "grade_evidence", lambda state: state.is_settled, {True: "propose_fix", False: "rewrite_query"}
        )
        graph.add_edge("rewrite_query", "diagnose")
        graph.add_edge("write_postmortem", END)
        self._graph = graph.compile()

    def __call__(
        self, case: Case, history: Sequence[Precedent] = (), keep: Callable[[Report], object] = lambda _: None
    ) -> Report:
        report: Report = self._graph.invoke(TriageState(case, history, keep))["report"]
        return report


def _traced(*nodes: Callable[[TriageState], Update]) -> list[tuple[str, Any]]:
    def noting(node: Callable[[TriageState], Update]) -> Callable[[TriageState], Update]:
        def run(state: TriageState) -> Update:
            update = node(state)
            note = update.pop("note")
            return update | {"trace": [Step(node=node.__name__, note=note)]}

        return run

    return [(node.__name__, noting(node)) for node in nodes]
