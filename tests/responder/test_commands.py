"""The commands, in this process; and the service in its own, with a browser, Alertmanager and a kill."""

import io
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from oncall_env.cli import main
from oncall_env.common.settings import ResponderSettings
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.responder import assembly
from oncall_env.responder.store import incidents, views
from oncall_env.responder.store.database import Database
from tests.browsing import MARKUP
from tests.responder.samples import HEAP, lines, request
from tests.servers import free_port, program, running_server

KEY = "the-key"


@pytest.fixture
def command(scratch, monkeypatch, capsys, library):
    monkeypatch.setenv("ONCALL_RESPONDER_HOME", str(scratch / "home"))
    monkeypatch.setattr(assembly, "users_library", lambda settings: library)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_a_triage_is_printed_stored_and_resolved(command, scratch):
    (scratch / "checkout.log").write_text("\n".join(lines(HEAP)))
    (scratch / "empty.log").touch()
    status, out, err = command("triage", "--alert", "heap is full", "--json", "checkout.log", "empty.log")
    report = json.loads(out)
    assert (status, err) == (0, "oncall-env: empty.log is empty\n")
    assert (report["root_cause_service"], report["error_type"]) == ("checkout", "out_of_memory")
    assert {"file": "checkout.log", "line": 1, "text": lines(HEAP)[0]}.items() <= report["evidence"][
        0
    ].items()
    assert "free -m" in command("triage", "--preset", "oom", "--platform", "systemd")[1]
    command("responder", "resolve", "1", "--cause", "memory_leak")
    [line] = command("responder", "history", "--status", "resolved")[1].splitlines()
    assert "#1 checkout: out_of_memory" in line
    assert line.endswith("resolved as memory_leak")
    assert "A person found it to be memory_leak" in command("responder", "history", "1")[1]
    assert "the cause was memory_leak" in command("responder", "history", "1")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["triage", "x.log"], "give --alert"),
        (["triage", "--alert", "x", "x.log"], "x.log does not exist"),
        (["triage", "--preset", "oom", "x.log"], "its own logs"),
        (["responder", "history", "7"], "no incident 7"),
        (["responder", "serve", "--host", "127.0.0.1.invalid"], "set ONCALL_API_KEY"),
    ],
)
def test_what_cannot_go_ahead_gets_one_line(command, arguments, message):
    status, out, err = command(*arguments)
    assert (status, out, message in err, err.count("\n")) == (2, "", True, 1)


def test_the_runbook_agent_solves_held_out_triage(command, scratch):
    tasks = "easy,medium,hard,triage_false_alarm"
    command(
        "eval", "--agent", "runbook", "--tasks", tasks, "--split", "test", "--seeds", "0-2", "--out", "run"
    )
    assert [each.solved for each in read_transcripts(scratch / "run" / "episodes.jsonl")] == [True] * 12


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("responder")
    variables = {"ONCALL_RESPONDER_HOME": str(folder / "home"), "ONCALL_API_KEY": KEY}
    with (
        running_server(folder, "oncall_env", "responder", "serve", **variables) as (process, url),
        httpx.Client(base_url=url, headers={"X-API-Key": KEY}, timeout=60) as http,
    ):
        http.process, http.url, http.home = process, url, folder / "home"
        yield http


def test_an_operator_simulates_browses_and_approves(service, open_page):
    page = open_page(service.url, http_credentials={"username": "me", "password": KEY})
    summary, postmortem = page.get_by_label("Incident", exact=True), page.locator("#postmortem")
    expect(page.get_by_label("State")).not_to_be_empty()
    page.get_by_role("button", name="Simulate oom").click()
    expect(postmortem).to_contain_text("Raise the memory limit")

    page.get_by_role("button", name="Your own incident").click()
    page.get_by_label("Alert", exact=True).fill(MARKUP)
    page.get_by_label("Logs", exact=True).fill(f"ERROR [cart] {MARKUP}")
    page.get_by_role("button", name="Triage").click()
    expect(postmortem).to_contain_text(f"ERROR [cart] {MARKUP}")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()

    page.locator("#incidents").get_by_text("out_of_memory").click()
    page.get_by_label("Your name").fill("alice")
    page.get_by_role("button", name="Approve").click()
    expect(postmortem).to_contain_text("approved, by alice")
    assert "approved" in summary.input_value()
    page.get_by_role("tab", name="Trace").click()
    assert "grade_evidence: " in page.get_by_label("Each node's note").input_value()


def eventually(condition):
    for _ in range(600):
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.1)
    pytest.fail("it did not happen")


def test_a_real_alertmanager_opens_and_resolves_an_incident(service, tmp_path):
    hook = {
        "url": f"{service.url}/webhook/alertmanager",
        "http_config": {"authorization": {"credentials": KEY}},
    }
    route = {"receiver": "oncall", "group_by": ["team"], "group_wait": "0s", "group_interval": "1s"}
    config = {"route": route, "receivers": [{"name": "oncall", "webhook_configs": [hook]}]}
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=config.yml", "--storage.path=.", f"--web.listen-address={address}"]

    def send(**times):
        alerts = [{"labels": {"alertname": "Slow", "team": "a", "service": name}, **times} for name in "xy"]
        return httpx.post(f"http://{address}/api/v2/alerts", json=alerts).is_success

    def opened():
        return [each for each in service.get("/incidents/active").json() if len(each["alerts"]) == 2]

    arguments = [program("prometheus-alertmanager"), *flags, "--cluster.listen-address="]
    with subprocess.Popen(arguments, cwd=tmp_path) as alertmanager:
        try:
            eventually(send)
            [incident] = eventually(opened)
            send(endsAt=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1)))
            eventually(lambda: not opened())
        finally:
            alertmanager.terminate()
    assert service.get(f"/api/incidents/{incident['id']}").json()["status"] == "resolved"


def test_a_kill_loses_no_acknowledged_incident(service, scratch):
    """It comes last, since it ends the service."""
    acknowledged = []

    def post_until_it_dies():
        with suppress(httpx.TransportError):
            while True:
                acknowledged.append(service.post("/api/incidents/triage", json=request()).json()["id"])

    with ThreadPoolExecutor() as pool:
        posters = [pool.submit(post_until_it_dies) for _ in range(3)]
        try:
            eventually(lambda: len(acknowledged) >= 10)
        finally:
            service.process.kill()
    assert [poster.exception() for poster in posters] == [None] * 3
    with Database(ResponderSettings(responder_home=service.home)).transaction() as now:
        stored = [views.incident_view(now.session, incidents.find(now, number)) for number in acknowledged]
        assert {each.root_cause_service for each in stored} == {"checkout"}
        assert now.trail.verify().valid


def test_a_terminal_that_knows_only_ascii_gets_escapes(command, scratch, monkeypatch):
    (scratch / "cart.log").write_text("ERROR café: No space left on device", encoding="utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    command("triage", "--alert", "cart is failing", "cart.log")
    assert rb"ERROR caf\xe9" in terminal.buffer.getvalue()
