"""An incident's life. Each turn of it is recorded in the audit trail."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select

from oncall_env.causes import Cause
from oncall_env.responder import CannotTriage
from oncall_env.responder.knowledge.precedents import Precedent
from oncall_env.responder.masking import masked
from oncall_env.responder.store.audit import RESPONDER
from oncall_env.responder.store.database import Database, Transaction
from oncall_env.responder.store.tables import IncidentRow
from oncall_env.responder.triage.report import Report

MOST_IDS = 2**31 - 1
_MOST_PRECEDENTS = 5000


class NoSuchIncident(CannotTriage):
    pass


class NotNow(CannotTriage):
    """The incident, or the breaker, is in no state for it."""


@contextmanager
def up_to_date(database: Database) -> Iterator[Transaction]:
    """Approvals that nobody gave lapse before anything is read, so no timer has to be alive for it."""
    with database.transaction() as now:
        for row in now.session.scalars(select(IncidentRow).where(IncidentRow.approve_by < time.time())).all():
            escalate(now, row, "nobody approved it in time", "approval_expired")
    with database.transaction() as now:
        yield now


def find(now: Transaction, incident_id: int) -> IncidentRow:
    if not (0 < incident_id <= MOST_IDS and (row := now.session.get(IncidentRow, incident_id))):
        raise NoSuchIncident(f"there is no incident {incident_id}")
    return row


def open_incident(now: Transaction, report: Report) -> IncidentRow:
    row = IncidentRow(
        opened_at=time.time(),
        status="proposed",
        was_escalated=False,
        service=report.root_cause_service,
        signature=report.signature,
        report=report.model_dump_json(),
    )
    now.session.add(row)
    now.session.flush()
    finding = f"{report.root_cause_service or 'no service'}: {report.error_type or 'unknown'}"
    now.trail.record("triaged", row.id, f"{finding}, with confidence {report.confidence:.2f}")
    if report.reason:
        escalate(now, row, report.reason)
    else:
        now.trail.record(
            "proposed", row.id, "\n".join([f"{report.remediation.action}:", *report.remediation.commands])
        )
    return row


def escalate(
    now: Transaction, row: IncidentRow, reason: str, event: str = "escalated", actor: str = RESPONDER
) -> None:
    row.status, row.reason, row.was_escalated, row.approve_by = "escalated", reason, True, None
    row.resolved_at = None
    now.trail.record(event, row.id, reason, actor)


def resolve(
    now: Transaction, row: IncidentRow, how: str, cause: Cause | None, actor: str = RESPONDER
) -> None:
    """With a cause, it becomes a precedent. One that is already resolved may still be given its cause."""
    row.status, row.reason, row.approve_by = "resolved", None, None
    row.resolved_at = row.resolved_at or time.time()
    row.confirmed_cause = cause or row.confirmed_cause
    now.trail.record("resolved", row.id, f"{how}; the cause was {cause}" if cause else how, actor)


def precedents(now: Transaction) -> list[Precedent]:
    """The oldest first. A diagnosis that nobody confirmed is none, or a guess would prove itself."""
    columns = select(IncidentRow.signature, IncidentRow.confirmed_cause, IncidentRow.id)
    newest = columns.where(IncidentRow.confirmed_cause.is_not(None)).order_by(IncidentRow.id.desc())
    rows = now.session.execute(newest.limit(_MOST_PRECEDENTS)).all()
    # An earlier release may have stored a secret, which must not spread to new reports.
    return [
        Precedent(masked(line), Cause(cause), f"incident {n}")
        for line, cause, n in reversed(rows)
        if line and cause
    ]
