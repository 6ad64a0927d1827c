import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from oncall_env.responder.service import approvals
from oncall_env.responder.service.app import MOST_REQUEST_BYTES
from tests.responder.samples import HEAP, lines, request

DEADLOCK = "connection timeout: all workers are busy or deadlocked"

only_sqlite = pytest.mark.parametrize("database_url", [None])


def triaged(http, **options):
    return http.post("/api/incidents/triage", json=request(**options)).raise_for_status().json()


def answer(http, incident, approved=True, **fields):
    return http.post(
        "/approval/callback", json={"incident_id": incident["id"], "approved": approved, **fields}
    )


def notify(http, *services, status="firing", group=None):
    alerts = [{"status": status, "labels": {"alertname": "Errors", "service": name}} for name in services]
    body = {"alerts": alerts, "groupLabels": group or {}}
    return http.post("/webhook/alertmanager", json=body).raise_for_status().json()["incident_ids"]


def test_incidents_are_listed_filtered_paged_and_counted(serve):
    http = serve()
    assert http.get("/api/metrics").json()["escalation_rate"] is None
    first = triaged(http, message=f"{HEAP} password=S3cr3t \0 '); --")
    triaged(http, service="cart")
    triaged(http, message="the widget wobbles")
    triaged(http, message="No space left on device", service="cart")
    assert (first["status"], first["evidence"][0]["line"]) == ("awaiting_approval", 1)
    assert serve().get(f"/api/incidents/{first['id']}").json() == first
    assert "S3cr3t" not in http.get("/api/incidents").text + http.get("/audit/log").text

    def listed(**query):
        page = http.get("/api/incidents", params=query).json()
        return [each["id"] for each in page["items"]], page["total"]

    assert listed(limit=2, offset=1) == ([3, 2], 4)
    assert listed(service="Cart") == ([4, 2], 2)
    assert listed(status="escalated") == ([3], 1)
    assert listed(service="cart", status="proposed") == ([4], 1)
    http.post("/api/incidents/3/resolve", json={"cause": "bad_config"}).raise_for_status()
    metrics = http.get("/api/metrics").json()
    assert (metrics["escalation_rate"], metrics["resolution_rate"]) == (0.25, 0.25)
    assert metrics["mean_seconds_to_resolve"] > 0
    assert triaged(http, message="the widget wobbles")["error_type"] == "bad_config"


def test_bad_requests_are_refused_and_store_nothing(serve):
    http = serve()
    for body in ({}, {"raw_alert": " "}, request(raw_logs=[""]), request(logs=[]), request(session_id="a")):
        assert http.post("/api/incidents/triage", json=body).status_code == 422
    assert http.post("/api/incidents/triage", content=b" " * (MOST_REQUEST_BYTES + 1)).status_code == 413
    assert [http.get(f"/api/incidents/{n}").status_code for n in (1, 10**30, "x")] == [404, 404, 422]
    assert http.get("/api/incidents?service=%00").json()["total"] == 0
    assert http.get("/api/incidents").json()["total"] == 0


def test_an_approval_is_given_once_and_a_rejection_escalates(serve):
    http = serve()
    yes, no = triaged(http), triaged(http)
    assert [each["id"] for each in http.get("/approval/pending").json()] == [no["id"], yes["id"]]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: answer(http, yes, approver="alice"), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    assert "approved, by alice" in http.get(f"/api/incidents/{yes['id']}").json()["postmortem"]
    assert answer(http, no, False, comment="not now").json()["reason"] == "it was rejected: not now"
    assert (http.get("/approval/pending").json(), http.get("/audit/verify").json()["valid"]) == ([], True)


def test_no_answer_means_no(serve):
    incident = triaged(http := serve(approval_seconds=1e-6))
    assert answer(http, incident).status_code == 409
    assert http.get("/audit/log").json()["items"][-1]["event"] == "approval_expired"
    assert http.get("/api/incidents/1").json()["status"] == "escalated"


def test_too_many_changes_open_the_breaker_until_it_is_reset(serve):
    http = serve(breaker_changes_per_hour=2)
    waiting = [triaged(http) for _ in range(3)]
    assert [answer(http, each).status_code for each in waiting] == [200, 200, 409]
    assert serve().get("/circuit-breaker/status").json()["open"]
    assert "circuit breaker" in triaged(http)["reason"]
    assert not http.post("/circuit-breaker/reset").json()["open"]
    assert answer(http, waiting[2]).json()["status"] == "approved"


@only_sqlite
def test_failures_in_a_row_open_the_breaker(serve, server_url):
    http = serve(ENV_BASE_URL=server_url, breaker_failures=2)
    for is_open in (False, True):
        assert answer(http, triaged(http, session_id="nobody's")).json()["status"] == "escalated"
        assert http.get("/circuit-breaker/status").json()["open"] == is_open


@pytest.fixture
def world(server_url):
    with httpx.Client(base_url=server_url, headers={"X-Session-Id": "attached"}) as client:
        yield client


def seen(world, route, **body):
    return world.post(route, json=body).json()["observation"]


def out_of_memory(http, world):
    """An incident whose remedy is the true repair of the session."""
    first = seen(world, "/reset", task_id="memory_limit", seed=0, difficulty=1)
    found = seen(world, "/step", action_type="search_logs", keyword="memory")["output"]
    body = {"raw_alert": first["task_description"], "raw_logs": found, "session_id": "attached"}
    return http.post("/api/incidents/triage", json=body).json()


