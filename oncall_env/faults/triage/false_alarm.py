from dataclasses import replace

from oncall_env.common.rng import Draw
from oncall_env.faults.triage.common.fault import Cast, Triage
from oncall_env.faults.triage.easy import Easy
from oncall_env.faults.triage.hard import Hard
from oncall_env.faults.triage.medium import Medium


class TriageFalseAlarm(Triage):
    """Log triage of a healthy system, with the graph and the noise of any of the three others."""

    task_id = "triage_false_alarm"
    max_steps = 30
    verdict = "false_alarm"

    def cast(self, draw: Draw, difficulty: int) -> Cast:
        return replace(draw.choice([Easy(), Medium(), Hard()]).cast(draw, difficulty), service_fault=None)
