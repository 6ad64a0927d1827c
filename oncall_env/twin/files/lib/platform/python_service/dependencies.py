"""A service's calls to what it depends on."""

import http.client
import os
import socket
import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from .config import Config

_TIMEOUT = 2
_SSL_REQUEST = bytes([0, 0, 0, 8, 4, 210, 22, 47])
_CLIENTS = {"database": "postgres", "cache": "redis"}
_JSON_AS_TEXT = str.maketrans({"{": "(", "}": ")", '"': None})

os.environ.setdefault("RES_OPTIONS", "timeout:1 attempts:1")


class Failure(Exception):
    """A service gives up on a dependency that is unreachable."""

    def __init__(self, message: str, *, unreachable: bool = False) -> None:
        super().__init__(message)
        self.unreachable = unreachable


@cache
def _trust(checks: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = checks, ssl.CERT_REQUIRED if checks else ssl.CERT_NONE
    return context


class Dependency:
    def __init__(self, section: str, config: Config, wording: dict[str, dict[str, str]]) -> None:
        self.section, self._client, self._wording = section, _CLIENTS.get(section, "http"), wording
        self._own = {
            key.split(".")[1]: value for key, value in config.items() if key.startswith(f"{section}.")
        }
        self._url = urlsplit(self._own.get("url", ""))
        self.host = self._own.get("host") or self._url.hostname or ""
        self.port = self._own.get("port") or self._url.port or (443 if self._url.scheme == "https" else 80)
        self._sessions: dict[int, Any] = {}  # by pid: a worker must neither use nor close its master's

    def call(self, query: str) -> list[dict[str, int]] | None:
        """Returns what the database answered. Raises Failure."""
        try:
            return self._call(query)
        except Failure as failure:
            label = _CLIENTS.get(self.section) or self._own["name"]
            is_needed = self.section != "partner"
            raise Failure(f"{label}: {failure}", unreachable=failure.unreachable and is_needed) from None

    def _call(self, query: str) -> list[dict[str, int]] | None:
        try:
            address = socket.gethostbyname(self.host)
            with socket.create_connection((address, self.port), _TIMEOUT) as connection:
                if self.section == "database":
                    return self._query(connection, address, query)
                (self._cache if self.section == "cache" else self._web)(connection)
                return None
        except socket.gaierror as error:
            kind = "NO_RESOLVER" if error.errno == socket.EAI_AGAIN else "UNKNOWN_NAME"
        except TimeoutError:
            kind = "TIMED_OUT"
        except ConnectionRefusedError:
            kind = "REFUSED"
        except (ConnectionError, http.client.HTTPException):
            kind = "RESET"
        except OSError as error:
            raise Failure(str(error)) from None
        template = self._wording[kind].get(self._client) or self._wording[kind]["http"]
        message = template.format(host=self.host, port=self.port, tls="S" * (self.port == 443))
        raise Failure(message, unreachable=kind != "TIMED_OUT")

    def _query(self, caller: socket.socket, address: str, query: str) -> list[dict[str, int]]:
        """It keeps one session, as logging in is slow. A pool grows, so a new caller must be taken too."""
        import psycopg2  # a backend starts faster without it

        caller.sendall(_SSL_REQUEST)
        caller.recv(1)
        own, pid = self._own, os.getpid()
        for is_new in (pid not in self._sessions, True):
            try:
                if is_new:
                    login = {"user": own["user"], "password": own["password"], "dbname": own["name"]}
                    self._sessions[pid] = psycopg2.connect(host=address, port=self.port, **login)
                    self._sessions[pid].autocommit = True
                with self._sessions[pid].cursor() as cursor:
                    cursor.execute(query)
                    return [{"id": row[0]} for row in cursor]
            except psycopg2.Error as error:
                if is_new or not self._sessions[pid].closed:
                    raise Failure(str(error).partition("\n")[0].rpartition("FATAL:  ")[2]) from None
        raise AssertionError

    def _cache(self, connection: socket.socket) -> None:
        password = self._own["password"].encode()
        login = b"*2\r\n$4\r\nAUTH\r\n$%d\r\n%s\r\n" % (len(password), password)
        connection.sendall(b"%sSELECT %d\r\nSET last_request ok EX 300\r\n" % (login, self._own["db"]))
        with connection.makefile("r", errors="replace") as stream:
            admitted, selected, stored = (stream.readline().strip() for _ in range(3))
        if not admitted:
            raise ConnectionResetError
        if (selected, stored) != ("+OK", "+OK"):
            replies = [admitted] * bool(password) + [selected, stored]
            raise Failure(next(each for each in replies if each != "+OK")[1:])

    def _web(self, connection: socket.socket) -> None:
        if self._url.scheme == "https":
            trust = _trust(self._own.get("verify_tls", True))
            connection = trust.wrap_socket(connection, server_hostname=self.host)
        client, token = http.client.HTTPConnection(self.host), self._own.get("token")
        with connection:
            client.sock = connection
            client.request("GET", "/health", headers={"Authorization": f"Bearer {token}"} if token else {})
            with client.getresponse() as response:
                status, body = response.status, response.read(4096).decode(errors="replace")
        if status == 200 and '"service"' not in body:
            raise Failure("unexpected response")
        if status != 200:
            why = {401: " Unauthorized (invalid bearer token)", 502: " Bad Gateway"}.get(status, "")
            detail = f" {body.strip()[:120].translate(_JSON_AS_TEXT)}" if self.section == "partner" else why
            raise Failure(f"HTTP {status}{detail}", unreachable=status == 502)
