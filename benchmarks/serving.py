"""Over loopback, against a server that does nothing: `python -m benchmarks.serving`."""

import asyncio
import itertools
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from websockets.asyncio.client import connect

from benchmarks.measuring import STEPS_PER_EPISODE, TASK, begin_table, episode_commands, row, seconds

CLIENTS, ROUNDS = 64, 7
_seeds = itertools.count()


def new_incident(group: int) -> dict[str, Any]:
    return {"task_id": TASK, "seed": next(_seeds) // group}


@contextmanager
def server(*command: str) -> Iterator[tuple[str, int]]:
    """Its address and its pid."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", *command, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.ConnectError):
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}", process.pid
        finally:
            process.terminate()


def over_http(address: str, group: int) -> float:
    with httpx.Client(base_url=f"http://{address}") as http:

        def episodes() -> None:
            for _ in range(32):
                http.post("/reset", json=new_incident(group)).raise_for_status()
                for command in episode_commands():
                    http.post("/step", json={"action": {"command": command}}).raise_for_status()

        return 32 * STEPS_PER_EPISODE / seconds(episodes)


def over_websockets(address: str, group: int) -> float:
    async def episodes(websocket: Any) -> None:
        for _ in range(2):
            steps = [("step", {"command": command}) for command in episode_commands()]
            for kind, data in [("reset", new_incident(group)), *steps]:
                await websocket.send(json.dumps({"type": kind, "data": data}))
                assert json.loads(await websocket.recv())["type"] == "observation"

    async def all_at_once() -> float:
        sockets = [await connect(f"ws://{address}/ws") for _ in range(CLIENTS)]
        began = time.perf_counter()
        await asyncio.gather(*map(episodes, sockets))
        took = time.perf_counter() - began
        await asyncio.gather(*(websocket.close() for websocket in sockets))
        return 2 * CLIENTS * STEPS_PER_EPISODE / took

    return asyncio.run(all_at_once())


def compare(name: str, measure: Callable[[str, int], float], ours: str, noop: str) -> None:
    rounds = [(measure(noop, 1), measure(ours, 1), measure(ours, 8)) for _ in range(ROUNDS)]
    baseline, fresh, grouped = map(statistics.median, zip(*rounds, strict=True))
    row(f"{name}: a no-op environment", baseline, "steps/s")
    row(f"{name}: a new incident at each reset", fresh, "steps/s")
    row(f"{name}: relative to the no-op", 100 * fresh / baseline, "%")
    row(f"{name}: eight rollouts per incident", grouped, "steps/s")


def cost_of_the_demo(name: str, measure: Callable[[str, int], float], ours: str, bare: str) -> None:
    shares = [measure(ours, 8) / measure(bare, 8) for _ in range(ROUNDS)]
    row(f"{name}: with the demo, relative to `--no-web`", 100 * statistics.median(shares), "%")


if __name__ == "__main__":
    begin_table()
    with (
        server("oncall_env", "serve", "--port") as (ours, _),
        server("oncall_env", "serve", "--no-web", "--port") as (bare, _),
        server("benchmarks.noop_server") as (noop, _),
    ):
        for name, measure in {
            f"`/ws`, {CLIENTS} clients": over_websockets,
            "HTTP, one client": over_http,
        }.items():
            compare(name, measure, ours, noop)
            cost_of_the_demo(name, measure, ours, bare)
