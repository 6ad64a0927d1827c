import json

import pytest
from fastapi.testclient import TestClient

from oncall_env.causes import Cause
from oncall_env.common.settings import ServerSettings
from oncall_env.env.workers.process import Worker
from oncall_env.server.app import create_app
from oncall_env.tasks.catalogue import catalogue

FINISH = {"action_type": "finish", "verdict": "escalate"}


@pytest.fixture
def http(scratch):
    with TestClient(
        create_app(ServerSettings(web=False, max_sessions=2, max_request_bytes=20_000))
    ) as client:
        yield client


def session(name):
    return {"X-Session-Id": name}


def test_without_the_demo_the_home_page_says_where_to_start(http):
    assert "/reset" in http.get("/").json()["start"][0]


def test_a_reset_needs_no_body_and_no_header(http):
    reply = http.post("/reset").json()
    assert list(reply) == ["observation", "reward", "done", "session_id"]
    assert (reply["reward"], reply["done"], reply["session_id"]) == (0, False, "default")
    assert reply["observation"]["grade"] is None


def test_a_held_out_task_is_refused_outside_test_and_the_episode_goes_on(http):
    http.post("/reset", json={"task_id": "cascade"})
    refusal = http.post("/reset", json={"task_id": "stale_pid_file"})
    assert (refusal.status_code, "held out" in refusal.json()["detail"]) == (422, True)
    assert http.get("/state").json()["task_id"] == "cascade"
    assert http.post("/reset", json={"task_id": "stale_pid_file", "split": "test"}).status_code == 200


def test_null_means_the_default(http):
    nulls = dict.fromkeys(["task_id", "seed", "split", "difficulty", "episode_id"])
    assert http.post("/reset", json=nulls).status_code == 200
    assert http.get("/state").json()["task_id"] == "host"


@pytest.mark.parametrize(
    "body",
    [
        {"command": "echo hi"},
        {"action_type": "run_command", "command": "echo hi"},
        {"tool": "run_command", "arguments": "echo hi"},
        {"action": {"command": "echo hi"}, "timeout_s": 30},
    ],
)
@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded", ""])
def test_every_form_of_action_is_read_whatever_its_content_type(http, body, content_type):
    http.post("/reset")
    reply = http.post("/step", content=json.dumps(body), headers={"Content-Type": content_type})
    assert reply.json()["observation"]["output"] == "hi\n"


def test_the_state_echoes_what_the_caller_gave(http):
    http.post("/reset", json={"task_id": "t05", "seed": 1, "episode_id": "mine"})
    http.post("/step", json={"command": "uptime"})
    state = {"episode_id": "mine", "step_count": 1, "task_id": "t05", "done": False, "total_reward": 0}
    assert http.get("/state").json() == state


def test_nothing_before_the_end_tells_what_was_drawn(http):
    replies = [
        http.post("/reset", json={"seed": 918273645}),
        http.post("/step", json={"command": "uptime"}),
        http.post("/step", json={}),
        http.get("/state"),
        http.get("/grader"),
    ]
    grade = http.post("/step", json=FINISH).json()["observation"]["grade"]
    assert grade["truth"], "this seed should draw a real fault"
    for reply in replies:
        assert str(grade["seed"]) not in reply.text
        assert grade["task_id"] not in reply.text.replace(", ".join(Cause), "")


def test_the_grader_answers_only_after_the_end(http):
    assert http.get("/grader").status_code == 409
    http.post("/reset")
    assert http.get("/grader").status_code == 409
    end = http.post("/step", json=FINISH).json()["observation"]
    for reply in http.get("/grader").json(), http.post("/grader").json():
        assert (reply["task_score"], reply["grade"]) == (end["task_score"], end["grade"])


def test_a_step_before_the_reset_or_after_the_end_is_a_conflict(http):
    assert http.post("/step", json={"command": "ls"}).status_code == 409
    http.post("/reset")
    http.post("/step", json=FINISH)
    assert http.post("/step", json={"command": "ls"}).status_code == 409


