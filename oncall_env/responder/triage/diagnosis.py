"""The nodes that find the cause: ingest, diagnose, grade the evidence and rewrite the query."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from oncall_env.agents.completions import Model
from oncall_env.causes import Cause
from oncall_env.responder import CannotTriage
from oncall_env.responder.analysis.blame import tells_of_the_outside
from oncall_env.responder.analysis.clues import Clue
from oncall_env.responder.analysis.digest import Detour
from oncall_env.responder.analysis.ranking import Suspect, examine
from oncall_env.responder.knowledge.library import SHOWN, Library
from oncall_env.responder.knowledge.precedents import signature, signature_of
from oncall_env.responder.knowledge.web import harmless_query
from oncall_env.responder.masking import masked, printable
from oncall_env.responder.reading.levels import Level, tells_of_failure
from oncall_env.responder.reading.names import mentions
from oncall_env.responder.triage import advisor
from oncall_env.responder.triage.confidence import Basis, confidence
from oncall_env.responder.triage.report import LONGEST_ALERT, Evidence
from oncall_env.responder.triage.state import Query, TriageState, Update

MOST_REWRITES = 3
_ALIKE = 0.55  # the least similarity of a precedent that counts
_AKIN = 0.4  # or of several that agree
_RELATED = 0.35  # or of an alert that is about the same thing
_LONGEST_EVIDENCE = 600
_BEFORE_THE_INNERMOST = re.compile(r".*(?:: |nested exception is |\]\[|; | - )(?=\S+ \S+ \S)")


@dataclass(frozen=True)
class Diagnosis:
    library: Library
    model: Model | None = None
    search_the_web: Callable[[str], list[str]] | None = None

    def ingest(self, state: TriageState) -> Update:
        if len(state.case.alert) > LONGEST_ALERT:
            raise CannotTriage(f"the alert is over {LONGEST_ALERT:,} characters long: give its logs as logs")
        alert = masked(state.case.alert).strip()
        findings = examine(state.case.logs, state.case.baseline, alert)
        clues, queries = findings.harmless[:3], list[Query]()
        if findings.suspects:
            suspect = findings.suspects[0]
            clues, queries = [*_weighty(suspect.own)[:3], *suspect.accusations[:2]], [*queries_about(suspect)]
        ranked = ", ".join(f"{each.service} {each.score:.1f}" for each in findings.suspects[:5]) or "none"
        return {
            "alert": alert,
            "findings": findings,
            "evidence": list(map(_evidence, clues)),
            "queries": queries[:1],
            "note": f"{findings.records} records in {findings.patterns} patterns. Suspects: {ranked}.",
        }

    def diagnose(self, state: TriageState) -> Update:
        if not (state.suspect and state.queries):
            return {"note": "No line tells of a cause."}
        query = state.queries[-1].text
        precedents = self.library.precedents_like(query, state.history)
        found = ", ".join(
            f"{each.cause} ({each.source}, {similarity:.2f})" for each, similarity in precedents
        )
        note, opinion = f"Past incidents like {query!r}: {found}.", state.opinion
        if self.model and len(state.queries) == 1:
            try:
                opinion = advisor.opinion(self.model, state.alert, state.suspect.service, state.lines)
                note += f" The model says {opinion.error_type}: {opinion.explanation}"
            except advisor.NoAdvice as error:
                note += f" {error}"
        return {"precedents": precedents, "opinion": opinion, "note": note}

    def grade_evidence(self, state: TriageState) -> Update:
        if not state.suspect:
            cause = Cause.NONE if state.findings.records else None
            return {"is_settled": True, "cause": cause, "note": "Nothing stands out."}
        causes = [precedent.cause for precedent, similarity in state.precedents if similarity >= _AKIN]
        for precedent, similarity in state.precedents:
            if similarity >= _ALIKE or causes.count(precedent.cause) == SHOWN:
                query = state.queries[-1]
                basis = self._basis_of(query, state.alert)
                return _settled(state, precedent.cause, query, basis, f"It is like {precedent.signature!r}")
        if _untried(state):
            return {"note": "No past incident is near enough."}
        return self._last_resort(state, state.suspect)

    def rewrite_query(self, state: TriageState) -> Update:
        query = _untried(state)[0]
        return {"queries": [*state.queries, query], "note": f"Trying {query.text!r}."}

    def _basis_of(self, query: Query, alert: str) -> Basis:
        if query.is_the_models:
            return Basis.MODEL
        paged, logged = self.library.embed([alert, query.text])
        is_what_paged = mentions(alert, query.clue.service) or float(paged @ logged) >= _RELATED
        return Basis.PRECEDENT_AND_ALERT if is_what_paged else Basis.PRECEDENT

    def _last_resort(self, state: TriageState, suspect: Suspect) -> Update:
        query = next(iter(state.queries), None)
        if state.opinion:
            update = _settled(
                state, state.opinion.error_type, query, Basis.MODEL, "Only the model has a cause"
            )
        elif query and _is_a_new_fault(query.clue, suspect):
            reason = "The service has a new error of its own, like no fault of the infrastructure"
            update = _settled(state, Cause.BAD_RELEASE, query, Basis.NOVELTY, reason)
        else:
            update = _settled(state, None, query, Basis.NOTHING, "No cause was found")
        public = (each.signature for each in self.library.shipped)
        if self.search_the_web and query and (words := harmless_query(query.text, public)):
            update["references"] = self.search_the_web(words)
            update["note"] += f" The web has {len(update['references'])} pages for {words!r}."
        return update


def _settled(
    state: TriageState, cause: Cause | None, query: Query | None, basis: Basis, reason: str
) -> Update:
    score = confidence(state.findings.suspects, query.clue if query else None, basis)
    note = f"{reason}: {cause or 'unknown'}, with confidence {score:.2f}."
    return {"is_settled": True, "cause": cause, "finding": query, "confidence": score, "note": note}


def _weighty(clues: list[Clue]) -> list[Clue]:
    return [clue for clue in clues if clue.weight >= 0.3 * clues[0].weight]


def _evidence(clue: Clue) -> Evidence:
    record = clue.example
    text = printable(f"{record.text} {record.exception}".strip())[:_LONGEST_EVIDENCE]
    return Evidence(
        file=masked(record.file),
        line=record.line,
        text=text,
        service=clue.service,
        count=clue.count,
        why=clue.why,
    )


def queries_about(suspect: Suspect) -> Iterator[Query]:
    """Its weightiest line, the innermost part of that, its other lines, and then what its callers say."""
    own = _weighty([clue for clue in suspect.own if clue.is_telling])
    # What is new in its own log is not to be explained away by how the failure looked to others.
    clues = own if own and own[0].is_new else [*own[:2], *suspect.accusations[:1]]
    for clue in clues:
        yield Query(whole := signature_of(clue.example), clue)
        if clue is clues[0] or clue.blames:
            yield Query(signature(clue.example.exception) or _BEFORE_THE_INNERMOST.sub("", whole), clue)


def _is_a_new_fault(clue: Clue, suspect: Suspect) -> bool:
    """A new warning may be only a deprecation, unless it tells of a failure or requests changed course."""
    if not clue.is_new or clue.is_hearsay or clue.example.level is Level.INFO:
        return False
    if tells_of_the_outside(signature_of(clue.example)):
        return False
    has_strayed = any(isinstance(each.event, Detour) and each.is_new for each in suspect.own)
    return clue.example.level > Level.WARN or has_strayed or tells_of_failure(clue.example.message)


def _untried(state: TriageState) -> list[Query]:
    if not (state.suspect and 0 < len(state.queries) <= MOST_REWRITES):
        return []
    suggested = (
        [Query(state.opinion.query, state.queries[0].clue, is_the_models=True)] if state.opinion else []
    )
    tried = {"", *(query.text for query in state.queries)}
    return [query for query in (*suggested, *queries_about(state.suspect)) if query.text not in tried]
