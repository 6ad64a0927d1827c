"""The two indexes. Past incidents name a cause, and runbooks are opened only once one is held."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from oncall_env.causes import Cause
from oncall_env.responder.knowledge.embedding import Embedder
from oncall_env.responder.knowledge.index import HYBRID, Index
from oncall_env.responder.knowledge.precedents import Precedent
from oncall_env.responder.knowledge.runbooks import RunbookRemedy

SHOWN = 3
_ON_TOPIC = 0.35  # the least similarity of a user's runbook that names no cause


class Library:
    def __init__(
        self,
        directory: Path,
        embed: Embedder,
        precedents: Sequence[Precedent],
        remedies: Sequence[RunbookRemedy],
    ) -> None:
        self.embed, self.shipped, self._remedies = embed, precedents, remedies
        self._claim, directory = _free_copy(directory)
        self._turn = threading.Lock()
        self._incidents, self.runbooks = (
            Index(directory / name, embed) for name in ("incidents", "runbooks")
        )
        self.runbooks.hold(remedy.text for remedy in remedies)

    def precedents_like(
        self, query: str, own: Iterable[Precedent] = (), weights: Mapping[str, float] = HYBRID
    ) -> list[tuple[Precedent, float]]:
        """With their similarities. Where two have one signature, the later of the user's `own` holds."""
        known = {precedent.signature: precedent for precedent in (*self.shipped, *own)}
        with self._turn:
            self._incidents.hold(known)
            hits = self._incidents.search(query, SHOWN, weights=weights)
        return [(known[hit.text], hit.similarity) for hit in hits]

    def remedies_for(self, cause: Cause, query: str) -> list[RunbookRemedy]:
        """The user's own come first."""
        found: list[RunbookRemedy] = []
        for is_own in (True, False):
            apt = {r.text: r for r in self._remedies if r.cause in (cause, None) and r.is_own == is_own}
            hits = self.runbooks.search(query, SHOWN, among=apt)
            found += [apt[text] for text, similarity in hits if apt[text].cause or similarity >= _ON_TOPIC]
        return found[:SHOWN]


def _free_copy(directory: Path) -> tuple[FileLock, Path]:
    """ChromaDB's files are for one process, so each that runs beside another has a copy of its own."""
    directory.mkdir(parents=True, exist_ok=True)
    for number in count():
        claim = FileLock(directory / f"{number}.lock", thread_local=False)
        with suppress(Timeout):
            claim.acquire(blocking=False)
            break
    return claim, directory / str(number)
