import pytest

from oncall_env.common.protocol import RunCommand
from oncall_env.faults.fault import SCENARIOS
from oncall_env.responder.masking import masked
from oncall_env.responder.recovery.watch import STEPS, doubt_of_recovery
from tests.playing import investigated, repaired, run, start


def doubt_in(episode, note=len):
    return doubt_of_recovery(episode.observation, lambda command: run(episode, command).output, note)


@pytest.mark.parametrize(
    "task_id", ["port_conflict", "leak_loop", "disk_full", "cloudflare_2019", "slow_leak", "lock_pileup"]
)
def test_a_system_is_called_recovered_only_after_its_repair(task_id):
    assert doubt_in(start(task_id))
    assert doubt_in(repaired(task_id)[0]) is None


@pytest.mark.parametrize("task_id", ["leak_loop", "descriptor_leak", "loopback_only", "slow_leak"])
def test_a_repair_that_only_hides_the_fault_is_no_recovery(task_id):
    episode, lead = investigated(task_id, split="test")
    attempts = {name: episode.fork() for name in SCENARIOS[task_id].wrong_repairs(lead)}
    for name, repair in SCENARIOS[task_id].wrong_repairs(lead).items():
        run(attempts[name], repair)
    assert attempts
    assert [name for name, attempt in attempts.items() if not doubt_in(attempt)] == []


def test_a_silence_hides_nothing():
    episode = start("cloudflare_2019")
    assert run(episode, "amtool silence add 'alertname=~.+' --duration 2h --comment hush").exit_code == 0
    assert "users' requests failed" in doubt_in(episode)


@pytest.mark.parametrize("task_id", ["false_alarm", "cluster_false_alarm"])
def test_looking_takes_two_steps_changes_nothing_and_is_readable_in_the_audit_trail(task_id):
    episode, said = start(task_id, difficulty=0), []

    def look(command):
        assert not episode.would_change(RunCommand(command=command))
        said.append(command)
        return run(episode, command).output

    assert doubt_of_recovery(episode.observation, look, said.append) is None
    assert (episode.step_count, len(said)) == (STEPS, 2 * STEPS)
    assert list(map(masked, said)) == said


@pytest.mark.parametrize("task_id", ["false_alarm", "cluster_false_alarm"])
@pytest.mark.parametrize("output", ["", "status=200\n", '{check="users"} => NaN @[1]\n'])
def test_what_cannot_be_seen_is_no_recovery(task_id, output):
    assert "no recovery could be seen" in doubt_of_recovery(start(task_id).observation, lambda _: output, len)
