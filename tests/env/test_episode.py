import re

import pytest

from oncall_env.common.protocol import ACTIONS, Diagnose, ReadLog, RunCommand, SearchLogs, SuggestFix
from oncall_env.env.episode import EpisodeOver
from oncall_env.shell.session import Shell
from tests.playing import finish, investigated, run, start


@pytest.mark.parametrize(
    "data",
    [
        {"command": "df -h"},
        {"tool": "run_command", "arguments": "df -h"},
        {"action_type": "run_command", "command": "df -h", "metadata": {}},
    ],
)
def test_shorthands_mean_run_command(data):
    assert ACTIONS.validate_python(data) == RunCommand(command="df -h")


def test_directory_and_variables_persist():
    episode = start("cascade")
    run(episode, "cd /var/log; x=1")
    assert run(episode, "echo $PWD $x").output == "/var/log 1\n"


def test_a_fork_goes_its_own_way():
    episode = start("cascade")
    run(episode, "cd /tmp; echo one > a")
    clone = episode.fork()
    run(clone, "echo two > a; systemctl stop nginx")
    assert run(episode, "cat a; systemctl is-active nginx").output == "one\nactive\n"
    assert run(clone, "cat a; systemctl is-active nginx").output == "two\ninactive\n"


def test_a_fork_that_does_the_same_sees_the_same():
    episode = start("leak_loop")
    run(episode, "sleep 100; mktemp")
    clone = episode.fork()
    command = "sleep 900; mktemp; ps aux; df; journalctl -n 30; tail /var/log/nginx/access.log"
    assert run(clone, command) == run(episode, command)
    assert finish(clone) == finish(episode)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (ReadLog(service_name="nope"), "nginx"),
        (ReadLog(service_name="nginx", num_lines=0), "at least 1"),
        (SearchLogs(keyword=" "), "needs a keyword"),
        (SuggestFix(fix_action="restart"), "triage"),
        (Diagnose(root_cause_service="nginx", error_type=""), "disk_full"),
        (Diagnose(root_cause_service="nope", error_type="oom"), "Unknown root_cause_service"),
        (RunCommand(command="frobnicate"), "command not found"),
        (RunCommand(command="#" * 70_000), "longer than"),
    ],
)
def test_a_wrong_action_is_an_observation_and_uses_a_step(action, message):
    episode = start("cascade")
    observation = episode.step(action)
    assert observation.exit_code != 0
    assert message in observation.output
    assert observation.steps_left == 29
    assert episode.step(Diagnose(root_cause_service="none", error_type="none")).exit_code == 0


def test_there_is_one_diagnosis():
    episode, _ = investigated("cascade")
    assert episode.step(Diagnose(root_cause_service="nginx", error_type="oom")).exit_code == 2


def test_logs_can_be_read_and_searched_without_the_shell():
    episode = start("cascade")
    lines = episode.step(ReadLog(service_name="PostgreSQL.service", num_lines=8)).output.splitlines()
    assert len(lines) == 8
    (full,) = [line for line in lines if "No space left on device" in line]
    found = episode.step(SearchLogs(keyword="no SPACE left")).output
    assert found == f"[postgresql] {full}\n"


def test_long_output_loses_its_middle_and_says_so():
    output = run(start("cascade"), "seq 9000").output
    assert output.startswith("1\n2\n") and output.endswith("8999\n9000\n")
    last, mark, first = re.search(r"(\d+)\n(.*characters cut.*)\n(\d+)\n", output).groups()
    assert f"\n{int(last) - 1}\n{last}\n{mark}\n{first}\n{int(first) + 1}\n" in output
    assert len(output) < 12_100


def test_nothing_is_paid_or_told_before_the_end():
    episode, _ = investigated("cascade")
    before = episode.observation
    assert (before.step_reward, before.total_reward, before.task_score, before.grade) == (0, 0, None, None)
    end = finish(episode, "escalate")
    assert end.step_reward == end.total_reward == end.task_score > 0
    with pytest.raises(EpisodeOver):
        run(episode, "true")


def test_a_fault_of_ours_is_an_error_and_never_a_score(monkeypatch):
    episode = start("cascade")
    with monkeypatch.context() as patch:
        patch.setattr("oncall_env.env.backends.repair.grade_repair", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            finish(episode)
    with pytest.raises(RuntimeError, match="cannot be scored"):
        finish(episode)


def test_a_with_block_closes_the_episode(monkeypatch):
    closed = []
    monkeypatch.setattr(Shell, "close", lambda shell: closed.append(shell))
    with pytest.raises(KeyError), start("disk_full") as episode:
        assert run(episode, "echo a").output == "a\n"
        assert not closed
        raise KeyError
    assert closed
