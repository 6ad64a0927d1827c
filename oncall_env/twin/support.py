"""Which incidents a guest can show."""

from oncall_env.common.difficulty import difficulty_of
from oncall_env.common.protocol import Setup
from oncall_env.common.rng import Streams
from oncall_env.faults.host.common.combinations import HostCombination
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.host.provision.blueprint import draw_blueprint
from oncall_env.tasks.catalogue import draw_scenario, find_task
from oncall_env.tasks.specs import outermost_first
from oncall_env.twin.staging.programs import RUNTIMES


def obstacle(setup: Setup) -> str:
    """Why it cannot show that of a setup that has its seed, or else nothing."""
    assert setup.seed is not None
    streams, spec = Streams(setup.seed, setup.split), setup.spec
    scenario = (
        HostCombination(outermost_first(spec.faults, setup.split))
        if spec
        else draw_scenario(find_task(setup.task_id, setup.split), streams, setup.difficulty, setup.dials)
    )
    if not isinstance(scenario, HostFault | HostCombination):
        return "the twin is one host, and has no cluster or logs of one"
    difficulty = difficulty_of(setup.difficulty, spec.dials if spec else None, setup.dials)
    lacking = set(draw_blueprint(streams, difficulty, scenario.needs).runtimes.values()) - RUNTIMES.keys()
    reasons = [fault.not_on_twin for fault in scenario.parts] + [
        f"a guest lacks the runtime {each}" for each in sorted(lacking)
    ]
    return next(filter(None, reasons), "")
