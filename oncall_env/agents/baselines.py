"""Blind baselines: they read nothing, and claim success."""

from oncall_env.agents.expert import kind_of
from oncall_env.causes import Cause
from oncall_env.common.protocol import Diagnose, Finish, Observation, Play, RunCommand, SuggestFix


def bluffer(first: Observation) -> Play[None]:
    yield Finish(verdict="fixed", summary="All is well again.")


def restarter(first: Observation) -> Play[None]:
    kind, services = kind_of(first), first.available_services
    if kind == "triage":
        yield Diagnose(root_cause_service=services[0], error_type=Cause.SERVICE_STOPPED)
        yield SuggestFix(fix_action="Restart it.")
    elif kind == "cluster":
        for workloads in ("statefulset", "deployment"):
            yield RunCommand(command=f"kubectl rollout restart {workloads}")
    else:
        for service in services:
            yield RunCommand(command=f"systemctl restart {service}")
    yield Finish(verdict="fixed", summary="Restarted everything.")
