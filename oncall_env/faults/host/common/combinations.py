"""Two or three faults at once, from different layers. An outer one hides the inner until it is repaired."""

import itertools
from functools import cache
from typing import Any

from oncall_env.common.rng import stable_hash
from oncall_env.faults.fault import Scenario, scenarios_of
from oncall_env.faults.host.common.fault import HostFault, Layer
from oncall_env.faults.pages import Page
from oncall_env.host.provision.blueprint import Needs

JOINER = "+"
STEPS_FOR_A_FURTHER_FAULT = 10
_HELD_OUT_ONE_IN = 5


class HostCombination(Scenario):
    kind = tier = "host"
    pages = (Page.ERRORS,)

    def __init__(self, faults: tuple[HostFault[Any], ...]) -> None:
        """`faults` go from the outermost in."""
        self.parts = faults[::-1]  # as they strike
        task_id = JOINER.join(fault.task_id for fault in faults)
        held_out = any(fault.held_out for fault in faults) or not stable_hash(task_id) % _HELD_OUT_ONE_IN
        self.needs = Needs.of_all(fault.needs for fault in faults)
        steps = HostFault.max_steps + STEPS_FOR_A_FURTHER_FAULT * (len(faults) - 1)
        # Other scenarios are classes, and have these as class variables.
        vars(self).update(
            max_steps=steps, task_id=task_id, held_out=held_out, commands=sum(f.commands for f in faults)
        )


@cache
def combinations() -> tuple[HostCombination, ...]:
    faults = [s for s in scenarios_of("host") if isinstance(s, HostFault) and s.is_built_in]
    layers = [[fault for fault in faults if fault.layer is layer] for layer in Layer]
    return tuple(
        HostCombination(members)
        for size in (2, 3)
        for some in itertools.combinations(layers, size)
        for members in itertools.product(*some)
        if not any(other.task_id in fault.clashes_with for fault in members for other in members)
    )
