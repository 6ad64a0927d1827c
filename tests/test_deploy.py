"""deploy/nginx.conf, in real nginx in front of two real replicas."""

import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import yaml
from websockets.sync.client import connect

from tests.servers import free_port, program, running_server

DEPLOY = Path(__file__).parent.parent / "deploy"
SITE = (DEPLOY / "nginx.conf").read_text()
SESSIONS = [f"session {number}" for number in range(24)]


@pytest.fixture
def deployment(tmp_path):
    """A client of the proxy, and the replicas' processes."""
    nginx = program("nginx", "/usr/sbin")
    with ExitStack() as stack:
        address = f"127.0.0.1:{free_port()}"
        site, replicas = SITE.replace("listen 7860", f"listen {address}"), []
        for name in ("replica-1", "replica-2"):
            process, url = stack.enter_context(running_server(tmp_path / name, "oncall_env", "serve"))
            site = site.replace(f"{name}:7860", url.removeprefix("http://"))
            replicas.append(process)
        folders = "".join(
            f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        main = "daemon off; master_process off; pid pid; events {}"
        (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off; {folders}\n{site}\n}}")
        proxy = stack.enter_context(
            subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        )
        stack.callback(proxy.terminate)
        http = stack.enter_context(httpx.Client(base_url=f"http://{address}", timeout=120))
        while proxy.poll() is None:
            with suppress(httpx.ConnectError):
                http.get("/health").raise_for_status()
                break
            time.sleep(0.05)
        yield http, replicas


def test_sessions_stick_and_outlast_the_other_replica(deployment):
    http, replicas = deployment

    def post(route, session, **body):
        return http.post(route, json=body, headers={"X-Session-Id": session} if session else {})

    for session in [*SESSIONS, ""]:
        post("/reset", session).raise_for_status()
        post("/step", session, command=f"mine='{session}'").raise_for_status()
    with connect(f"ws://{http.base_url.netloc.decode()}/ws") as websocket:
        websocket.send(json.dumps({"type": "reset", "data": {}}))
        assert json.loads(websocket.recv())["type"] == "observation"

    for session in "abcdefgh":
        post("/reset", session)
        post("/step", session, action_type="finish", verdict="escalate")
        assert "event: grade" in http.get("/stream", params={"session_id": session}).text

    replicas[0].kill()
    replicas[0].wait()
    replies = {session: post("/step", session, command="echo $mine") for session in SESSIONS}
    lost = [session for session, reply in replies.items() if not reply.is_success]
    assert 0 < len(lost) < len(SESSIONS)
    for session, reply in replies.items():
        if session in lost:
            assert (reply.status_code in (409, 502), "Reset to start" in reply.json()["detail"]) == (
                True,
                True,
            )
            post("/reset", session).raise_for_status()
            post("/step", session, command="true").raise_for_status()
        else:
            assert reply.json()["observation"]["output"] == f"{session}\n"


def test_the_compose_file_has_the_replicas_that_nginx_names():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert set(re.findall(r"server (\S+):7860;", SITE)) == services.keys() - {"proxy", "responder"}


def test_each_of_our_containers_has_a_memory_limit():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "mem_limit" not in service] == ["proxy"]


def test_publishing_sends_only_what_git_tracks(tmp_path):
    checkout, tools = tmp_path / "checkout", tmp_path / "bin"
    files = {"openenv.yaml": "", "runs/episodes.jsonl": "", "logs/app.log": "", "notes.txt": ""}
    files |= {
        "Makefile": (DEPLOY.parent / "Makefile").read_text(),
        "../bin/openenv": '#!/bin/sh\nls -A "$2"; echo $4',
    }
    for name, text in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)
    (tools / "openenv").chmod(0o755)
    subprocess.run("git init -q && git add Makefile openenv.yaml", shell=True, cwd=checkout, check=True)
    command = ["make", "-s", "-o", ".venv/has-package", "space", "SPACE=me/oncall", f"BIN={tools}"]
    sent = subprocess.check_output(command, cwd=checkout, text=True, env={"PATH": os.environ["PATH"]})
    assert sent.split() == ["Makefile", "openenv.yaml", "me/oncall"]
