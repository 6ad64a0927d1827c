"""A line that ends its worker costs one step, and a worker that is ended costs nothing."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from benchmarks.runaways import CRASHES
from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Finish, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.env.workers.main import MEMORY_CAP
from oncall_env.env.workers.pool import POOL
from oncall_env.env.workers.supervised import SupervisedEpisode
from oncall_env.evaluation.replay import replay
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.shell.wording import UNDONE
from tests.playing import finish, run
from tests.servers import eventually, have_ended

SETUP = Setup(task_id="port_conflict", seed=1)
OVERFLOW = CRASHES["a stack overflow"]
ENDLESS = "jq -n 'last(repeat(1))'"
JOB = CRASHES["a stack overflow in a cron job"]


@pytest.fixture(autouse=True)
def two_workers():
    POOL.fill(2)


def kill_the_workers():
    for pid in POOL.pids:
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "line", [line for line in CRASHES.values() if line != JOB], ids=lambda line: line[:20]
)
def test_a_guilty_line_is_killed_and_undone(line):
    episode, neighbours = SupervisedEpisode(SETUP), [SupervisedEpisode(SETUP) for _ in range(3)]
    for each in episode, *neighbours:
        run(each, "cd /tmp; kept=yes; echo $kept > before")
    seen = run(episode, f"rm before; kept=no; {line}")
    assert (seen.output, seen.exit_code, seen.steps_left) == (UNDONE, 137, 28)
    assert run(episode, "echo $? $kept; cat before").output == "137 yes\nyes\n"
    assert [run(each, "cat before").output for each in neighbours] == ["yes\n"] * 3


def test_a_worker_and_a_bare_episode_agree_on_a_line_that_runs_out_of_time():
    lines = ["touch /tmp/a", f"rm /tmp/a; {ENDLESS}", "ls /tmp/a; history; date"]
    bare, supervised = Episode(SETUP), SupervisedEpisode(SETUP)
    seen = [run(bare, line) for line in lines]
    assert seen[1].output == UNDONE
    assert [run(supervised, line) for line in lines] == seen
    assert finish(supervised) == finish(bare)


def test_a_job_that_crashes_spares_innocent_lines_and_scores_nothing():
    episode = SupervisedEpisode(SETUP)
    run(episode, "date")  # so that the job is not yet due in the step that adds it
    assert run(episode, JOB).exit_code == 0
    assert [run(episode, f"echo {number}").output for number in range(4)] == ["0\n", "1\n", "2\n", "3\n"]
    end = finish(episode)
    assert (end.task_score, end.grade.solved) == (0, False)
    assert "ran away" in end.output


def test_a_guilty_line_that_is_only_tried_changes_nothing():
    episode = SupervisedEpisode(SETUP)
    assert not episode.would_change(RunCommand(command=f"touch /tmp/a; {OVERFLOW}"))
    assert episode.would_change(RunCommand(command="touch /tmp/a"))
    assert episode.step_count == 0


def test_killing_the_workers_changes_no_transcript():
    steps = []

    def kill_now_and_then(action, seen):
        steps.append(action)
        if len(steps) % 4 == 0:
            kill_the_workers()

    alone = Runner("expert", expert, IN_PROCESS).run(SETUP)
    assert Runner("expert", expert).run(SETUP, kill_now_and_then) == alone
    assert len(steps) >= 8


def test_a_line_is_not_blamed_for_a_kill_from_outside():
    episode = SupervisedEpisode(SETUP)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(run, episode, "for i in $(seq 500); do ps aux > /dev/null; done; echo ended")
        eventually(lambda: episode._worker.busy_seconds)
        before = episode._worker.pid
        kill_the_workers()
    assert slow.result().output == "ended\n"
    assert episode._worker.pid != before


def test_an_episode_does_not_wait_behind_a_worker_that_is_stuck():
    first, second, third = (SupervisedEpisode(SETUP) for _ in range(3))
    stuck = first._worker
    neighbour = next((each for each in (second, third) if each._worker is stuck), None)
    if neighbour is None:
        first, neighbour, stuck = second, third, second._worker
    run(neighbour, "a=kept")
    os.kill(stuck.pid, signal.SIGSTOP)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(run, first, "echo late")
        try:
            eventually(lambda: stuck.busy_seconds)
            assert run(neighbour, "echo $a").output == "kept\n"
            assert not waiting.done()
        finally:
            os.kill(stuck.pid, signal.SIGCONT)
    assert waiting.result().output == "late\n"


def test_a_transcript_with_killed_lines_replays():
    def agent(first):
        for line in ("touch /tmp/a", f"rm /tmp/a; {OVERFLOW}", "ls /tmp/a"):
            yield RunCommand(command=line)
        yield Finish(verdict="escalate")

    recorded = Runner("hostile", agent).run(SETUP)
    assert [step.exit_code for step in recorded.steps] == [0, 137, 0, 0]
    assert replay(recorded).replayed == recorded
    # As a slower machine would have recorded a line that this one has time for
    killed = recorded.steps[1].model_copy(update={"action": RunCommand(command="rm /tmp/a")})
    slower = recorded.model_copy(update={"steps": [recorded.steps[0], killed, *recorded.steps[2:]]})
    assert replay(slower).replayed == slower


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_worker_has_a_cap_on_memory_and_no_web_framework():
    worker = psutil.Process(SupervisedEpisode(SETUP)._worker.pid)
    assert worker.rlimit(psutil.RLIMIT_DATA)[0] == MEMORY_CAP
    program = "import sys, oncall_env.env.workers.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"fastapi", "starlette", "gradio", "openenv", "torch"} & set(modules)


def test_an_episode_that_is_dropped_leaves_its_worker():
    episode = SupervisedEpisode(SETUP)
    worker, number = episode._worker, episode._number
    del episode
    assert number not in worker.episodes
    with worker.turn:
        worker.send("ask", number, "vitals")
        with pytest.raises(RuntimeError, match="KeyError"):
            worker.receive()


SCRIPT = """
import os, sys, time
from oncall_env import OncallTools
tools = OncallTools()
tools.reset(task_id="port_conflict", seed=1)
print(tools.run_command(sys.argv[1]).splitlines()[-1], flush=True)
if not os.fork():  # as a data loader does
    time.sleep(60)
