"""Running a server: its key, its metrics, and stopping it."""

import signal
import socket

import httpx
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from starlette.websockets import WebSocketDisconnect

from oncall_env.cli import main
from oncall_env.common.settings import ServerSettings
from oncall_env.server import metrics
from oncall_env.server.app import create_app
from tests.servers import running_server


@pytest.fixture(scope="module")
def guarded():
    with TestClient(create_app(ServerSettings(_env_file=None, api_key="sesame"))) as client:
        yield client


@pytest.fixture
def http(scratch):
    with TestClient(create_app(ServerSettings(max_sessions=1, web=False))) as client:
        yield client


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


@pytest.mark.parametrize(
    "headers", [{}, {"X-API-Key": "sesam"}, {"Authorization": "Basic sesame"}, {"X-API-Key": b"\xff"}]
)
def test_the_key_guards_everything_but_health(guarded, headers):
    for path in [*guarded.app.openapi()["paths"], "/docs", "/openapi.json", "/nothing"]:
        status = guarded.get(path, headers=headers).status_code
        assert status == (200 if path == "/health" else 401), path
    with pytest.raises(WebSocketDisconnect), guarded.websocket_connect("/ws", headers=headers):
        pass


@pytest.mark.parametrize("headers", [{"X-API-Key": "sesame"}, {"Authorization": "bearer sesame"}])
def test_the_key_opens_http_and_the_socket(guarded, headers):
    assert guarded.post("/reset", headers=headers).status_code == 200
    with guarded.websocket_connect("/ws", headers=headers) as socket:
        socket.send_json({"type": "reset", "data": {}})
        assert socket.receive_json()["type"] == "observation"


def test_metrics_count_sessions_steps_outcomes_and_missing_commands(http, monkeypatch):
    monkeypatch.setattr(metrics, "_command_names", set())
    before = samples(http)
    http.post("/reset", json={"task_id": "cascade"})
    http.post("/step", json={"command": "strace ls; strace pwd"})
    http.post("/step", json={"action_type": "finish", "verdict": "escalate"})
    http.post("/reset", headers={"X-Session-Id": "in place of the first"})
    grown = {key: value - before.get(key, 0) for key, value in samples(http).items()}
    assert grown[("oncall_sessions",)] == 1
    assert grown[("oncall_reset_seconds_count",)] == 2
    assert grown["oncall_step_seconds_count", "run_command"] == 1
    assert grown["oncall_episodes_total", "host", "unsolved"] == 1
    assert grown["oncall_commands_not_found_total", "strace"] == 1


def test_agents_cannot_make_series_without_end(http, monkeypatch):
    monkeypatch.setattr(metrics, "_command_names", set())
    before = samples(http)
    http.post("/reset")
    http.post("/step", json={"command": "for n in $(seq 200); do tool$n; done; 'a \"secret\"'"})
    names = [
        key[1] for key in samples(http).keys() - before.keys() if key[0] == "oncall_commands_not_found_total"
    ]
    assert metrics.MOST_COMMAND_NAMES <= len(names) <= metrics.MOST_COMMAND_NAMES + 1
    assert not any("secret" in name for name in names)


def test_eval_sends_the_key_and_the_server_stops_cleanly(scratch, monkeypatch):
    with running_server(scratch, "oncall_env", "serve", ONCALL_API_KEY="sesame") as (process, url):
        run = ["eval", "--agent", "expert", "--tasks", "easy", "--seeds", "0", "--url", url, "--out", "out"]
        assert main(run) != 0
        monkeypatch.setenv("ONCALL_API_KEY", "sesame")
        assert main(run) == 0
        with httpx.Client(headers={"X-API-Key": "sesame"}) as kept_alive:
            kept_alive.post(f"{url}/reset").raise_for_status()
            process.send_signal(signal.SIGTERM)
            assert process.wait() == 0
    assert "Application shutdown complete" in (scratch / "log").read_text()


def test_the_server_listens_on_a_second_port_and_can_do_without_the_demo(scratch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with running_server(scratch, "oncall_env", "serve", "--no-web", ONCALL_SECOND_PORT=str(port)) as (_, url):
        httpx.post(f"{url}/reset", json={"episode_id": "one server"}).raise_for_status()
        assert httpx.get(f"http://127.0.0.1:{port}/state").json()["episode_id"] == "one server"
        assert httpx.get(url).json()["name"] == "oncall_env"
