"""Alertmanager's notifications, and which incident each alert belongs to."""

import hashlib
import json
import time
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select

from oncall_env.common.protocol import Text
from oncall_env.responder.masking import masked
from oncall_env.responder.reading.files import LONGEST_LINE
from oncall_env.responder.reading.names import service_name
from oncall_env.responder.store.database import Transaction
from oncall_env.responder.store.incidents import escalate, resolve
from oncall_env.responder.store.tables import AlertRow, IncidentRow
from oncall_env.responder.triage.report import LONGEST_ALERT, Report

_RELATED_SECONDS = 15 * 60  # since an incident's latest alert
_SERVICE_LABELS = ("service", "app", "deployment", "container", "job")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class IncomingAlert(BaseModel):
    status: Literal["firing", "resolved"] = "firing"
    labels: dict[str, Text]
    annotations: dict[str, Text] = {}
    starts_at: str = Field(default="", alias="startsAt")

    @property
    def key(self) -> str:
        return _digest(self.labels, self.starts_at)

    @property
    def service(self) -> str:
        return service_name(
            masked(next(filter(None, map(self.labels.get, _SERVICE_LABELS)), "")[:LONGEST_LINE])
        )

    @property
    def text(self) -> str:
        heading = f"{self.labels.get('alertname', 'Alert')} {self.service and f'service={self.service}'}"
        lines = [heading.strip(), *map(self.annotations.get, ("summary", "description", "message"))]
        return masked("\n".join(filter(None, lines))[:LONGEST_LINE])[:LONGEST_ALERT]


class Notification(BaseModel):
    alerts: list[IncomingAlert] = Field(max_length=1000)
    group_labels: dict[str, str] = Field(default={}, alias="groupLabels")

    @property
    def group_key(self) -> str:
        """A route that groups by nothing puts every alert in one group, which relates none of them."""
        return _digest(self.group_labels) if self.group_labels else ""


def take_in(now: Transaction, alert: IncomingAlert, group_key: str) -> IncidentRow | None:
    """Its incident, if it has one or can join one. Alertmanager repeats an alert for as long as it fires."""
    known = now.session.scalar(select(AlertRow).filter_by(key=alert.key))
    if alert.status == "resolved":
        if known and known.is_firing:
            _end(now, known)
        return known.incident if known else None
    if known:
        if known.incident.status == "resolved":
            escalate(now, known.incident, "its alert is still firing")
        return known.incident
    if related := _related(now, alert, group_key):
        join(now, related, alert, group_key)
    return related


def join(now: Transaction, incident: IncidentRow, alert: IncomingAlert, group_key: str) -> None:
    fields = {"key": alert.key, "group_key": group_key, "service": alert.service, "text": alert.text}
    incident.alerts.append(AlertRow(received_at=time.time(), is_firing=True, **fields))
    now.trail.record("alert_fired", incident.id, alert.text, "alertmanager")


def _end(now: Transaction, alert: AlertRow) -> None:
    alert.is_firing, incident = False, alert.incident
    alert.key = _digest(alert.key, alert.id)  # should it fire again with the same start, that is news
    now.trail.record("alert_resolved", incident.id, alert.text, "alertmanager")
    if incident.status != "resolved" and not any(each.is_firing for each in incident.alerts):
        resolve(now, incident, "its alerts have ended", cause=None)


def _related(now: Transaction, alert: IncomingAlert, group_key: str) -> IncidentRow | None:
    """One of the same group or service, or whose failed calls pass through the alert's service."""
    for incident in _current(now):
        report = Report.model_validate_json(incident.report)
        services = {*report.affected_services, *(each.service for each in incident.alerts)} - {""}
        if alert.service in services or group_key in {each.group_key for each in incident.alerts} - {""}:
            return incident
    return None


def with_the_same_finding(now: Transaction, new: IncidentRow) -> IncidentRow | None:
    """All alerts are triaged on the same logs, so one that they do not explain gets another's diagnosis."""
    finding = new.service, new.signature
    return next(
        (old for old in _current(now) if old is not new and (old.service, old.signature) == finding), None
    )


def _current(now: Transaction) -> Sequence[IncidentRow]:
    recent = IncidentRow.alerts.any(AlertRow.received_at > time.time() - _RELATED_SECONDS)
    active = select(IncidentRow).where(IncidentRow.status != "resolved", recent)
    return now.session.scalars(active.order_by(IncidentRow.id)).all()
