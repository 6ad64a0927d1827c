"""The circuit breaker. Its state is read from the audit trail, so it outlasts a restart."""

import time

from pydantic import BaseModel
from sqlalchemy import func, select

from oncall_env.common.settings import ResponderSettings
from oncall_env.responder.store.database import Transaction
from oncall_env.responder.store.tables import AuditRow

APPROVED, FAILED, WORKED = "approved", "remediation_failed", "remediation_worked"
_OPENED, _RESET = "breaker_opened", "breaker_reset"


class Breaker(BaseModel):
    open: bool
    reason: str | None
    failures_in_a_row: int
    changes_in_the_last_hour: int


def status(now: Transaction) -> Breaker:
    def latest(*events: str) -> int:
        return now.session.scalar(select(func.max(AuditRow.number)).where(AuditRow.event.in_(events))) or 0

    def count(event: str, after: int, since: float = 0) -> int:
        rows = select(func.count()).where(
            AuditRow.event == event, AuditRow.number > after, AuditRow.at > since
        )
        return now.session.scalar(rows) or 0

    opened = now.session.get(AuditRow, latest(_OPENED)) if latest(_OPENED) > latest(_RESET) else None
    return Breaker(
        open=bool(opened),
        reason=opened.detail if opened else None,
        failures_in_a_row=count(FAILED, latest(_RESET, WORKED)),
        changes_in_the_last_hour=count(APPROVED, latest(_RESET), time.time() - 3600),
    )


def open_if_due(now: Transaction, settings: ResponderSettings) -> None:
    breaker = status(now)
    if breaker.open:
        return
    if breaker.failures_in_a_row >= settings.breaker_failures:
        now.trail.record(_OPENED, None, f"{breaker.failures_in_a_row} remediations failed in a row")
    elif breaker.changes_in_the_last_hour >= settings.breaker_changes_per_hour:
        now.trail.record(
            _OPENED, None, f"{breaker.changes_in_the_last_hour} changes were made within an hour"
        )


def reset(now: Transaction, actor: str) -> Breaker:
    now.trail.record(_RESET, None, actor=actor)
    return status(now)
