"""Backends: the part of an episode that depends on its kind of task. Each has a world and a grader."""

from typing import Any

from oncall_env.env.backends.backend import Backend
from oncall_env.env.backends.cluster import ClusterBackend
from oncall_env.env.backends.host import HostBackend
from oncall_env.env.backends.triage import TriageBackend
from oncall_env.tasks.incidents.cluster import ClusterIncident
from oncall_env.tasks.incidents.incident import Incident


def open_backend(incident: Incident[Any]) -> Backend:
    if isinstance(incident, ClusterIncident):
        return ClusterBackend(incident)
    return TriageBackend(incident) if incident.scenario.kind == "triage" else HostBackend(incident)
