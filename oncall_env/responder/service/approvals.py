"""A risky remediation waits for a person. Once approved, it runs in a simulated session or nowhere."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import select

from oncall_env.common.protocol import Observation, RunCommand, Text
from oncall_env.common.settings import ResponderSettings
from oncall_env.evaluation.remote import ServerError, step_in_session
from oncall_env.responder.masking import masked
from oncall_env.responder.recovery import watch
from oncall_env.responder.service import breaker
from oncall_env.responder.store.database import Database, Transaction
from oncall_env.responder.store.incidents import NotNow, escalate, find, resolve, up_to_date
from oncall_env.responder.store.tables import IncidentRow
from oncall_env.responder.store.views import Incident, incident_view

_LONGEST_OUTPUT = 500


class Decision(BaseModel):
    incident_id: int
    approved: bool
    approver: Text = Field(default="operator", min_length=1, max_length=200)
    comment: Text = Field(default="", max_length=2000)


@dataclass(frozen=True)
class Approvals:
    database: Database
    settings: ResponderSettings

    def request(self, now: Transaction, row: IncidentRow) -> None:
        if (state := breaker.status(now)).open:
            escalate(now, row, f"the circuit breaker is open: {state.reason}")
        else:
            row.status, row.approve_by = "awaiting_approval", time.time() + self.settings.approval_seconds
            now.trail.record("approval_requested", row.id)

    def decide(self, decision: Decision) -> Incident:
        with up_to_date(self.database) as now:
            row = find(now, decision.incident_id)
            self._record(now, row, decision)
            incident = incident_view(now.session, row)
        if decision.approved and incident.session_id:
            return self._carry_out(incident, incident.session_id)
        return incident

    def _record(self, now: Transaction, row: IncidentRow, decision: Decision) -> None:
        if row.status != "awaiting_approval":
            why = f", since {row.reason}" if row.reason else ""
            raise NotNow(f"incident {row.id} awaits no approval: it is {row.status}{why}")
        if not decision.approved:
            reason = masked(f"it was rejected: {decision.comment}" if decision.comment else "it was rejected")
            escalate(now, row, reason, "rejected", decision.approver)
            return
        if (state := breaker.status(now)).open:
            raise NotNow(f"the circuit breaker is open, since {state.reason}: reset it first")
        row.status, row.approve_by = "approved", None
        now.trail.record(breaker.APPROVED, row.id, decision.comment, decision.approver)
        breaker.open_if_due(now, self.settings)

    def escalate_the_interrupted(self) -> None:
        """At start-up. Running half a remedy again, such as a rollback, may undo it."""
        with self.database.transaction() as now:
            attached = select(IncidentRow).filter_by(status="approved").where(IncidentRow.session_id != "")
            for row in now.session.scalars(attached).all():
                escalate(now, row, "the responder stopped while it was carrying out the fix")

    def _carry_out(self, incident: Incident, session_id: str) -> Incident:
        fix = _Fix(self.database, incident.id, self.settings.env_base_url or "", session_id)
        failure = None
        try:
            failure = fix.carry_out(incident.remediation.commands)
        except ServerError as error:
            failure = _Failure(f"the session could not be used: {error}")
        except NotNow:
            pass  # the incident has been settled some other way
        with self.database.transaction() as now:
            row = find(now, incident.id)
            if row.status == "approved" and failure:
                escalate(now, row, masked(failure.reason), failure.event)
                breaker.open_if_due(now, self.settings)
            elif row.status == "approved":
                now.trail.record(breaker.WORKED, row.id)
                # That proves no cause: the trouble may have passed by itself.
                resolve(now, row, "the system recovered, and stayed well", cause=None)
            return incident_view(now.session, row)


class _Failure(NamedTuple):
    reason: str
    event: str = breaker.FAILED


@dataclass(frozen=True)
class _Fix:
    database: Database
    incident_id: int
    url: str
    session_id: str

    def carry_out(self, commands: Sequence[str]) -> _Failure | None:
        """There is at least one command, since only a risky remedy is approved."""
        for command in commands:
            seen = self._send("command_sent", command)
            output = masked(seen.output)[:_LONGEST_OUTPUT]
            self._note("command_ended", f"exit status {seen.exit_code}: {output}")
            if seen.exit_code:
                return _Failure(f"a command ended with status {seen.exit_code}")
        # The last step would end the episode, and is its owner's. Having none tells nothing of the fix.
        if seen.steps_left <= watch.STEPS:
            return _Failure("the session has too few steps left to look for recovery", "recovery_unchecked")
        doubt = watch.doubt_of_recovery(
            seen, lambda check: self._send("check_sent", check).output, partial(self._note, "check_ended")
        )
        return _Failure(doubt) if doubt else None

    def _send(self, event: str, command: str) -> Observation:
        with self.database.transaction() as now:
            if find(now, self.incident_id).status != "approved":
                raise NotNow(f"incident {self.incident_id} no longer waits for its fix")
            now.trail.record(event, self.incident_id, command)
        return step_in_session(self.url, self.session_id, RunCommand(command=command))

    def _note(self, event: str, detail: str) -> None:
        with self.database.transaction() as now:
            now.trail.record(event, self.incident_id, detail)
