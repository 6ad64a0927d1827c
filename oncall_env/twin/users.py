"""A guest's users: real requests, from other addresses and through its firewall."""

import http.client
import itertools
import re
import socket
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from oncall_env.common.units import KB
from oncall_env.host.machine import Host
from oncall_env.host.outside import STRANGER
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import PUBLIC_PORT, Role
from oncall_env.twin.authority import Authority
from oncall_env.twin.guest.machine import Guest, GuestLost

_PATIENCE = 3  # seconds; the application itself waits two for a dependency
_LONGEST_RISE = 12  # seconds: two checks, five apart
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) Firefox/133.0"


class Visit(NamedTuple):
    is_served: bool
    certificate: bytes | None = None
    is_held_back: bool = False  # by a proxy whose own checks have found no server


class Users:
    """One of them asks for a page each second, from `start` until `close`."""

    def __init__(self, guest: Guest, paged: Host, authority: Authority) -> None:
        self._guest, self._site, self._address = guest, paged.site, paged.hardware.address
        self._context = ssl.create_default_context(cadata=authority.certificate.decode())
        self._closed = threading.Event()
        self.outage_seconds = 0.0
        self.written: list[int] = []  # the ids of the rows that they were told had been stored

    def start(self) -> None:
        threading.Thread(target=self._keep_visiting, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _keep_visiting(self) -> None:
        usual, upload = [*[("", "GET", 0)] * 6, ("", "POST", 0)], Limit.BODY_SIZE
        requests = [*usual * 2, (upload.path(self._site), "POST", upload.needed(self._site))]
        for path, method, size in itertools.cycle(requests):
            if self._closed.wait(1):
                return
            began = time.monotonic() - 1
            if not self.visit(path, method, size=size).is_served and not size:
                self.outage_seconds += time.monotonic() - began

    def visit(
        self,
        path: str = "",
        method: str = "GET",
        source: str = STRANGER,
        patience: float = _PATIENCE,
        size: int = 0,
    ) -> Visit:
        """By HTTPS, to the application's listing unless a path is given. `size` is that of its body."""
        site = self._site
        with suppress(OSError, GuestLost, http.client.HTTPException), self._from(source) as plain:
            plain.settimeout(patience)
            plain.connect((self._address, PUBLIC_PORT))
            with self._context.wrap_socket(plain, server_hostname=site.domain) as secure:
                certificate = secure.getpeercert(binary_form=True)
                connection = http.client.HTTPConnection(site.domain)
                connection.sock = secure
                connection.request(
                    method,
                    path or f"/api/{site.resource}",
                    bytes(size) or None,
                    headers={"User-Agent": _USER_AGENT},
                )
                with connection.getresponse() as response:
                    body = response.read1(4 * KB).decode(errors="replace")
                is_served = response.status == 200 and f'"service":"{site[Role.APP].name}"' in body
                if is_served and method == "POST":
                    self.written += map(int, re.findall(r'"id":(\d{1,15})', body)[:1])
                return Visit(is_served, certificate, response.status == 503 and "<html>" in body)
        return Visit(False)

    def once_the_proxy_knows(self, path: str = "", method: str = "GET", size: int = 0) -> Visit:
        """A visit, after the proxy has had time to notice a server that is back."""
        deadline = time.monotonic() + _LONGEST_RISE
        while (visit := self.visit(path, method, size=size)).is_held_back and time.monotonic() < deadline:
            time.sleep(0.3)
        return visit

    def reached(self, doors: Iterable[tuple[str, int]]) -> set[tuple[str, int]]:
        """Those of the sources and ports from and at which the guest accepts a connection."""
        with ExitStack() as sockets:
            callers = {door: sockets.enter_context(self._from(door[0])) for door in doors}
            for (_, port), caller in callers.items():
                caller.setblocking(False)
                caller.connect_ex((self._address, port))
            time.sleep(0.05)  # the kernel answers at once, with no program's help
            return {door for door, caller in callers.items() if _is_connected(caller)}

    def _from(self, source: str) -> socket.socket:
        caller = self._guest.neighbours_socket()
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        caller.bind((source, 0))
        return caller


def _is_connected(caller: socket.socket) -> bool:
    try:
        return bool(caller.getpeername())
    except OSError:
        return False
