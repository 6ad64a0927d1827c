"""What a client can ask of the network."""

from abc import ABC, abstractmethod
from http import HTTPStatus

from oncall_env.commands.databases.sessions import DatabaseLogin, PostgresSession, RedisSession
from oncall_env.commands.network.messages import DnsReply, Question, Url
from oncall_env.host.certificates import Certificate
from oncall_env.host.http import HttpRequest, HttpResponse


class Network(ABC):
    """No method lets time pass: the client waits, since only it knows its timeout.

    One that connects raises ConnectionRefusedError, `Unreachable` where packets are dropped, or a plain
    TimeoutError where the server hangs.
    """

    lateness_ms = 1  # by which a client overshoots its timeout

    @abstractmethod
    def resolve(self, name: str) -> str:
        """The address, as the C library finds it. Raises UnknownName."""

    def lookup_seconds(self, name: str) -> int:
        """How long that waits for name servers that do not answer."""
        return 0

    @abstractmethod
    def query(self, server: str, question: Question) -> DnsReply:
        """Ask the name server at this address."""

    @abstractmethod
    def connect(self, address: str, port: int) -> None:
        """Open a TCP connection, and close it."""

    @abstractmethod
    def handshake(self, address: str, port: int) -> Certificate | None:
        """The server's certificate, or None where the port speaks no TLS."""

    @abstractmethod
    def verify(self, certificate: Certificate, name: str) -> None:
        """Raises TlsError unless a client here trusts it for this name."""

    @abstractmethod
    def fetch(self, url: Url, address: str, request: HttpRequest, body: str) -> tuple[HttpResponse, float]:
        """The response and its seconds. Raises TlsError, and ConnectionResetError for an empty reply."""

    @abstractmethod
    def postgres(self, login: DatabaseLogin) -> PostgresSession | None:
        """None where another program has the port. Raises UnknownName."""

    @abstractmethod
    def redis(self, login: DatabaseLogin) -> RedisSession | None:
        """None where another program has the port. Raises UnknownName."""

    def full_name(self, name: str) -> str:
        """As the search list of /etc/resolv.conf completes it."""
        return name

    def should_resolve(self, name: str) -> bool:
        """Whether a failure to find this name is evidence. Any other error only repeats what was typed."""
        return False

    def is_evidence(self, response: HttpResponse) -> bool:
        """Whether its body is, which one that repeats the request is not."""
        return response.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.NOT_IMPLEMENTED)
