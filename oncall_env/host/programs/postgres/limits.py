"""The limits that PostgreSQL sets to the application's connections and statements."""

from typing import NamedTuple, NoReturn

from oncall_env.common.units import KB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.postgres.server import Postgres, log


class Statement(NamedTuple):
    """With what it costs the server."""

    text: str
    milliseconds: int = 0
    sorts: int = 0  # bytes


class StatementFailed(Exception):
    """The message is the server's own."""

    def __init__(self, message: str, milliseconds: int = 0) -> None:
        super().__init__(message)
        self.milliseconds = milliseconds


class Session(NamedTuple):
    """One of the application's connections. Its methods raise StatementFailed."""

    host: Host
    process: Process
    server: Postgres
    is_logged: bool

    def connect(self, total: int, idle_seconds: int) -> None:
        """As the last of so many, after so long without a statement."""
        reserved = self._number("superuser_reserved_connections")
        if total > self._number("max_connections") - reserved:
            full = "remaining connection slots are reserved for non-replication superuser connections"
            self._fail("FATAL", full if reserved else "sorry, too many clients already")
        if idle_seconds and 0 < self._number("idle_session_timeout") < idle_seconds * 1000:
            self._fail("FATAL", "terminating connection due to idle-session timeout")

    def execute(self, statement: Statement) -> None:
        """A sort that does not fit in `work_mem` goes to a temporary file."""
        text, milliseconds, sorts = statement
        verb = text.partition(" ")[0].upper()
        if verb != "SELECT" and self.server.setting("default_transaction_read_only") == "on":
            self._fail("ERROR", f"cannot execute {verb} in a read-only transaction", text)
        if not milliseconds:
            return
        spilled = sorts if sorts > self._number("work_mem") * KB else 0
        if 0 <= (room := self._number("temp_file_limit")) * KB < spilled:
            self._fail("ERROR", f"temporary file size exceeds temp_file_limit ({room}kB)", text)
        if 0 < (limit := self._number("statement_timeout")) < milliseconds:
            self._fail("ERROR", "canceling statement due to statement timeout", text, limit)
        if spilled and 0 <= self._number("log_temp_files") * KB <= spilled:
            path = f"base/pgsql_tmp/pgsql_tmp{self.process.pid + 31}.0"
            self._log("LOG", f'temporary file: path "{path}", size {spilled}')
        if 0 <= self._number("log_min_duration_statement") <= milliseconds:
            self._log(
                "LOG", f"duration: {milliseconds}.{self.host.clock.now % 1000:03} ms  statement: {text}"
            )

    def _number(self, name: str) -> int:
        return int(self.server.setting(name))

    def _log(self, level: str, message: str) -> None:
        if self.is_logged:
            log(self.host, self.process, level, message)

    def _fail(self, level: str, message: str, text: str = "", milliseconds: int = 0) -> NoReturn:
        self._log(level, message + f"\nSTATEMENT:  {text}" * bool(text))
        raise StatementFailed(message, milliseconds)
