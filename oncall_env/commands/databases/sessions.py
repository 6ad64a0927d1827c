"""What psql and redis-cli need of a server, whether it runs on a host or in a pod."""

from typing import NamedTuple, Protocol

from oncall_env.commands.databases.redis.replies import Reply
from oncall_env.commands.databases.sql.catalog import Answer, Spend


class DatabaseLogin(NamedTuple):
    host: str  # none means the local socket
    port: str
    user: str
    secret: str
    database: str = ""


class PostgresSession(Protocol):
    what_works: str  # told to someone whose SQL is unsupported
    warnings: list[str]  # that the client has yet to print

    def refusal(self, system_user: str) -> str | None:
        """Why the login is turned away, in libpq's words."""

    def begin(self) -> None:
        """Open a transaction, unless one is open."""

    def end(self, *, commits: bool) -> None:
        """End it, if one is."""

    def execute(self, statement: str, spend: Spend) -> Answer | str:
        """Rows, or the tag of a command. Raises SqlError, Unsupported or Disconnected."""


class RedisSession(Protocol):
    def refusal(self, secret: str) -> str | None:
        """Why a client with this password is turned away."""

    def info(self) -> dict[str, dict[str, object]]:
        """INFO's fields, by section."""

    def execute(self, words: list[str]) -> Reply:
        """Any command but AUTH, PING and INFO. Raises RedisError, or UsageError for one that is refused."""
