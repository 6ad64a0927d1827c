"""Two looks: one when a fix has had time to work, and one to see that it held."""

from collections.abc import Callable

from oncall_env.agents.expert import kind_of
from oncall_env.common.protocol import Observation
from oncall_env.responder.recovery.cluster import cluster_sights
from oncall_env.responder.recovery.host import host_sights
from oncall_env.responder.recovery.sight import CannotTell, Run

STEPS = 2


def doubt_of_recovery(latest: Observation, run: Run, note: Callable[[str], object]) -> str | None:
    """Why the system cannot be called well, if it cannot. `note` is told what each look showed."""
    sights = cluster_sights(run) if kind_of(latest) == "cluster" else host_sights(latest, run)
    verdicts = "the system did not recover", "the recovery did not last"
    try:
        for sight, verdict in zip(sights, verdicts, strict=True):
            note("; ".join(sight.readings))
            if sight.problems:
                return f"{verdict}: {'; '.join(sight.problems)}"
    except CannotTell as error:
        return f"no recovery could be seen: {error}"
    return None
