"""Which incidents a guest can show."""

from oncall_env.common.protocol import Setup
from oncall_env.common.rng import Streams
from oncall_env.faults.fault import Scenario
from oncall_env.faults.host.common.combinations import HostCombination
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.tasks.catalogue import draw_scenario, find_task
from oncall_env.tasks.specs import outermost_first


def obstacle_to(scenario: Scenario) -> str:
    """Why it cannot, or else nothing."""
    if not isinstance(scenario, HostFault | HostCombination):
        return "the twin is one host, and has no cluster or logs of one"
    return next((fault.not_on_twin for fault in scenario.parts if fault.not_on_twin), "")


def obstacle(setup: Setup) -> str:
    """The same for a setup that has its seed, and so for what a mix draws."""
    assert setup.seed is not None
    if setup.spec:
        return obstacle_to(HostCombination(outermost_first(setup.spec.faults, setup.split)))
    task = find_task(setup.task_id, setup.split)
    return obstacle_to(draw_scenario(task, Streams(setup.seed, setup.split), setup.difficulty))
