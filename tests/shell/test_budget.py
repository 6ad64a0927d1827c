"""The limit on the interpreter's time, which load must not bring nearer."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.runaways import HAZARDS
from oncall_env.commands.registry import COMMANDS
from oncall_env.shell.budget import Budget, Overrun
from oncall_env.shell.hazards import is_hazard
from oncall_env.shell.wording import UNDONE
from tests.playing import run, start
from tests.sweeps import sweep

COUNT_PODS = "kubectl get pods -A -o json | jq '[.items[].metadata.name] | length'"


def slow_id(monkeypatch, body):
    monkeypatch.setitem(COMMANDS, "id", COMMANDS["id"]._replace(body=lambda run: body()))


def test_time_in_our_own_commands_is_not_charged(sh, monkeypatch):
    def compute():
        end = time.thread_time() + 0.3
        while time.thread_time() < end:
            pass

    slow_id(monkeypatch, compute)
    with Budget(0.2).in_force():
        assert sh("id; echo ended").output == "ended\n"


@pytest.mark.parametrize("wrapper", ["", "sudo ", "kubectl exec $(kubectl get deploy -o name | tail -1) -- "])
def test_every_interpreter_draws_on_the_one_budget(ops, wrapper):
    with Budget(0.05).in_force(), pytest.raises(Overrun):
        ops(f"for i in $(seq 300); do {wrapper}awk 'BEGIN {{ while (n++ < 9000) m += n }}'; done")


def test_a_line_that_was_kept_waiting_gives_what_it_gives_at_once(monkeypatch):
    monkeypatch.setattr("oncall_env.env.episode._FIRST_PATIENCE", 0.05)
    slow_id(monkeypatch, lambda: time.sleep(0.1))
    episode = start("host", seed=1)
    seen = run(episode, "echo a >> /tmp/a; id; jq -n '[range(9000)] | length'; cat /tmp/a")
    assert (seen.output, seen.exit_code, episode.step_count) == ("9000\na\n", 0, 1)


@sweep("episodes", 4, 32)
def test_many_episodes_at_once_print_what_one_prints_alone(episodes):
    def count(_):
        return run(start("cluster", seed=1), f"for i in 1 2 3; do {COUNT_PODS}; done").output

    alone = count(0)
    assert int(alone.split()[0]) > 10
    with ThreadPoolExecutor(episodes) as threads:
        assert list(threads.map(count, range(episodes))) == [alone] * episodes


@pytest.mark.parametrize("line", HAZARDS.values(), ids=HAZARDS)
def test_a_bare_episode_refuses_the_known_lines(line):
    seen = run(start("host", seed=1), line)
    assert (seen.output, seen.exit_code) == (UNDONE, 137)


@pytest.mark.parametrize(
    "line",
    [
        """jq -r '.log | fromjson | .["ms"] * 1000000' app.json""",
        """jq '.a | fromjson | ."took-ms" * 1000000' app.json""",
        "jq -n 'reduce range(100000) as $i (0; . + $i)'",
        "xxd -c 256 /etc/hosts",
        "echo 'do not run xxd -c 1000000 here' > /tmp/notes",
        "a=x; for i in $(seq 3); do a=$a$a; done",
        "for i in $(seq 20); do a=$a$i; done",
        "grep -P '(\\w+) \\1' /etc/hosts",
    ],
)
def test_their_honest_relatives_are_not_refused(line):
    assert not is_hazard(line)