sys.stdin.read()
"""


def test_a_script_needs_no_main_guard_and_its_workers_end_with_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", OVERFLOW]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
        assert script.stdout.readline() == "[exit code 137, steps left: 29]\n"
        parent = psutil.Process(script.pid)
        eventually(lambda: len(parent.children()) == 2)
        [worker] = [child for child in parent.children() if "-c" in child.cmdline()]
        [fork] = set(parent.children()) - {worker}
        script.kill()
        try:
            eventually(lambda: have_ended([worker]))
        finally:
            fork.kill()


def test_a_fault_that_only_a_script_defines_is_still_played(tmp_path):
    page = (Path(__file__).parents[3] / "docs/writing-a-fault.md").read_text()
    fault = page.partition("```python plugin\n")[2].partition("```")[0]
    play = (
        "from oncall_env import OncallTools\nprint(OncallTools().reset(task_id='unknown_log_level', seed=1))"
    )
    result = subprocess.run([sys.executable, "-c", fault + play], capture_output=True, text=True, check=True)
    assert "FIRING" in result.stdout
    assert "without a worker's protection" in result.stderr


def test_a_background_job_that_runs_away_between_steps_is_killed():
    episode = SupervisedEpisode(SETUP)
    run(episode, f"(sleep 20; {ENDLESS}) &")
    assert run(episode, "echo innocent").output == "innocent\n"
    assert run(episode, "wait $!; echo $?").output.endswith("137\n")
