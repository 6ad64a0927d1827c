"""The catalogue of tasks, and the incident that each setup stands for."""

import difflib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import entry_points
from typing import Any, cast, get_args

from oncall_env.commands import system_image
from oncall_env.common.difficulty import difficulty_of
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Setup, Split
from oncall_env.common.rng import Streams
from oncall_env.faults.cluster.common.fault import Combination, ShopFault
from oncall_env.faults.fault import DEEP, SCENARIOS, Scenario, TaskKind, mix_members, scenarios_of
from oncall_env.faults.host.common.combinations import (
    JOINER,
    STEPS_FOR_A_FURTHER_FAULT,
    HostCombination,
    combinations,
)
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.faults.triage.common.fault import Triage
from oncall_env.host import power
from oncall_env.host.machine import Host
from oncall_env.host.provision import build_host
from oncall_env.host.provision.blueprint import PLAIN_HOST, Needs, draw_blueprint
from oncall_env.tasks.incidents.cluster import stage_in_cluster
from oncall_env.tasks.incidents.host import stage_on_host
from oncall_env.tasks.incidents.incident import Incident
from oncall_env.tasks.incidents.triage import stage_for_triage

FALSE_ALARM_SHARE = 0.15
PLUGIN_GROUP = "oncall_env.faults"  # each entry point names a module that defines faults

_TIERS = ("host", "triage", "single", "cascade", "multi", "replay", DEEP)


@dataclass(frozen=True)
class Task:
    task_id: str
    kind: str
    tier: str
    held_out: bool
    description: str
    max_steps: int
    aliases: tuple[str, ...] = ()

    @property
    def mix(self) -> str:
        """The mix that it is, or that draws it."""
        if self.kind == "mix":
            return self.task_id
        return f"{DEEP}_{self.kind}" if self.tier == DEEP else self.kind

    @property
    def world(self) -> TaskKind:
        """Its kind, or that of a mix's members."""
        return cast(TaskKind, self.mix.removeprefix(f"{DEEP}_"))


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
        scenario.held_out or (isinstance(scenario, HostFault) and scenario.needs.are_held_out),
        description,
        scenario.max_steps,
        aliases,
    )


def _mixes(kind: TaskKind, members: list[Scenario]) -> Iterator[Task]:
    """Each has the lowest tier of its members, and the largest budget, which so tells nothing."""
    deep = [each for each in members if each.tier == DEEP]
    usual = [each for each in members if each not in deep]
    for task_id, what, own in ((kind, kind, usual), (f"{DEEP}_{kind}", f"{DEEP} {kind}", deep)):
        if own:
            description = f"Any {what} task, drawn by seed; {FALSE_ALARM_SHARE:.0%} are false alarms."
            yield Task(task_id, "mix", own[0].tier, False, description, max(each.max_steps for each in own))


@cache
def _tasks() -> tuple[Task, ...]:
    for plugin in entry_points(group=PLUGIN_GROUP):
        plugin.load()
    tasks: list[Task] = []
    for kind in get_args(TaskKind):
        members = sorted(
            scenarios_of(kind), key=lambda s: (_TIERS.index(s.tier), not s.alias, s.alias, s.max_steps)
        )
        tasks += [*map(_task, members), *_mixes(kind, members)]
    return tuple(tasks)


def catalogue(split: Split = "test", dials: Dials | None = None) -> list[Task]:
    """What can be played in that split, with those dials. Combinations of faults are too many to list."""
    tasks = [task for task in _tasks() if split == "test" or not task.held_out]
    return [task for task in tasks if task.world == "host" or not dials]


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


def steps_for(setup: Setup) -> int:
    """A mix has one budget, whatever it draws. It grows with the faults that may strike at once."""
    task = find_task(setup.task_id)
    most = max(difficulty_of(setup.difficulty, setup.dials).faults) if task.task_id == "host" else 1
    return task.max_steps + STEPS_FOR_A_FURTHER_FAULT * (most - 1)


def draw_scenario(
    task: Task, streams: Streams, difficulty: int = DEFAULT_DIFFICULTY, dials: Dials | None = None
) -> Scenario:
    if task.kind != "mix":
        return SCENARIOS.get(task.task_id) or _combinations()[frozenset(task.task_id.split(JOINER))]
    draw, kind = streams.named("mix"), task.world
    false_alarm, is_deep = draw.random() < FALSE_ALARM_SHARE, task.tier == DEEP
    members = mix_members(kind, streams.split, false_alarms=false_alarm)
    members = [each for each in members if false_alarm or (each.tier == DEEP) == is_deep]
    if kind == "host" and not false_alarm:
        settings = difficulty_of(difficulty, dials)
        if not is_deep and (size := draw.choice(settings.faults)) > 1:
            allowed = (each for each in combinations() if streams.split == "test" or not each.held_out)
            members = [each for each in allowed if len(each.parts) == size]
        # The host is drawn first, so that its shape says nothing of whether the page is real.
        blueprint = draw_blueprint(streams, settings)
        on_hosts = cast(list[HostFault[Any] | HostCombination], members)
        members = [each for each in on_hosts if each.needs.are_met_by(blueprint)]
    weights = [each.weight if difficulty else each.beginners_weight for each in members]
    return draw.choices(members, weights)[0]


def healthy_host(
    seed: int = 0, split: Split = "train", difficulty: int = DEFAULT_DIFFICULTY, needs: Needs = PLAIN_HOST
) -> Host:
    """A host with no fault, and the operator logged in. `ANY_HOST` leaves its stack to the seed."""
    streams, settings = Streams(seed, split), difficulty_of(difficulty)
    host = build_host(streams, settings, draw_blueprint(streams, settings, needs), system_image())
    power.log_in(host)
    return host


@lru_cache(maxsize=32)  # the rollouts of a training group share one incident
def stage_incident(
    task_id: str, seed: int, split: Split, difficulty: int, dials: Dials | None = None
) -> Incident[Any]:
    streams = Streams(seed, split)
    task = find_task(task_id, split)
    scenario = draw_scenario(task, streams, difficulty, dials)
    if isinstance(scenario, HostFault | HostCombination):
        # A false alarm in the deep mix gets a deep host too, or the host would give it away.
        settings = difficulty_of(difficulty, dials)._replace(deep=task.tier == DEEP)
        return stage_on_host(scenario, streams, settings)
    if isinstance(scenario, Triage):
        return stage_for_triage(scenario, streams, difficulty)
    assert isinstance(scenario, ShopFault | Combination)
    return stage_in_cluster(scenario, streams, difficulty)
