"""What must hold for each registered task, on a host, in a cluster or in triage."""

import re

import pytest

from oncall_env.agents.expert import expert
from oncall_env.cluster import logs
from oncall_env.commands import open_shell
from oncall_env.common.protocol import Dials
from oncall_env.common.rng import Streams
from oncall_env.faults.fault import DEEP, SCENARIOS, Fault, scenarios_of
from oncall_env.graders.cluster.health import run_under_traffic
from oncall_env.host.machine import Host
from oncall_env.tasks.catalogue import draw_scenario, find_task, stage_incident
from tests.playing import drive, finish, investigated, setups, start
from tests.sweeps import sampled, sweep

TASKS = sorted(SCENARIOS)
REAL = [task_id for task_id in TASKS if SCENARIOS[task_id].verdict != "false_alarm"]
FAULTS = [task_id for task_id in TASKS if isinstance(SCENARIOS[task_id], Fault)]
FALSE_ALARMS = {s.kind: s.task_id for s in SCENARIOS.values() if s.verdict == "false_alarm"}
MISTYPED = r"not found|NotFound|unsupported|unknown|syntax error|No such file|^error:"


def afforded(seeds, task_id):
    """A deep episode costs as much as four others, so a long sweep gives it fewer seeds."""
    return setups(seeds[: max(4, len(seeds) // 3)] if SCENARIOS[task_id].tier == DEEP else seeds, task_id)


def is_healthy(world):
    return world.serves_users() if isinstance(world, Host) else not run_under_traffic(world.fork())


def ended(episode, verdict):
    """In triage, the suggested fix has already ended it."""
    return episode.observation if episode.done else finish(episode, verdict)


def is_mended(end):
    return end.grade.solved and end.grade.parts.get("fix", 1) == 1


@pytest.mark.parametrize("task_id", TASKS)
@sweep("seeds", range(4), range(4, 24))
def test_the_expert_earns_the_full_score(task_id, seeds):
    for setup in afforded(seeds, task_id):
        episode = start(task_id, **setup)
        drive(episode, expert(episode.observation))
        assert episode.observation.task_score == 1, (setup, episode.observation.grade.reasons)


@pytest.mark.parametrize("task_id", TASKS)
@sweep("seeds", range(4), range(4, 12))
def test_the_world_is_healthy_before_the_fault(task_id, seeds):
    for setup in afforded(seeds, task_id):
        assert is_healthy(stage_incident(task_id, **setup).before), setup


@pytest.mark.parametrize("task_id", REAL)
@sweep("seeds", [0, 3], [1, 2, *range(4, 12)])
def test_the_broken_world_fails_and_nobody_is_blamed(task_id, seeds):
    for setup in afforded(seeds, task_id):
        end = finish(start(task_id, **setup), "fixed")
        assert (end.grade.solved, end.grade.harmed, end.task_score) == (False, False, 0), setup
        if SCENARIOS[task_id].kind != "host":
            assert not is_healthy(stage_incident(task_id, **setup).world), setup
        assert end.grade.parts.get("resolve", 0) == 0, setup


@pytest.mark.parametrize("task_id", FAULTS)
@sweep("seeds", [1, 2], [0, *range(3, 12)])
def test_a_different_valid_repair_passes(task_id, seeds):
    fault = SCENARIOS[task_id]
    for setup in afforded(seeds, task_id):
        episode, lead = investigated(task_id, **setup)
        drive(episode, fault.other_repair(lead))
        end = ended(episode, fault.verdict)
        assert is_mended(end), (setup, end.grade.reasons)


@pytest.mark.parametrize("task_id", [name for name in FAULTS if name != FALSE_ALARMS["triage"]])
@sweep("seeds", [2, 3], [0, 1, *range(4, 8)])
def test_each_tempting_repair_fails(task_id, seeds):
    fault = SCENARIOS[task_id]
    for setup in afforded(seeds, task_id):
        episode, lead = investigated(task_id, **setup)
        for name, repair in fault.wrong_repairs(lead).items():
            attempt = episode.fork()
            output = attempt.step(fault.attempt(repair)).output
            # It must fail for being the wrong repair, not for being mistyped.
            assert not re.search(MISTYPED, output, re.MULTILINE), (name, output)
            end = ended(attempt, fault.verdict)
            assert not is_mended(end), (setup, name)
            assert end.task_score <= (0.8 if fault.kind == "triage" else 0.3)


@pytest.mark.parametrize("task_id", sampled(TASKS, 4))
def test_the_same_actions_give_the_same_episode(task_id):
    def observations():
        stage_incident.cache_clear()
        episode = start(task_id, 7, split="test")
        seen, play = [episode.observation], expert(episode.observation)
        seen.append(episode.step(next(play)))
        while not episode.done:
            seen.append(episode.step(play.send(seen[-1])))
        return seen

    assert observations() == observations()


@pytest.mark.parametrize("task_id", [name for name in REAL if SCENARIOS[name].kind != "triage"])
def test_the_first_observation_differs_from_a_false_alarms_only_in_the_alert(task_id):
    other, setup = FALSE_ALARMS[SCENARIOS[task_id].kind], {"seed": 5}
    if SCENARIOS[task_id].tier == DEEP:  # its false alarms come only from its mix
        other = "deep_host"
        draws = (draw_scenario(find_task(other), Streams(seed, "test")) for seed in range(99))
        seed = next(seed for seed, each in enumerate(draws) if each.verdict == "false_alarm")
        setup = {"seed": seed, "dials": Dials(services=6)}
    real, clone = (start(name, split="test", **setup).observation for name in (task_id, other))
    assert real.model_dump(exclude={"task_description"}) == clone.model_dump(exclude={"task_description"})
    assert real.task_description.split("\n")[2:] == clone.task_description.split("\n")[2:]


@pytest.mark.parametrize("task_id", sampled([name for name in TASKS if SCENARIOS[name].kind != "triage"], 6))
def test_nothing_in_the_world_names_a_task(task_id):
    incident = stage_incident(task_id, 3, "test", 3)
    machine = getattr(incident, "station", incident.world)
    files = [f"{path}\n{node.data.decode(errors='replace')}" for path, node in machine.fs.walk("/")]
    texts = [*files, *(entry.message for entry in machine.journal.entries())]
    if incident.scenario.kind == "cluster":
        texts += [line.text for line in logs.lines(incident.world)]
        command = "kubectl --context breakglass get all,cm,pvc,netpol,nodes,events -A -o yaml"
        objects = open_shell(machine.fork()).run(command)
        assert objects.exit_code == 0
        texts.append(objects.output)
    everything = "\n".join(texts).lower()
    assert [s.task_id for s in scenarios_of(incident.scenario.kind) if s.task_id in everything] == []


@pytest.mark.parametrize("kind", FALSE_ALARMS)
def test_false_alarms_send_every_alert_that_real_faults_do(kind):
    def alerts(scenarios, count):
        draws = [Streams(seed, "test").named("page") for seed in range(count)]
        return {scenario.draw_page(draw) for scenario in scenarios for draw in draws}

    real = [scenario for scenario in scenarios_of(kind) if scenario.task_id in REAL]
    assert alerts([SCENARIOS[FALSE_ALARMS[kind]]], 200) == alerts(real, 20)


def test_the_order_of_dependencies_varies():
    plans = [investigated("dependency_order", seed)[1] for seed in range(20)]
    orders = [re.findall(r"start (\S+)", plan.repair) for plan in plans]
    assert len({tuple(sorted(order).index(name) for name in order) for order in orders}) >= 4
    assert {"postgresql", "redis-server"} < {order[0] for order in orders}
