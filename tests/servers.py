"""Fixtures for what listens on loopback: the real server, and a scripted stand-in for a model."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
SETTINGS = re.compile(
    r"ONCALL_(?!REFERENCE_DATA).*|(API|ENV|OPENAI)_BASE_URL|MODEL_NAME|OPENAI_API_KEY|HF_TOKEN|DATABASE_URL"
)
_CALL_NUMBERS = itertools.count()


def pytest_configure():
    # A developer's own model and keys must never be reached from a test.
    for name in list(filter(SETTINGS.fullmatch, os.environ)):
        del os.environ[name]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory, where there is no `.env` to read."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def program(name, *folders):
    """Where a system package has put it. Outside CI, a test skips without it."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path


def eventually(attempt):
    for _ in range(6000):
        if attempt():
            return
        time.sleep(0.005)
    pytest.fail("It never came to pass.")


def have_ended(processes):
    with suppress(psutil.NoSuchProcess):
        return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)
    return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_server(folder, *module_and_arguments, **variables):
    """A process of its own, and its URL."""
    folder.mkdir(exist_ok=True)
    log, command = folder / "log", [sys.executable, "-m", *module_and_arguments, "--port", "0"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, stderr=file, env=os.environ | variables) as process,
    ):
        try:
            while not (listening := re.search(r"running on (http://\S+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield process, listening[1]
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("server"), "uvicorn", "server:app", "--no-access-log") as (
        _,
        url,
    ):
        yield url


@pytest.fixture
def dead_url():
    """A port that is ours, and where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def calling(*calls, **fields):
    """An entry of a model's script, from pairs of a tool's name and its arguments."""
    functions = [
        {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        for name, arguments in calls
    ]
    sent = [{"id": f"id-{next(_CALL_NUMBERS)}", "type": "function", "function": each} for each in functions]
    return {"content": None, "tool_calls": sent, "finish_reason": "tool_calls", **fields}


class ScriptedModel(ThreadingHTTPServer):
    """Answers from `script`, then escalates.

    An entry is a reply, a message's fields, a status, a status with its error, a raw body or a function.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ChatCompletions)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = []
        self.requests = []
        self.keys = []
        self.usage = {"total_tokens": 10}

    def handle_error(self, request, client_address):
        """A caller that timed out or was killed has hung up, as the test meant it to."""


class _ChatCompletions(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        model.keys.append(self.headers["Authorization"])
        entry = model.script.pop(0) if model.script else "finish escalate I cannot tell"
        entry = entry() if callable(entry) else entry
        if isinstance(entry, int):
            self._send(entry, b'{"error": {"message": "scripted failure"}}')
        elif isinstance(entry, bytes):
            self._send(200, entry)
        elif isinstance(entry, tuple):
            self._send(entry[0], json.dumps({"error": entry[1]}).encode())
        else:
            message = {"role": "assistant"} | (entry if isinstance(entry, dict) else {"content": entry})
            choice = {"index": 0, "finish_reason": message.pop("finish_reason", "stop"), "message": message}
            about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
            self._send(200, json.dumps(about | {"choices": [choice], "usage": model.usage}).encode())

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def model(scratch, monkeypatch):
    """A scripted model, which the environment variables point at."""
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("API_BASE_URL", server.url)
        monkeypatch.setenv("MODEL_NAME", "scripted")
        yield server
        server.shutdown()
