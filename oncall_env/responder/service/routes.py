"""The responder's HTTP routes."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from oncall_env.causes import Cause
from oncall_env.common.protocol import ONE_OR_MORE, Text
from oncall_env.common.settings import Platform
from oncall_env.responder.reading.files import pasted
from oncall_env.responder.reading.names import service_name
from oncall_env.responder.service import breaker
from oncall_env.responder.service.alerts import Notification
from oncall_env.responder.service.approvals import Decision
from oncall_env.responder.service.responder import Responder
from oncall_env.responder.store import incidents, views
from oncall_env.responder.store.audit import Verdict
from oncall_env.responder.store.database import Database
from oncall_env.responder.store.incidents import MOST_IDS, up_to_date
from oncall_env.responder.store.tables import IncidentRow
from oncall_env.responder.store.views import AuditEntry, Incident, Metrics, Page
from oncall_env.responder.triage.report import LONGEST_ALERT, Status
from oncall_env.responder.triage.state import Case

Lines = Annotated[list[Text], ONE_OR_MORE]
Limit = Annotated[int, Query(ge=1, le=500)]
Number = Annotated[int, Query(ge=0, le=MOST_IDS)]
Actor = Annotated[Text, Body(embed=True, min_length=1, max_length=200)]


class TriageRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    raw_alert: Text = Field(pattern=r"\S", max_length=LONGEST_ALERT)
    raw_logs: Lines = []
    baseline_logs: Lines = []
    platform: Platform | None = None
    session_id: str | None = Field(default=None, pattern=r"^[!-~]([ -~]{0,253}[!-~])?$")

    def case(self, usual_platform: Platform) -> Case:
        logs = [pasted(self.raw_logs)] if self.raw_logs else []
        baseline = [pasted(self.baseline_logs, "baseline_logs")] if self.baseline_logs else []
        return Case(self.raw_alert, logs, baseline, self.platform or usual_platform)


def incident_routes(responder: Responder) -> APIRouter:
    router, database = APIRouter(tags=["Incidents"]), responder.database

    @router.post("/api/incidents/triage")
    def triage(request: TriageRequest) -> Incident:
        return responder.take_on(request.case(responder.settings.platform), request.session_id)

    @router.get("/api/incidents")
    def listing(
        status: Status | None = None, service: str = "", limit: Limit = 50, offset: Number = 0
    ) -> Page[Incident]:
        with up_to_date(database) as now:
            name = service and (service_name(service) or "-")
            return views.incident_page(now.session, limit, offset, status=status, service=name)

    @router.get("/api/incidents/{incident_id}")
    def one(incident_id: int) -> Incident:
        with up_to_date(database) as now:
            return views.incident_view(now.session, incidents.find(now, incident_id))

    @router.post("/api/incidents/{incident_id}/resolve")
    def resolve(
        incident_id: int, cause: Annotated[Cause | None, Body()] = None, actor: Actor = "operator"
    ) -> Incident:
        with up_to_date(database) as now:
            incidents.resolve(now, row := incidents.find(now, incident_id), "a person said so", cause, actor)
            return views.incident_view(now.session, row)

    @router.get("/api/metrics")
    def metrics() -> Metrics:
        with up_to_date(database) as now:
            return views.metrics(now.session)

    @router.post("/webhook/alertmanager")
    def alertmanager(notification: Notification) -> dict[str, list[int]]:
        return {"incident_ids": responder.receive(notification)}

    @router.get("/incidents/active")
    def active(limit: Limit = 500, offset: Number = 0) -> list[Incident]:
        with up_to_date(database) as now:
            newest = (
                select(IncidentRow).where(IncidentRow.status != "resolved").order_by(IncidentRow.id.desc())
            )
            rows = now.session.scalars(newest.limit(limit).offset(offset))
            return [views.incident_view(now.session, row) for row in rows]

    return router


def safety_routes(responder: Responder) -> APIRouter:
    router, database = APIRouter(tags=["Safety"]), responder.database

    @router.get("/approval/pending")
    def pending(limit: Limit = 500, offset: Number = 0) -> list[Incident]:
        with up_to_date(database) as now:
            return views.incident_page(now.session, limit, offset, status="awaiting_approval").items

    @router.post("/approval/callback")
    def callback(decision: Decision) -> Incident:
        return responder.approvals.decide(decision)

    @router.get("/circuit-breaker/status")
    def breaker_status() -> breaker.Breaker:
        with database.transaction() as now:
            return breaker.status(now)

    @router.post("/circuit-breaker/reset")
    def breaker_reset(actor: Actor = "operator") -> breaker.Breaker:
        with database.transaction() as now:
            return breaker.reset(now, actor)

    return router


def audit_routes(database: Database) -> APIRouter:
    router = APIRouter(tags=["Audit"])

    @router.get("/audit/log")
    def log(
        limit: Limit = 100,
        offset: Number = 0,
        incident_id: Annotated[int | None, Query(ge=1, le=MOST_IDS)] = None,
    ) -> Page[AuditEntry]:
        with up_to_date(database) as now:
            return views.audit_page(now.session, limit, offset, incident_id)

    @router.get("/audit/verify")
    def verify() -> Verdict:
        with database.transaction() as now:
            return now.trail.verify()

    return router