def test_an_unknown_task_is_answered_with_near_matches(http):
    reply = http.post("/reset", json={"task_id": "disk_ful"})
    assert reply.status_code == 404
    assert "disk_full" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("/reset", b'{"task_id": "nothing"}', 404),
        ("/reset", b'{"task_id": "\\ud800"}', 404),
        ("/reset", b'{"task": "disk_full"}', 422),
        ("/reset", b'{"seed": -1}', 422),
        ("/reset", b'{"seed": NaN}', 422),
        ("/reset", b'{"difficulty": 4}', 422),
        ("/reset", b'{"split": "\\ud800"}', 422),
        ("/reset", b"[]", 422),
        ("/step", b"", 422),
        ("/step", b"df -h", 422),
        ("/step", b'"df -h"', 422),
        ("/step", b'{"command": "\xff"}', 422),
        ("/step", b'{"command": "ls", "\\ud800": 1}', 422),
        ("/step", b'{"action": "ls"}', 422),
        ("/step", b'{"action_type": "\\ud800"}', 422),
        ("/step", b'{"action_type": ["finish"]}', 422),
        ("/step", b'{"action_type": "finish", "verdict": "maybe"}', 422),
        pytest.param("/step", b"[" * 19_000, 422, id="too deep"),
        pytest.param("/step", b'{"command": "%b"}' % (b"x" * 20_000), 413, id="too large"),
        pytest.param("/step", [b'{"command": "', b"x" * 20_000, b'"}'], 413, id="too large, in chunks"),
    ],
)
def test_a_refused_request_leaves_the_episode_as_it_was(http, route, body, status):
    http.post("/reset")
    before = http.get("/state").json()
    assert http.post(route, content=body).status_code == status
    assert http.get("/state").json() == before
    assert http.post("/step", json={"command": "ls"}).status_code == 200


def test_a_lone_surrogate_is_replaced(http):
    http.post("/reset")
    reply = http.post("/step", content=b'{"command": "echo a\\ud800b"}')
    assert reply.json()["observation"]["output"] == "a?b\n"


def test_sessions_do_not_see_each_other(http):
    for name in "ab":
        assert http.post("/reset", json={"seed": 1}, headers=session(name)).json()["session_id"] == name
        http.post("/step", json={"command": f"echo {name} >> /tmp/who"}, headers=session(name))
    for name in "ab":
        reply = http.post("/step", json={"command": "cat /tmp/who"}, headers=session(name))
        assert reply.json()["observation"]["output"] == f"{name}\n"
    assert http.post("/step", json={"command": "ls"}).status_code == 409


def test_a_full_server_asks_newcomers_to_wait_until_an_episode_ends(http):
    for name in "ab":
        http.post("/reset", headers=session(name))
    refusal = http.post("/reset", headers=session("c"))
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
    assert http.post("/reset", headers=session("a")).status_code == 200
    http.post("/step", json=FINISH, headers=session("b"))
    assert http.post("/reset", headers=session("c")).status_code == 200
    assert http.post("/step", json={"command": "ls"}, headers=session("a")).status_code == 200


def test_our_own_fault_is_an_error_and_never_a_score(http, monkeypatch):
    http.post("/reset")
    receive = Worker.receive
    monkeypatch.setattr(Worker, "receive", lambda worker: receive(worker) and 1 / 0)
    assert http.post("/step", json=FINISH).status_code == 500
    assert http.get("/grader").status_code == 409


def test_the_listing_has_the_tasks_the_vocabulary_and_the_schema(http):
    listing = http.get("/tasks").json()
    assert [task["task_id"] for task in listing["tasks"]] == [task.task_id for task in catalogue()]
    assert " ".join(listing["tasks"][0]) == "task_id kind tier held_out description max_steps aliases"
    assert listing["error_types"] == list(Cause)
    assert "finish" in listing["action_schema"]["discriminator"]["mapping"]


def test_openenvs_task_api_serves_the_same_tasks(http):
    def ask(route, **body):
        return http.post(f"/oncall_env/{route}", json={"split": "test"} | body)

    tasks = http.get("/tasks").json()["tasks"]
    assert [split["name"] for split in http.get("/oncall_env/splits").json()] == [
        "train",
        "validation",
        "test",
    ]
    assert ask("tasks").json()["tasks"] == tasks
    assert ask("num_tasks").json() == {"num_tasks": len(tasks)}
    assert ask("task", index=4).json() == {"task": tasks[4]}
    assert ask("task_range", start=1, stop=3).json() == {"tasks": tasks[1:3]}
    assert [ask("task", index=index).status_code for index in (-1, len(tasks))] == [400, 400]
    assert ask("tasks", split="dev").status_code == 422


def test_settings_come_from_the_environment_before_dotenv(scratch, monkeypatch):
    (scratch / ".env").write_text("ONCALL_PORT=8001\nONCALL_MAX_SESSIONS=7\nMODEL_NAME=other\n")
    monkeypatch.setenv("ONCALL_PORT", "8002")
    settings = ServerSettings()
    assert (settings.host, settings.port, settings.max_sessions) == ("127.0.0.1", 8002, 7)


def test_the_server_allows_itself_enough_open_files(scratch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        create_app(ServerSettings(max_sessions=90))
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 90 * 8
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
