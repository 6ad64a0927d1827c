import json
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from benchmarks.runaways import CRASHES
from oncall_env.cli import main
from tests.servers import eventually, have_ended

EXPERT = ["eval", "--agent", "expert", "--tasks", "host,triage,cluster", "--seeds", "0-7"]
CHAT = ["eval", "--agent=chat", "--tasks=cascade", "--seeds=0-5", "--repeats=4", "--concurrency=1"]


def played(arguments, folder):
    assert main([*arguments, "--out", str(folder)]) == 0
    return (folder / "episodes.jsonl").read_bytes()


def test_local_workers_write_the_same_file(scratch):
    assert played([*EXPERT, "--workers", "2"], scratch / "two") == played(EXPERT, scratch / "one")


def test_local_workers_can_use_a_model_and_a_server(scratch, model, server_url):
    assert played([*CHAT, "--workers", "2", "--url", server_url], scratch / "two") == played(
        CHAT, scratch / "one"
    )


def test_a_line_that_crashes_a_worker_costs_a_run_one_step(scratch, model):
    model.script = [f"```bash\n{CRASHES['a stack overflow']}\n```"]
    first, *others = map(json.loads, played(CHAT, scratch / "run").splitlines())
    assert [step["exit_code"] for step in first["steps"]] == [137, 0]
    assert [each["error"] for each in (first, *others)] == [None] * 24


def test_workers_end_with_a_run_that_is_terminated(scratch, model):
    released = threading.Event()
    model.script = [released.wait] * 2
    with subprocess.Popen(
        [sys.executable, "-m", "oncall_env", *CHAT, "--workers", "2", "--out", "run"]
    ) as run:
        eventually(lambda: len(model.requests) == 2)
        workers = psutil.Process(run.pid).children()
        run.terminate()
    released.set()
    assert len(workers) == 2
    eventually(lambda: have_ended(workers))


@pytest.fixture
def ray_address(monkeypatch, scratch):
    """A real cluster of one node, kept to loopback."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("HOME", str(scratch))  # where Ray keeps its token
    import ray

    # Even with the dashboard and usage statistics off, this process asks the clouds' metadata addresses.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    cluster = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20)
    yield cluster.address_info["gcs_address"]
    ray.shutdown()


def busy_ray_workers():
    """Those of this test's own cluster that are playing a batch."""
    workers = psutil.Process().children(recursive=True)
    return [worker.pid for worker in workers if "_play_same_version" in " ".join(worker.cmdline())]


def test_ray_writes_the_same_file_though_a_worker_is_killed_midway(scratch, model, ray_address):
    killed = []

    def kill_the_workers():
        killed.extend(busy_ray_workers())
        for pid in killed:
            os.kill(pid, signal.SIGKILL)
        return "finish escalate I cannot tell"

    model.script = ["finish escalate I cannot tell"] * 3 + [kill_the_workers]
    command = [sys.executable, "-m", "oncall_env", *CHAT, "--ray", ray_address, "--out", "ray"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert killed
    assert len(model.requests) > 24, "the lost batch was played again"
    assert (scratch / "ray/episodes.jsonl").read_bytes() == played(CHAT, scratch / "one")
