"""Errors as Python, gunicorn, psycopg2, redis-py and requests word them, and the shapes of log lines."""

import json

from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.logs import Fields, LogStyle, pairs, timestamp
from oncall_env.host.runtimes.runtime import Wording

_POOL = "HTTP{tls}ConnectionPool(host='{host}', port={port}): Max retries exceeded with url: /health"
_NOT_CONNECTED = _POOL + " (Caused by NewConnectionError('Failed to establish a new connection: %s'))"
_FAILED = 'connection to server at "{host}", port {port} failed: '
_LEVELS = {"warn": "warning", "fatal": "critical"}


def _name_error(number: int, reason: str) -> Wording:
    return {
        "postgres": 'could not translate host name "{host}" to address: ' + reason,
        "redis": f"Error {number} connecting to {{host}}:{{port}}. {reason}.",
        "http": _NOT_CONNECTED % f"[Errno {number}] {reason}",
    }


WORDING: dict[Error, Wording] = {
    Error.MISSING_FILE: "FileNotFoundError: [Errno 2] No such file or directory: '{path}'",
    Error.PERMISSION_DENIED: "PermissionError: [Errno 13] Permission denied: '{path}'",
    Error.DISK_FULL: "OSError: [Errno 28] No space left on device: '{path}'",
    Error.OTHER_FILE_ERROR: "OSError: [Errno {errno}] {Reason}: '{path}'",
    Error.LOG_BLOCKED: "[Errno 28] No space left on device: '{path}'",
    Error.ADDRESS_IN_USE: "Connection in use: ('{host}', {port})",
    Error.CANNOT_LISTEN: "Invalid address: ('{host}', {port})",
    Error.REFUSED: {
        "postgres": _FAILED + "Connection refused",
        "redis": "Error 111 connecting to {host}:{port}. Connection refused.",
        "http": _NOT_CONNECTED % "[Errno 111] Connection refused",
    },
    Error.RESET: {
        "postgres": _FAILED + "server closed the connection unexpectedly",
        "redis": "Connection closed by server.",
        "http": "('Connection aborted.', ConnectionResetError(104, 'Connection reset by peer'))",
    },
    Error.TIMED_OUT: {
        "postgres": _FAILED + "timeout expired",
        "redis": "Timeout connecting to server ({host}:{port})",
        "http": _POOL + " (Caused by ConnectTimeoutError('Connection to {host} timed out.'))",
    },
    Error.UNKNOWN_NAME: _name_error(-2, "Name or service not known"),
    Error.NO_RESOLVER: _name_error(-3, "Temporary failure in name resolution"),
    Error.READ_TIMEOUT: {
        "http": "HTTPConnectionPool(host='{host}', port={port}): Read timed out.",
        "postgres": "QueryCanceled: canceling statement due to user request",
    },
    Error.POOL_TIMEOUT: "PoolError: connection pool exhausted",
    Error.BODY_TOO_LARGE: "413 Request Entity Too Large: The data value transmitted exceeds the capacity "
    "limit. (Content-Length: {size})",
    Error.OVERLOADED: "503 Service Unavailable: The server is temporarily unable to service your request",
    Error.OUT_OF_DESCRIPTORS: "[Errno 24] Too many open files",
    Error.MISSING_CODE: "can't open file '{path}': [Errno 2] No such file or directory",
    Error.MISSING_PACKAGE: "ModuleNotFoundError: No module named '{package}'",
    Error.CONFIG_SYNTAX: "ValueError: {path} is not valid {format}: {detail}",
    Error.ALREADY_RUNNING: "Error: Already running on PID {pid} (or pid file '{path}' is stale)",
}


def _logging(now: int, level: str, message: str, fields: Fields) -> str:
    name = _LEVELS.get(level, level).upper()
    return f"{timestamp(now, '%Y-%m-%d %H:%M:%S,')} {name} app: {message}{pairs(fields)}"


def _structlog(now: int, level: str, message: str, fields: Fields) -> str:
    line = {"timestamp": f"{timestamp(now)}Z", "level": _LEVELS.get(level, level), "event": message, **fields}
    return json.dumps(line, separators=(",", ":"))


LOG_STYLES = (LogStyle("LOGGING", _logging), LogStyle("STRUCTLOG", _structlog))
