"""What psql and redis-cli need of a server, whether it runs on a host or in a pod."""

from typing import NamedTuple, Protocol

from oncall_env.commands.databases.select import Answer


class DatabaseLogin(NamedTuple):
    host: str  # none means the local socket
    port: str
    user: str
    secret: str
    database: str = ""


class PostgresSession(Protocol):
    what_works: str  # told to someone whose SQL is unsupported

    def refusal(self, system_user: str) -> str | None:
        """Why the login is turned away, in libpq's words."""

    def execute(self, statement: str) -> Answer | str:
        """Rows, or the tag of a command. Raises SqlError or Unsupported."""


class RedisSession(Protocol):
    def refusal(self, secret: str) -> str | None:
        """Why a client with this password is turned away."""

    def keys(self) -> int:
        """DBSIZE."""

    def info(self) -> dict[str, dict[str, object]]:
        """INFO's fields, by section."""

    def settings(self) -> dict[str, str]:
        """Those that CONFIG GET can show."""
