"""The catalogue of tasks, and the incident that each setup stands for."""

import difflib
import inspect
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import entry_points
from typing import Any, cast, get_args

from oncall_env.commands import system_image
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Split
from oncall_env.common.rng import Streams
from oncall_env.faults.cluster.common.fault import Combination, ShopFault
from oncall_env.faults.fault import SCENARIOS, Scenario, TaskKind, mix_members, scenarios_of
from oncall_env.faults.host.common.combinations import JOINER, HostCombination, combinations
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.faults.triage.common.fault import Triage
from oncall_env.host import power
from oncall_env.host.machine import Host
from oncall_env.host.provision import build_host
from oncall_env.tasks.incidents.cluster import stage_in_cluster
from oncall_env.tasks.incidents.host import stage_on_host
from oncall_env.tasks.incidents.incident import Incident
from oncall_env.tasks.incidents.triage import stage_for_triage

FALSE_ALARM_SHARE = 0.15
PLUGIN_GROUP = "oncall_env.faults"  # each entry point names a module that defines faults

_TIERS = ("host", "triage", "single", "cascade", "multi", "replay")


@dataclass(frozen=True)
class Task:
    task_id: str
    kind: str
    tier: str
    held_out: bool
    description: str
    max_steps: int
    aliases: tuple[str, ...] = ()


class UnknownTask(LookupError):
    pass


class HeldOut(ValueError):
    """A task was asked for outside the split that it is kept for."""


def _task(scenario: Scenario) -> Task:
    description = " ".join((inspect.getdoc(scenario) or "").split())
    aliases = (scenario.alias,) if scenario.alias else ()
    return Task(
        scenario.task_id,
        scenario.kind,
        scenario.tier,
        scenario.held_out,
        description,
        scenario.max_steps,
        aliases,
    )


def _mix(kind: TaskKind, members: list[Scenario]) -> Task:
    """It has the lowest tier of its members, and the largest budget, which so tells nothing."""
    description = f"Any {kind} task, drawn by seed; {FALSE_ALARM_SHARE:.0%} are false alarms."
    return Task(kind, "mix", members[0].tier, False, description, max(s.max_steps for s in members))


@cache
def _tasks() -> tuple[Task, ...]:
    for plugin in entry_points(group=PLUGIN_GROUP):
        plugin.load()
    tasks: list[Task] = []
    for kind in get_args(TaskKind):
        members = sorted(
            scenarios_of(kind), key=lambda s: (_TIERS.index(s.tier), not s.alias, s.alias, s.max_steps)
        )
        tasks += [*map(_task, members), _mix(kind, members)]
    return tuple(tasks)


def catalogue(split: Split = "test") -> list[Task]:
    """What can be played in that split. Combinations of faults are too many to list."""
    return [task for task in _tasks() if split == "test" or not task.held_out]


@cache
def _combinations() -> dict[frozenset[str], HostCombination]:
    return {frozenset(each.task_id.split(JOINER)): each for each in combinations()}


@cache
def _tasks_by_name() -> dict[str, Task]:
    return {name.lower(): task for task in _tasks() for name in (task.task_id, *task.aliases)}


def find_task(task_id: str, split: Split = "test") -> Task:
    """Look a task up by id or alias, ignoring case. Raises UnknownTask or HeldOut."""
    task = _task_called(task_id)
    if task.held_out and split != "test":
        raise HeldOut(
            f"{task.task_id} is held out, so that generalisation can be measured: it exists only in the "
            f"split test, not in {split}."
        )
    return task


def _task_called(task_id: str) -> Task:
    by_name, wanted = _tasks_by_name(), task_id.strip().lower()
    if wanted in by_name:
        return by_name[wanted]
    if combination := _combinations().get(frozenset(wanted.split(JOINER))):
        return _task(combination)
    near = difflib.get_close_matches(wanted[:100], by_name, cutoff=0.5)
    hint = (
        f"Did you mean {' or '.join(near)}?"
        if near
        else f"The tasks are {', '.join(t.task_id for t in _tasks())}."
    )
    raise UnknownTask(f"Unknown task {task_id[:100]!r}. {hint}")


def draw_scenario(task: Task, streams: Streams, difficulty: int = DEFAULT_DIFFICULTY) -> Scenario:
    if task.kind != "mix":
        return SCENARIOS.get(task.task_id) or _combinations()[frozenset(task.task_id.split(JOINER))]
    draw, kind = streams.named("mix"), cast(TaskKind, task.task_id)
    false_alarm = draw.random() < FALSE_ALARM_SHARE
    if (kind, difficulty, false_alarm) == ("host", 3, False):
        size = draw.choice([2, 3])
        allowed = [each for each in combinations() if streams.split == "test" or not each.held_out]
        return draw.choice([each for each in allowed if len(each.parts) == size])
    return draw.choice(mix_members(kind, streams.split, false_alarms=false_alarm))


def healthy_host(seed: int = 0, split: Split = "train", difficulty: int = DEFAULT_DIFFICULTY) -> Host:
    """The host of that seed with no fault, and the operator logged in."""
    host = build_host(Streams(seed, split), difficulty, system_image())
    power.log_in(host)
    return host


@lru_cache(maxsize=32)  # the rollouts of a training group share one incident
def stage_incident(task_id: str, seed: int, split: Split, difficulty: int) -> Incident[Any]:
    streams = Streams(seed, split)
    scenario = draw_scenario(find_task(task_id, split), streams, difficulty)
    if isinstance(scenario, HostFault | HostCombination):
        return stage_on_host(scenario, streams, difficulty)
    if isinstance(scenario, Triage):
        return stage_for_triage(scenario, streams, difficulty)
    assert isinstance(scenario, ShopFault | Combination)
    return stage_in_cluster(scenario, streams, difficulty)
