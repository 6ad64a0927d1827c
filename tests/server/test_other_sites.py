"""A page that the operator happens to open must not be able to drive the server."""

import pytest
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from oncall_env.common.settings import ServerSettings
from oncall_env.server.app import create_app


@pytest.fixture
def http(scratch):
    with TestClient(create_app(ServerSettings(web=False)), base_url="http://127.0.0.1:7860") as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:3000", "Sec-Fetch-Site": "same-site"},
        {"Origin": "null"},
        {"Origin": "https://other.hf.space", "Host": "mine.hf.space"},
        {"Origin": "http://rebound.example:7860", "Host": "rebound.example:7860"},
    ],
)
def test_another_sites_page_is_refused(http, headers):
    assert http.post("/reset", headers=headers).status_code == 403
    assert http.get("/state").json()["episode_id"] is None
    with (
        pytest.raises(WebSocketDisconnect),
        http.websocket_connect("ws://127.0.0.1:7860/ws", headers=headers),
    ):
        pass


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "my-alias:7860"},
        {"Origin": "http://127.0.0.1:7860"},
        {"Origin": "http://localhost:7860", "Host": "localhost:7860"},
        {"Origin": "http://0.0.0.0:7860", "Host": "0.0.0.0:7860"},
        {"Origin": "https://mine.hf.space", "Host": "mine.hf.space"},
        {"Origin": "https://oncall.example", "X-Forwarded-Host": "oncall.example, inner"},
        {"Origin": "https://oncall.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_programs_and_its_own_page_are_served_behind_any_proxy(http, headers):
    assert http.post("/reset", headers=headers).status_code == 200
    with http.websocket_connect("ws://127.0.0.1:7860/ws", headers=headers) as websocket:
        websocket.send_json({"type": "state"})
        assert websocket.receive_json()["type"] == "state"


def test_a_page_under_a_rebound_name_cannot_read_either(http):
    headers = {"Host": "rebound.example:7860", "User-Agent": "Mozilla/5.0"}
    assert http.get("/state", headers=headers).status_code == 403
    assert http.get("/state", headers=headers | {"Host": "localhost:7860"}).status_code == 200


def test_another_site_may_frame_the_page(http):
    framed = http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Referer": "https://huggingface.co/"})
    assert framed.status_code == 200
    assert "x-frame-options" not in framed.headers
