"""URLs, and the questions and replies of the DNS."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from oncall_env.commands.options import UsageError
from oncall_env.host.outside import DNS_PORT

_PORTS = {"http": 80, "https": 443}


class Url(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str

    @property
    def authority(self) -> str:
        return self.host if self.port == _PORTS.get(self.scheme) else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


def parse_url(text: str) -> Url:
    """Raises ValueError for what is no URL."""
    parts = urlsplit(text if "://" in text else f"http://{text}")
    if not parts.hostname or re.search(r"[\x00-\x20]", text):
        raise ValueError(text)
    if parts.scheme not in _PORTS:
        raise UsageError(f"unsupported protocol '{parts.scheme}'")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Url(parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme], path)


class Question(NamedTuple):
    name: str
    kind: str = "A"
    server: str = ""  # those of /etc/resolv.conf, unless one is named
    port: int = DNS_PORT
    protocol: str = "udp"
    tries: int = 3
    timeout: int = 5
    is_absolute: bool = False  # it was typed with a final dot, so no search list completes it


class DnsReply(NamedTuple):
    server: str
    status: str  # NOERROR, NXDOMAIN or SERVFAIL
    address: str | None = None
    is_authoritative: bool = False
    denies_a_service: bool = False  # which is evidence; any other name is denied on the best of days

    @property
    def exists(self) -> bool:
        """The name does, though it may have no record of the kind."""
        return self.status == "NOERROR"
