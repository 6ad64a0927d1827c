"""One server, its workers, and clients that are hostile, slow or gone."""

import asyncio
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from benchmarks.hostile import Session, begin_others, ends_as_alone
from benchmarks.runaways import CRASHES
from oncall_env import OncallAction, OncallEnv
from tests.servers import eventually, have_ended, running_server

SERVE = ("oncall_env", "serve", "--no-web", "--workers", "2")


def test_other_sessions_outlive_crashes_and_kills(tmp_path):
    with running_server(tmp_path, *SERVE) as (process, url), httpx.Client(base_url=url, timeout=60) as http:
        others, hostile, server = (
            begin_others(http, 12),
            Session(http, "hostile"),
            psutil.Process(process.pid),
        )
        hostile.post("/reset", seed=1)
        for name in ("a stack overflow", "a width from a variable"):
            assert hostile.post("/step", command=CRASHES[name])["exit_code"] == 137
        with ThreadPoolExecutor(len(others)) as threads:
            ends = threads.map(ends_as_alone, others, others.values())
            server.children()[0].kill()
            assert all(ends)
        assert hostile.post("/step", command="echo alive")["output"] == "alive\n"
        assert 'oncall_episodes_total{kind="host",outcome="solved"} 6.0' in http.get("/metrics").text
        eventually(
            lambda: [child.status() != psutil.STATUS_ZOMBIE for child in server.children()] == [True] * 2
        )


@pytest.mark.parametrize("end", [pytest.param(signal.SIGTERM, marks=pytest.mark.long), signal.SIGKILL])
def test_workers_end_with_their_server(tmp_path, end):
    with running_server(tmp_path, *SERVE) as (process, url):
        httpx.post(f"{url}/reset", timeout=60).raise_for_status()
        workers = psutil.Process(process.pid).children()
        assert len(workers) == 2
        process.send_signal(end)
        eventually(lambda: have_ended(workers))


def test_a_slow_model_keeps_its_socket_and_a_lost_one_leaves_no_traceback(tmp_path):
    impatient = ("uvicorn", "server:app", "--ws-ping-interval", "0.1", "--ws-ping-timeout", "0.1")

    async def think(url):
        async with OncallEnv(base_url=url, websocket_ping_interval_s=0.01) as env:
            await env.reset(seed=1)
            time.sleep(1)  # a blocking call to a model
            return await env.step(OncallAction(command="whoami"))

    with running_server(tmp_path, *impatient) as (_, url):
        assert asyncio.run(think(url)).observation.output == "root\n"
        with connect(f"{url.replace('http', 'ws')}/ws", proxy=None) as websocket:
            websocket.send(json.dumps({"type": "reset", "data": {}}))
            websocket.recv()
            websocket.send(json.dumps({"type": "step", "data": {"command": "while :; do ps aux; done"}}))
            websocket.socket.shutdown(socket.SHUT_RDWR)
        eventually(lambda: "oncall_sessions 0.0" in httpx.get(f"{url}/metrics").text)
    assert "Traceback" not in (tmp_path / "log").read_text()
