"""Clients that vanish give their slots back, and those that stay cannot see each other."""

import json
import socket
from contextlib import suppress

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.servers import eventually, running_server

SERVE = ("oncall_env", "serve")


@pytest.fixture(scope="module")
def server_with_one_slot(tmp_path_factory):
    """No session expires here, so a slot comes back only because its socket has gone."""
    with running_server(tmp_path_factory.mktemp("one"), *SERVE, ONCALL_MAX_SESSIONS="1") as (_, url):
        yield url


@pytest.fixture
def impatient_server(tmp_path):
    with running_server(tmp_path, *SERVE, ONCALL_MAX_SESSIONS="1", ONCALL_SESSION_IDLE_SECONDS="1") as (
        _,
        url,
    ):
        yield url


def open_socket(url):
    return connect(url.replace("http", "ws") + "/ws", proxy=None)


def is_given_an_episode(websocket):
    try:
        websocket.send(json.dumps({"type": "reset", "data": {}}))
        return json.loads(websocket.recv())["type"] == "observation"
    except ConnectionClosed:
        return False


def play_and_vanish(url, command=None):
    """Whether there was a slot."""
    with open_socket(url) as websocket:
        if not is_given_an_episode(websocket):
            return False
        with open_socket(url) as second:
            assert not is_given_an_episode(second)
        if command:
            websocket.send(json.dumps({"type": "step", "data": {"command": command}}))
        websocket.socket.shutdown(socket.SHUT_RDWR)  # with no closing handshake
    return True


@pytest.mark.parametrize("command", [None, "while :; do ps aux; done"], ids=["idle", "in mid-step"])
def test_a_dropped_socket_gives_its_slot_back(server_with_one_slot, command):
    eventually(lambda: play_and_vanish(server_with_one_slot, command))
    eventually(lambda: play_and_vanish(server_with_one_slot))


@pytest.mark.long
def test_a_session_abandoned_in_mid_step_gives_its_slot_back(impatient_server):
    with httpx.Client(base_url=impatient_server, timeout=60) as http:
        http.post("/reset").raise_for_status()
        with suppress(httpx.ReadTimeout):
            http.post(
                "/step", json={"command": "jq -n 'last(repeat(1))'"}, timeout=httpx.Timeout(60, read=0.01)
            )
        eventually(lambda: http.post("/reset", headers={"X-Session-Id": "next"}).is_success)
        assert http.post("/step", json={"command": "id"}).status_code == 409


def test_sessions_that_share_an_incident_share_nothing_that_they_do(server_url):
    def step(session, command):
        reply = httpx.post(f"{server_url}/step", json={"command": command}, headers={"X-Session-Id": session})
        return reply.json()["observation"]["output"]

    plant = "export A=mine; mine() { :; }; echo mine > /tmp/a; logger mine; echo '# mine' >> /etc/hosts"
    look = "{ env; declare -f; history; cat /tmp/a /etc/hosts; journalctl -n 5; } 2>&1 | grep -c 'min[e]'"
    for session in ("writer", "reader"):
        httpx.post(f"{server_url}/reset", json={"seed": 1}, headers={"X-Session-Id": session})
    step("writer", plant)
    assert int(step("writer", look)) >= 5
    assert step("reader", look) == "0\n"
