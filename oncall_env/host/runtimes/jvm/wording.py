"""Errors as Java, Spring Boot, HikariCP, JDBC, Lettuce and HttpClient word them, and Logback's lines."""

import json

from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.logs import Fields, LogStyle, pairs, timestamp
from oncall_env.host.runtimes.runtime import Wording

_NO_FILE = "java.io.FileNotFoundException: {path} "
_POOL = "HikariPool-1 - Connection is not available, request timed out after {milliseconds}ms."

WORDING: dict[Error, Wording] = {
    Error.MISSING_FILE: _NO_FILE + "(No such file or directory)",
    Error.PERMISSION_DENIED: _NO_FILE + "(Permission denied)",
    Error.DISK_FULL: _NO_FILE + "(No space left on device)",
    Error.OTHER_FILE_ERROR: _NO_FILE + "({Reason})",
    Error.LOG_BLOCKED: "IO failure while writing to file [{path}] "
    "java.io.IOException: No space left on device",
    Error.ADDRESS_IN_USE: "org.springframework.boot.web.server.PortInUseException: "
    "Port {port} is already in use",
    Error.CANNOT_LISTEN: "java.net.BindException: {Reason} (port {port})",
    Error.REFUSED: {
        "postgres": "PSQLException: Connection to {host}:{port} refused. Check that the hostname and port "
        "are correct and that the postmaster is accepting TCP/IP connections.",
        "redis": "AnnotatedConnectException: Connection refused: /{host}:{port}",
        "http": "HttpHostConnectException: Connect to {host}:{port} failed: Connection refused",
    },
    Error.RESET: "java.net.SocketException: Connection reset",
    Error.TIMED_OUT: {
        "postgres": "PSQLException: The connection attempt failed: {host}:{port}: Connect timed out",
        "redis": "ConnectTimeoutException: connection timed out: /{host}:{port}",
        "http": "ConnectTimeoutException: Connect to {host}:{port} failed: Connect timed out",
    },
    Error.UNKNOWN_NAME: "java.net.UnknownHostException: {host}: Name or service not known",
    Error.NO_RESOLVER: "java.net.UnknownHostException: {host}: Temporary failure in name resolution",
    Error.READ_TIMEOUT: {
        "http": "java.net.SocketTimeoutException: Read timed out",
        "postgres": "PSQLException: An I/O error occurred while sending to the backend: Read timed out",
    },
    Error.POOL_TIMEOUT: "SQLTransientConnectionException: " + _POOL,
    Error.BODY_TOO_LARGE: "SizeLimitExceededException: the request was rejected because its size ({size}) "
    "exceeds the configured maximum",
    Error.OVERLOADED: "RejectedExecutionException: Task rejected from ThreadPoolExecutor",
    Error.OUT_OF_DESCRIPTORS: "java.net.SocketException: Too many open files",
    Error.OUT_OF_HEAP: "Aborting due to java.lang.OutOfMemoryError: Java heap space",
    Error.THRASHING: "safepoint took {milliseconds} ms: major page faults",
    Error.MISSING_CODE: "Error: Unable to access jarfile {path}",
    Error.MISSING_PACKAGE: "java.lang.NoClassDefFoundError: {package}",
    Error.CONFIG_SYNTAX: "java.lang.IllegalStateException: {path} is not valid {format}: {detail}",
    Error.BAD_SETTING: "com.example.ConfigError: {path}: {detail}",
    Error.ALREADY_RUNNING: "java.lang.IllegalStateException: PID file {path} is held by process {pid}",
}
FRAMES = {
    "config": (
        "java.base/java.io.FileInputStream.open0(Native Method)",
        "java.base/java.io.FileInputStream.open(FileInputStream.java:216)",
        "com.example.Settings.load(Settings.java:48)",
    ),
    "listen": (
        "org.springframework.boot.web.embedded.tomcat.TomcatWebServer.start(TomcatWebServer.java:238)",
    ),
}
MAIN_FRAME = "com.example.Application.main(Application.java:31)"


def _origin(level: str, fields: Fields) -> tuple[str, str]:
    """The level, of which Logback's highest is ERROR, and the thread."""
    thread = f"http-nio-exec-{len(str(fields['ms'])) + 1}" if "ms" in fields else "main"
    return level.upper().replace("FATAL", "ERROR"), thread


def _logback(now: int, level: str, message: str, fields: Fields) -> str:
    name, thread = _origin(level, fields)
    time = timestamp(now, "%Y-%m-%d %H:%M:%S.")
    return f"{time} {name:5} [{thread}] c.e.Application - {message}{pairs(fields)}"


def _logstash(now: int, level: str, message: str, fields: Fields) -> str:
    name, thread = _origin(level, fields)
    line = {"@timestamp": f"{timestamp(now)}Z", "level": name, "thread_name": thread, "message": message}
    return json.dumps(line | fields, separators=(",", ":"))


LOG_STYLES = (LogStyle("LOGBACK", _logback), LogStyle("LOGSTASH", _logstash))
