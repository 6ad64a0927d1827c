"""One of the site's own services, as a WSGI application. Its checks and reports run in gunicorn's master."""

import ctypes
import json
import mmap
import os
import queue
import resource
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NoReturn

from .config import Config
from .dependencies import Dependency, Failure
from .log import Log

_DESCRIPTORS_AT_PEAK = 64
_LEAKS_PER_REQUEST = 15
_SECONDS_BETWEEN_CHECKS = 5


def _take_pid_file(path: Path) -> None:
    """Like many servers, it trusts any process that has the pid."""
    earlier = path.read_text().strip() if path.exists() else ""
    if earlier.isdigit() and int(earlier) != os.getpid() and Path("/proc", earlier).exists():
        raise RuntimeError(f"Already running on PID {earlier} (or pid file '{path}' is stale)")
    path.unlink(missing_ok=True)
    path.write_text(f"{os.getpid()}\n")


class Service:
    def __init__(self, build: dict[str, Any], path: str) -> None:
        self._build, self._config, self._started = build, Config(path, build), time.time()
        self._log = Log(self._config["logging.file"], build["style"])
        self._log.say("info", f"starting {build['name']}", version=build["version"], config=path)
        self._dependencies = [Dependency(each, self._config, build["wording"]) for each in build["calls"]]
        self._requests = ctypes.c_long.from_buffer(mmap.mmap(-1, 8))  # of all the workers
        self._reported, self._failing_since = 0, 0.0
        self._leaked: list[socket.socket] = []

    def start(self) -> None:
        listen, level = self._config.listen, self._config["logging.level"]
        if listen:
            _take_pid_file(Path(self._build["pid_file"]))
        if (failure := self._failure()) and failure.unreachable:
            self._exit(f"{self._build['phrases']['cannot start']}: {failure}")
        if not listen:
            self._log.say("info", "waiting for jobs", log_level=level)
        self._log.blocks = True
        minutes = queue.SimpleQueue[int]()
        signal.signal(signal.SIGURG, lambda *_: minutes.put(60))  # it stands for a minute that has passed
        threading.Thread(target=self._watch, args=(minutes,), daemon=True).start()
        if level == "debug":
            threading.Thread(target=self._dump, daemon=True).start()

    def _exit(self, message: str) -> NoReturn:
        self._log.blocks = False
        self._log.say("fatal", message)
        os._exit(1)

    def _work(self, query: str = "") -> list[dict[str, int]] | None:
        """One round of it. Returns what the database answered, and raises Failure."""
        rows, table = None, self._build["resource"]
        if self._config.listen:
            self._claim_descriptors()
        for dependency in self._dependencies:
            rows = (
                dependency.call(query or (f'select id from "{table}" limit 1' if table else "select 1"))
                or rows
            )
        if folder := self._config.get("sessions.directory"):
            try:
                session = Path(folder, f"sess_{secrets.token_hex(6)}")
                session.touch(0o600)
                session.unlink()
            except OSError as error:
                raise Failure(f"session store: {type(error).__name__}: {error}") from None
        return rows

    def _failure(self) -> Failure | None:
        try:
            self._work()
        except Failure as failure:
            return failure
        return None

    def _claim_descriptors(self) -> None:
        """Its few real users stand for many, so it takes as many descriptors as those would."""
        try:
            # Each worker leaks for the requests of all. The backend closes these, and nothing here ever does.
            while len(self._leaked) < self._requests.value * self._build["socket_leak"] * _LEAKS_PER_REQUEST:
                backend = next(each for each in self._dependencies if each.section == "upstream")
                self._leaked.append(socket.create_connection((backend.host, backend.port)))
                self._leaked[-1].sendall(b"\0\r\n\r\n")
                self._leaked[-1].recv(1024)  # one at a time, or the backend would run out of descriptors too
            with ExitStack() as held:
                for _ in range(_DESCRIPTORS_AT_PEAK - 4):
                    held.enter_context(socket.socket())
        except OSError as error:
            raise Failure(str(error)) from None

    def __call__(self, request: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
        began = time.monotonic()
        request["wsgi.input"].read()
        self._requests.value += 1
        status, body = self._respond(request)
        if self._config["logging.level"] in ("debug", "info"):
            line, taken = f"{request['REQUEST_METHOD']} {request['RAW_URI']}", time.monotonic() - began
            level = "info" if status < 500 else "error"
            self._log.record(level, line, req=secrets.token_hex(4), status=status, ms=int(1000 * taken))
        start_response(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", "application/json")])
        return [json.dumps(body, separators=(",", ":")).encode() + b"\n"]

    def _respond(self, request: dict[str, Any]) -> tuple[int, dict[str, object]]:
        config, name, table, path = (
            self._config,
            self._build["name"],
            self._build["resource"],
            request["PATH_INFO"],
        )
        is_api, is_health = table and path.startswith(f"/api/{table}"), path in self._build["health_paths"]
        if (
            config.get("auth.required")
            and request.get("HTTP_AUTHORIZATION") != f"Bearer {config['auth.token']}"
        ):
            return 401, {"error": "invalid bearer token"}
        if path != "/" and not is_health and not is_api:
            return 404, {"error": "not found", "path": path}
        is_write = is_api and request["REQUEST_METHOD"] == "POST"
        try:
            rows = self._work(
                f"""insert into "{table}" (body) values ('{{}}') returning id""" if is_write else ""
            )
        except Failure as failure:
            self._log.say("error", f"{self._build['phrases']['request failed']}: {failure}")
            if is_health:
                return 503, {"status": "unavailable", "service": name}
            return 500, {"error": "internal server error"}
        uptime = int(time.time() - self._started)
        detail = {table: rows} if is_api else {"version": self._build["version"], "uptime_s": uptime}
        return 200, {"status": "ok", "service": name, **detail}

    def _watch(self, minutes: "queue.SimpleQueue[int]") -> None:
        reported = time.time()
        while True:
            skipped = 0
            with suppress(queue.Empty):
                skipped = minutes.get(timeout=_SECONDS_BETWEEN_CHECKS)
            failure = self._check(skipped)
            if skipped or time.time() - reported >= 60:
                reported = time.time()
                self._report(failure)

    def _check(self, skipped: int) -> Failure | None:
        failure = self._failure()
        # A minute that passed while the log was blocked says nothing of a failure that began since.
        skipped *= time.time() - self._log.blocked_at > _SECONDS_BETWEEN_CHECKS
        is_cut_off = failure and failure.unreachable and self._config.listen
        self._failing_since = (self._failing_since or time.time()) - skipped if is_cut_off else 0
        if is_cut_off and (seconds := int(time.time() - self._failing_since)) >= self._build["patience"]:
            self._exit(f"{self._build['phrases']['giving up']} after {seconds}s: {failure}")
        return failure

    def _report(self, failure: Failure | None) -> None:
        requests, self._reported = self._requests.value - self._reported, self._requests.value
        if failure:
            self._log.say("warn", str(failure))
        else:
            memory, uptime = (
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
                time.time() - self._started,
            )
            self._log.say("info", "stats", requests=requests, rss_mb=memory, uptime_s=int(uptime))

    def _dump(self) -> None:
        while True:
            time.sleep(0.25)
            copies, message = self._build["debug_rate"] // 1200 + 1, "dumping request and response bodies"
            self._log.record("debug", message, copies, bytes=977_000, payload="7b2269" * 32)
