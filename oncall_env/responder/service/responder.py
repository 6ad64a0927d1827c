"""Takes a case or an alert to a stored incident. Nothing is acknowledged before it is committed."""

import threading
from collections.abc import Callable
from pathlib import Path

from oncall_env.common.settings import ResponderSettings
from oncall_env.responder import CannotTriage
from oncall_env.responder.reading.files import Log, files_at, logs_in
from oncall_env.responder.service import alerts
from oncall_env.responder.service.approvals import Approvals
from oncall_env.responder.store.database import Database, DatabaseFailure, Transaction
from oncall_env.responder.store.incidents import escalate, open_incident, precedents, up_to_date
from oncall_env.responder.store.tables import IncidentRow
from oncall_env.responder.store.views import Incident, incident_view
from oncall_env.responder.triage.graph import Triage
from oncall_env.responder.triage.report import Report
from oncall_env.responder.triage.state import Case


class Responder:
    def __init__(self, settings: ResponderSettings, triage: Triage) -> None:
        self.settings, self.database = settings, Database(settings)
        self.approvals = Approvals(self.database, settings)
        self._triage = triage
        self._taking_alerts = threading.Lock()  # or two related ones would each open an incident

    def advise(self, case: Case) -> Incident:
        """For someone who will act on it themselves, so no approval is asked for."""
        return self._opened(case, lambda now, row, report: None)

    def take_on(self, case: Case, session_id: str | None = None) -> Incident:
        if session_id and not self.settings.env_base_url:
            raise CannotTriage("a session can be attached only where ENV_BASE_URL names its server")

        def attach(now: Transaction, row: IncidentRow, report: Report) -> None:
            row.session_id = session_id
            self._ask_if_risky(now, row, report)

        return self._opened(case, attach)

    def receive(self, notification: alerts.Notification) -> list[int]:
        """The incidents of its alerts."""
        ids = []
        with self._taking_alerts:
            for alert in notification.alerts:
                with up_to_date(self.database) as now:
                    row = alerts.take_in(now, alert, notification.group_key)
                    ids += [row.id] if row else []
                if row is None and alert.status == "firing":
                    ids.append(self._opened_by(alert, notification.group_key).id)
        return list(dict.fromkeys(ids))

    def _opened_by(self, alert: alerts.IncomingAlert, group_key: str) -> Incident:
        def join(now: Transaction, row: IncidentRow, report: Report) -> None:
            alerts.join(now, row, alert, group_key)
            if not report.reason and (other := alerts.with_the_same_finding(now, row)):
                escalate(now, row, f"the logs show only the fault of incident {other.id}")
            else:
                self._ask_if_risky(now, row, report)

        settings = self.settings
        try:
            logs, baseline = _logs_under(settings.logs), _logs_under(settings.baseline)
            return self._opened(Case(alert.text, logs, baseline, settings.platform), join)
        except DatabaseFailure:
            raise
        except CannotTriage as error:  # the alert must still reach a person
            return self._opened(Case(alert.text, [], warnings=[str(error)]), join)

    def _ask_if_risky(self, now: Transaction, row: IncidentRow, report: Report) -> None:
        if report.remediation.risky:
            self.approvals.request(now, row)

    def _opened(self, case: Case, then: Callable[[Transaction, IncidentRow, Report], None]) -> Incident:
        stored = []

        def keep(report: Report) -> None:
            with self.database.transaction() as now:
                then(now, row := open_incident(now, report), report)
                now.session.flush()
                stored.append(incident_view(now.session, row))

        with self.database.transaction() as now:
            history = precedents(now)
        self._triage(case, history, keep)
        return stored[0]


def _logs_under(folder: Path | None) -> list[Log]:
    return logs_in(files_at([folder])) if folder else []
