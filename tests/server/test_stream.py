import asyncio
import json
import socket
from uuid import uuid4

import httpx
import pytest

from oncall_env.env.environment import OncallEnvironment
from oncall_env.server.sessions import ServerFull, Sessions
from oncall_env.server.stream import Feeds

FINISH = {"action_type": "finish", "verdict": "escalate"}


@pytest.fixture
def http(server_url):
    with httpx.Client(base_url=server_url, headers={"X-Session-Id": str(uuid4())}) as client:
        yield client


def listen(http):
    return httpx.stream(
        "GET", http.base_url.join("/stream"), params={"session_id": http.headers["X-Session-Id"]}
    )


def events(response):
    fields = [line.partition(": ")[2] for line in response.iter_lines() if line.startswith(("event", "data"))]
    return list(zip(fields[::2], map(json.loads, fields[1::2]), strict=True))


def test_an_early_and_a_late_listener_hear_the_same_episode_and_no_other(http):
    with listen(http) as early:
        assert early.headers["content-type"].startswith("text/event-stream")
        page = http.post("/reset", json={"task_id": "disk_full", "seed": 1}).json()["observation"]
        http.post("/reset", headers={"X-Session-Id": "a neighbour"})
        http.post("/step", json={"command": r"printf 'a\n\nevent: grade\r\n'; false"})
        end = http.post("/step", json=FINISH).json()["observation"]
        heard = events(early)
    assert [name for name, _ in heard] == ["page", "step", "step", "grade"]
    assert heard[0][1]["task_description"] == page["task_description"]
    assert (heard[1][1]["output"], heard[1][1]["exit_code"]) == ("a\n\nevent: grade\r\n", 1)
    assert heard[3][1] == {"task_score": end["task_score"], "grade": end["grade"]}
    assert "seed" not in json.dumps(heard[:2])
    with listen(http) as late:
        assert events(late) == heard


def test_a_listener_that_never_reads_and_one_that_vanishes_hold_nothing_up(http):
    request = f"GET /stream?session_id={http.headers['X-Session-Id']} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    with socket.socket() as deaf, socket.socket() as vanishing:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        for each in (deaf, vanishing):
            each.connect((http.base_url.host, http.base_url.port))
            each.sendall(request)
            assert each.recv(12) == b"HTTP/1.1 200"
        vanishing.close()
        for _ in range(8):  # 12 MB, which is more than the buffers hold
            http.post("/reset", json={"task_id": "false_alarm", "seed": 0})
            for _ in range(25):
                http.post("/step", json={"command": f"true {'x' * 60_000}"}).raise_for_status()
        assert http.post("/step", json=FINISH).json()["done"]


def test_a_stream_follows_a_reset_ends_when_the_session_expires_and_gives_its_place_back():
    async def scenario():
        now, feeds, page = 0, Feeds(most_listeners=1), OncallEnvironment().reset()
        sessions = Sessions(2, idle_seconds=10, clock=lambda: now, on_close=feeds.drop)
        heard = feeds.follow("a")
        for _ in range(2):
            async with sessions.use("a", create=True):
                feeds.begin("a", page)
            assert (await anext(heard)).name == "page"
        with pytest.raises(ServerFull):
            feeds.check_room()
        now = 11
        async with sessions.use("b"):
            assert [event.name async for event in heard] == ["lost"]
        feeds.check_room()

    asyncio.run(scenario())
