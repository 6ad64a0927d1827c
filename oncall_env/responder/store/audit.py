"""The audit trail: each row's hash covers the one before, and the last is also kept in a file."""

import hashlib
import json
import os
import time
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from oncall_env.responder.masking import masked
from oncall_env.responder.store.tables import AuditRow

RESPONDER = "responder"  # as an actor


class ChainLink(NamedTuple):
    number: int = 0
    hash: str = "0" * 64


class _Head(BaseModel):
    format: Literal[1] = 1
    last: ChainLink = ChainLink()
    pending: ChainLink | None = None  # of a commit that may or may not have happened


class Verdict(BaseModel):
    valid: bool
    count: int
    head: str
    problem: str | None = None


def _hash_of(row: AuditRow) -> str:
    fields = [row.number, row.at, row.actor, row.event, row.incident_id, row.detail, row.previous_hash]
    return hashlib.sha256(json.dumps(fields, default=repr).encode()).hexdigest()


class Trail:
    """For one transaction, whose holder is the only writer."""

    def __init__(self, session: Session, head_file: Path) -> None:
        self._session, self._head_file = session, head_file
        try:
            head = _Head.model_validate_json(head_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            head = _Head()  # which any row then contradicts
        self._committed = self._last = head.last
        if head.pending:
            row = session.get(AuditRow, head.pending.number)
            self._committed = self._last = (
                head.pending if row and row.hash == head.pending.hash else head.last
            )
            self._write(_Head(last=self._last))

    def record(self, event: str, incident_id: int | None, detail: str = "", actor: str = RESPONDER) -> None:
        """It follows the file's head and not the table's last row, so a later row hides no tampering."""
        highest = self._session.scalar(select(func.max(AuditRow.number))) or 0
        row = AuditRow(
            number=max(highest, self._last.number) + 1,
            at=round(time.time(), 3),
            actor=masked(actor),
            event=event,
            incident_id=incident_id,
            detail=masked(detail),
            previous_hash=self._last.hash,
        )
        row.hash = _hash_of(row)
        self._session.add(row)
        self._last = ChainLink(row.number, row.hash)

    def commit(self) -> None:
        """The file is told first, so that a kill at any point leaves a trail that verifies."""
        if self._last == self._committed:
            self._session.commit()
            return
        self._write(_Head(last=self._committed, pending=self._last))
        self._session.commit()
        self._write(_Head(last=self._last))

    def verify(self) -> Verdict:
        problem = self._problem()
        return Verdict(valid=not problem, count=self._last.number, head=self._last.hash, problem=problem)

    def _problem(self) -> str | None:
        seen = ChainLink()
        rows = select(AuditRow).order_by(AuditRow.number).execution_options(yield_per=1000)
        with self._session.scalars(rows) as found:
            for row in found:
                if row.number != seen.number + 1:
                    return f"row {seen.number + 1} is missing"
                if row.previous_hash != seen.hash or row.hash != _hash_of(row):
                    return f"row {row.number} was changed, or does not follow the row before it"
                seen = ChainLink(row.number, row.hash)
        if seen.number != self._last.number:
            return f"the table has {seen.number} rows, and {self._head_file.name} counts {self._last.number}"
        return None if seen == self._last else f"the last hash is not that in {self._head_file.name}"

    def _write(self, head: _Head) -> None:
        draft = self._head_file.with_suffix(".tmp")
        with draft.open("w", encoding="utf-8") as file:
            file.write(head.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._head_file)