def details(incident, event):
    return [each["detail"] for each in incident["timeline"] if each["event"] == event]


@only_sqlite
def test_an_approved_fix_repairs_the_attached_session(serve, server_url, world):
    incident = out_of_memory(http := serve(ENV_BASE_URL=server_url), world)
    assert world.get("/state").json()["step_count"] == 1
    incident = answer(http, incident).json()
    assert incident["status"] == "resolved"
    shares = [float(each.partition("% of users' requests")[0]) for each in details(incident, "check_ended")]
    assert (len(shares), max(shares) < 2) == (2, True)
    assert world.get("/state").json()["step_count"] == 1 + len(incident["remediation"]["commands"]) + 2
    assert seen(world, "/step", action_type="finish", verdict="fixed")["grade"]["solved"]


@only_sqlite
@pytest.mark.parametrize(
    ("task_id", "platform", "reason"),
    [
        ("cloudflare_2019", "kubernetes", "did not recover: 100.0% of users' requests failed"),
        ("leak_loop", "systemd", "did not"),
    ],
)
def test_commands_that_succeed_and_mend_nothing_are_a_failed_fix(
    serve, server_url, world, task_id, platform, reason
):
    service = re.search(r"service=(\S+)", seen(world, "/reset", task_id=task_id, seed=0)["task_description"])
    name = service[1] if service else seen(world, "/step", command="kubectl get deploy -o name")["output"]
    http = serve(ENV_BASE_URL=server_url, breaker_failures=1)
    fields = {"service": name.split()[0].rpartition("/")[2], "platform": platform, "session_id": "attached"}
    incident = answer(http, triaged(http, message=DEADLOCK, **fields)).json()
    assert (incident["status"], reason in incident["reason"]) == ("escalated", True)
    assert {each[:13] for each in details(incident, "command_ended")} == {"exit status 0"}
    assert http.get("/circuit-breaker/status").json()["open"]


@only_sqlite
def test_a_fix_that_leaves_no_steps_to_look_is_escalated_and_the_episode_goes_on(serve, server_url, world):
    incident = out_of_memory(http := serve(ENV_BASE_URL=server_url), world)
    while seen(world, "/step", command="true")["steps_left"] > len(incident["remediation"]["commands"]) + 2:
        pass
    assert "too few steps" in answer(http, incident).json()["reason"]
    assert http.get("/circuit-breaker/status").json()["failures_in_a_row"] == 0
    assert seen(world, "/step", command="true")["steps_left"] == 1


def test_a_fix_that_a_kill_cut_short_is_escalated(serve, dead_url, monkeypatch):
    monkeypatch.setattr(approvals, "step_in_session", lambda *_: 1 / 0)
    incident = triaged(http := serve(ENV_BASE_URL=dead_url), session_id="a")
    with pytest.raises(ZeroDivisionError):
        answer(http, incident)
    assert "stopped while" in serve().get("/api/incidents/1").json()["reason"]


@only_sqlite
def test_an_incident_whose_alert_goes_on_firing_does_not_stay_resolved(serve):
    notify(http := serve(), "cart")
    http.post("/api/incidents/1/resolve").raise_for_status()
    notify(http, "cart")
    assert [each["reason"] for each in http.get("/incidents/active").json()] == ["its alert is still firing"]


def test_related_alerts_join_one_incident_which_ends_with_the_last(serve, scratch):
    (scratch / "logs").mkdir()
    (scratch / "logs" / "front.log").write_text("\n".join(lines("call to cart failed")))
    (scratch / "logs" / "cart.log").write_text("\n".join(lines(HEAP)))
    http = serve(logs=scratch / "logs")
    assert [notify(http, "front"), notify(http, "cart", "front"), notify(http, "mail")] == [[1], [1], [2]]
    assert notify(http, "x", "y", group={"team": "a"}) == [3]
    incident = http.get("/incidents/active").json()[-1]
    assert (incident["root_cause_service"], len(incident["alerts"])) == ("cart", 2)
    assert [each["id"] for each in http.get("/approval/pending").json()] == [1]
    for service, active in (("front", [3, 2, 1]), ("cart", [3, 2])):
        notify(http, service, status="resolved")
        assert [each["id"] for each in http.get("/incidents/active").json()] == active
    notify(http, "mail", "x", "y", status="resolved")
    assert (answer(http, incident).status_code, notify(http, "front")) == (409, [4])


@only_sqlite
def test_an_alert_whose_logs_cannot_be_read_still_reaches_a_person(serve, scratch):
    (scratch / "logs").mkdir()
    notify(http := serve(logs=scratch / "logs"), "cart")
    [incident] = http.get("/incidents/active").json()
    assert (incident["status"], "empty folder" in incident["warnings"][0]) == ("escalated", True)


@only_sqlite
def test_only_the_holder_of_the_key_and_no_other_site_may_call(serve):
    def statuses(http, *headers):
        return [http.post("/circuit-breaker/reset", headers=each).status_code for each in headers]

    own, other = {"Origin": "http://localhost"}, {"Origin": "http://shop.example"}
    assert statuses(serve(), own, other, {"Host": "shop.example"}, {"Host": "[::1]:80"}) == [
        200,
        403,
        403,
        200,
    ]
    http, key = serve(api_key="k"), {"X-API-Key": "k", "Host": "responder"}
    assert statuses(http, {}, key, key | other) == [401, 200, 403]
    assert [http.get("/audit/log", auth=("me", word)).status_code for word in "kx"] == [200, 401]
    assert http.get("/health").status_code == 200
