"""What a visitor can make the server do, by the requests that the page sends and by others."""

import json
from contextlib import contextmanager

import httpx
import pytest

from oncall_env.common.units import HOUR
from oncall_env.server.web.allowance import Allowance
from oncall_env.server.web.widgets import Declined
from tests.servers import running_server


@pytest.fixture
def http(server_url):
    with httpx.Client(base_url=server_url) as client:
        yield client


def test_the_page_stands_beside_the_api_and_leaves_its_errors_alone(http):
    assert http.get("/").headers["content-type"].startswith("text/html")
    assert [http.get(path).status_code for path in ("/health", "/reset", "/nowhere")] == [200, 405, 404]


def test_a_visitor_cannot_have_gradio_fetch_an_address_or_serve_a_file(http, model):
    file = {"path": model.url, "meta": {"_type": "gradio.FileData"}}
    body = json.dumps({"fn_index": 1, "session_hash": "a", "data": [False, "host", [file], 1]})
    for spelling in (body, body.replace('"path"', r'"p\u0061th"')):
        assert http.post("/gradio_api/queue/join", content=spelling).json() == {
            "detail": "The page takes no files."
        }
    for path in (f"file={model.url}", f"proxy={model.url}", "file=log", "upload", "run/predict"):
        assert http.get(f"/gradio_api/{path}").status_code == 404


@contextmanager
def serving(folder, **variables):
    with (
        running_server(folder, "oncall_env", "serve", **variables) as (_, url),
        httpx.Client(base_url=url) as http,
    ):
        yield http


def watch(http, *names):
    """All that is sent to the page after Start is pressed."""
    number = next(
        each["id"] for each in http.get("/config").json()["dependencies"] if each["types"]["generator"]
    )
    asked = {"fn_index": number, "session_hash": "a", "data": [None, "easy", "0", 0, *names]}
    http.post("/gradio_api/queue/join", json=asked).raise_for_status()
    return http.get("/gradio_api/queue/data?session_hash=a").text


def test_the_servers_model_plays_its_share_and_its_errors_stay_private(model, tmp_path):
    both = ["Model: scripted", "Restart everything"]
    with serving(tmp_path / "server", ONCALL_WEB_MODEL_EPISODES_PER_HOUR="2") as http:
        model.script = ['handoff {"severity": "<b>"}'] * 2
        team = watch(http, "Team: scripted", "Restart everything")
        assert ("triage, thought:" in team, "&lt;b&gt;" in team) == (True, True)
        model.script = [401]
        failed = watch(http, *both)
        assert "The model did not answer" in failed
        assert "scripted failure" not in failed
        assert "Try again in 60 min" in watch(http, *both)
        assert len(model.requests) == 3


def test_an_allowance_comes_back_after_an_hour():
    now = 0
    allowance = Allowance(3, lambda: now)
    allowance.take(2)
    now = HOUR - 90
    with pytest.raises(Declined, match="in 2 min"):
        allowance.take(2)
    allowance.take(1)
    now = HOUR
    allowance.take(2)
    with pytest.raises(Declined, match="in 59 min"):
        allowance.take(1)
