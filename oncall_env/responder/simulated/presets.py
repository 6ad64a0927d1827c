"""Simulated incidents for a first try."""

from contextlib import closing
from itertools import count

from oncall_env.common.protocol import Setup
from oncall_env.env.episode import Episode
from oncall_env.responder.simulated.gathering import case_of
from oncall_env.responder.triage.state import Case
from oncall_env.tasks.specs import incident_of

PRESETS = {"oom": ("medium", "memory_limit"), "db-pool": ("hard", "connection_limit")}


def preset(name: str) -> Case:
    task_id, fault = PRESETS[name]
    setups = (Setup(task_id=task_id, seed=seed) for seed in count())
    setup = next(setup for setup in setups if incident_of(setup).truth[0].fault == fault)
    with closing(Episode(setup)) as episode:
        return case_of(episode)
