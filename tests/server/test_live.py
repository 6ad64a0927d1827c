"""The real server in another process, as OpenEnv's own tools and plain HTTP clients find it."""

import asyncio
import json
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from openenv.core import GenericEnvClient
from websockets.sync.client import connect

from oncall_env.agents.expert import expert
from oncall_env.client import OncallAction, OncallEnv, OncallObservation
from oncall_env.common.protocol import Finish, Setup
from oncall_env.env.episode import Episode
from oncall_env.tasks.catalogue import catalogue
from tests.sweeps import sampled, sweep


def played_in_process(setup):
    """The messages that the expert sends, and the bytes of each observation that answers them."""
    with closing(Episode(setup)) as episode:
        messages, seen = [("reset", setup.model_dump())], [episode.observation]
        play = expert(episode.observation)
        while not episode.done:
            action = play.send(seen[-1] if len(seen) > 1 else None)
            messages.append(("step", action.model_dump()))
            seen.append(episode.step(action))
    return messages, [observation.model_dump_json() for observation in seen]


def observation_bytes(reply):
    return json.dumps(reply["observation"], separators=(",", ":"), ensure_ascii=False)


@pytest.fixture
def http(server_url):
    with httpx.Client(base_url=server_url, timeout=60) as client:
        yield client


@pytest.fixture
def send(server_url):
    with connect(server_url.replace("http", "ws") + "/ws", proxy=None) as socket:

        def send(kind, data):
            socket.send(json.dumps({"type": kind, "data": data}))
            return json.loads(socket.recv())["data"]

        yield send


@pytest.mark.parametrize("task", sampled(catalogue(), 8), ids=lambda task: task.task_id)
def test_every_transport_gives_the_same_bytes(task, http, send):
    messages, expected = played_in_process(Setup(task_id=task.task_id, seed=11, split="test"))
    over_http = [http.post(f"/{kind}", json=data).json() for kind, data in messages]
    over_socket = [send(kind, data) for kind, data in messages]
    assert [observation_bytes(reply) for reply in over_http] == expected
    assert [reply | {"session_id": "default"} for reply in over_socket] == over_http


@sweep("sessions", 8, 64)
def test_interleaved_sessions_equal_serial_runs(http, sessions):
    serial = [played_in_process(Setup(seed=seed)) for seed in range(sessions)]
    seen = [[] for _ in serial]

    def advance(session):
        messages = serial[session][0]
        if len(seen[session]) < len(messages):
            kind, data = messages[len(seen[session])]
            reply = http.post(f"/{kind}", json=data, headers={"X-Session-Id": f"{session} of {sessions}"})
            seen[session].append(observation_bytes(reply.json()))

    with ThreadPoolExecutor(16) as pool:
        for _ in range(max(len(messages) for messages, _ in serial)):
            list(pool.map(advance, range(sessions)))
    assert seen == [expected for _, expected in serial]


def test_simultaneous_steps_in_one_session_each_count_once(http):
    http.post("/reset")
    with ThreadPoolExecutor(10) as pool:
        replies = pool.map(lambda _: http.post("/step", json={"command": "ps aux"}).json(), range(10))
    assert sorted(reply["observation"]["steps_left"] for reply in replies) == list(range(20, 30))


@pytest.mark.parametrize(
    ("kind", "data", "code"),
    [
        ("step", {}, "VALIDATION_ERROR"),
        ("step", {"action_type": "\ud800"}, "VALIDATION_ERROR"),
        ("step", {"command": "ls", "\ud800": "\ud800"}, "VALIDATION_ERROR"),
        ("reset", {"seed": "\ud800"}, "VALIDATION_ERROR"),
        ("reset", {"task": "disk_full"}, "VALIDATION_ERROR"),
        ("reset", {"task_id": "nothing"}, "EXECUTION_ERROR"),
    ],
)
def test_a_bad_message_costs_neither_the_socket_nor_a_step(send, kind, data, code):
    send("reset", {})
    assert send(kind, data)["code"] == code
    assert send("step", {"command": "ls"})["observation"]["steps_left"] == 29


def test_a_socket_refuses_a_step_before_its_reset(send):
    assert "Reset" in send("step", {"command": "ls"})["message"]


def test_the_stock_client_solves_an_episode(server_url):
    (_, setup), *steps = played_in_process(Setup(task_id="disk_full", seed=1))[0]
    with GenericEnvClient(base_url=server_url).sync() as client:
        client.reset(**setup, episode_id="stock")
        results = [client.step(action) for _, action in steps]
        assert (client.state()["episode_id"], client.state()["step_count"]) == ("stock", len(steps))
    assert results[-1].done
    assert results[-1].reward >= 0.5


def test_a_models_mistake_is_an_observation_and_not_an_error_frame(server_url):
    with GenericEnvClient(base_url=server_url).sync() as client:
        client.reset()
        result = client.step({"action_type": "read_log", "service_name": "no-such-service"})
    assert result.observation["exit_code"] != 0


def test_the_typed_client_works_with_asyncio(server_url):
    async def play():
        async with OncallEnv(base_url=server_url) as client:
            await client.reset(task_id="cascade", seed=1)
            echoed = await client.step(OncallAction(command="echo hi"))
            return echoed, await client.step(Finish(verdict="escalate")), await client.state()

    echoed, end, state = asyncio.run(play())
    assert isinstance(echoed.observation, OncallObservation)
    assert echoed.observation.output == "hi\n"
    assert (end.done, end.observation.grade.task_id) == (True, "cascade")
    assert (state.done, state.step_count, state.total_reward) == (True, 2, end.reward)


@pytest.mark.parametrize(
    "target",
    [pytest.param([".", "--level", "static"], marks=pytest.mark.long), ["--url", "{url}"]],
    ids=["static", "url"],
)
def test_openenv_validate_passes(target, server_url, pytestconfig):
    openenv = shutil.which("openenv", path=sysconfig.get_path("scripts"))
    command = [openenv, "validate", *(word.format(url=server_url) for word in target)]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
