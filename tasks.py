"""The catalogue of tasks, and designed incidents."""

from oncall_env.common.protocol import Spec
from oncall_env.tasks.catalogue import Task, UnknownTask, catalogue, find_task
from oncall_env.tasks.specs import BadSpec

__all__ = ["BadSpec", "Spec", "Task", "UnknownTask", "catalogue", "find_task"]
