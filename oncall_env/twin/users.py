"""A guest's users: real requests, from other addresses and through its firewall."""

import errno
import http.client
import itertools
import select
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
from oncall_env.host.site import PUBLIC_PORT, Role
from oncall_env.twin.authority import Authority
from oncall_env.twin.guest.machine import Guest, GuestLost

_PATIENCE = 3  # seconds; the application itself waits two for a dependency
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) Firefox/133.0"


class Visit(NamedTuple):
    is_served: bool
    body: str = ""
    certificate: bytes | None = None


class Users:
    """One of them asks for a page each second, from `start` until `close`."""

    def __init__(self, guest: Guest, paged: Host, authority: Authority) -> None:
        self._guest, self._site, self._address = guest, paged.site, paged.hardware.address
        self._context = ssl.create_default_context(cadata=authority.certificate.decode())
        self._closed = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep_visiting, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _keep_visiting(self) -> None:
        for method in itertools.cycle(["GET"] * 6 + ["POST"]):
            if self._closed.wait(1):
                return
            self.visit(method=method)

    def visit(
        self, path: str = "", method: str = "GET", source: str = STRANGER, patience: float = _PATIENCE
    ) -> Visit:
        """By HTTPS, to the application's listing unless a path is given."""
        site = self._site
        with suppress(OSError, GuestLost, http.client.HTTPException), self._from(source) as plain:
            plain.settimeout(patience)
            plain.connect((self._address, PUBLIC_PORT))
            with self._context.wrap_socket(plain, server_hostname=site.domain) as secure:
                certificate = secure.getpeercert(binary_form=True)
                connection = http.client.HTTPConnection(site.domain)
                connection.sock = secure
                connection.request(
                    method, path or f"/api/{site.resource}", headers={"User-Agent": _USER_AGENT}
                )
                with connection.getresponse() as response:
                    body = response.read1(4 * KB).decode(errors="replace")
                is_served = response.status == 200 and f'"service":"{site[Role.APP].name}"' in body
                return Visit(is_served, body, certificate)
        return Visit(False)

    def knock(self, doors: Iterable[tuple[str, int]]) -> dict[tuple[str, int], bool]:
        """For each source and port that the firewall lets in, whether something listens there."""
        answers, waiting, poll = {}, {}, select.poll()
        with ExitStack() as sockets:
            for source, port in doors:
                caller = sockets.enter_context(self._from(source))
                caller.setblocking(False)
                if caller.connect_ex((self._address, port)) == errno.EINPROGRESS:
                    waiting[caller.fileno()] = caller, (source, port)
                    poll.register(caller, select.POLLOUT)
            deadline = time.monotonic() + 0.1  # the kernel answers at once, with no program's help
            while waiting and (events := poll.poll(max(0, 1000 * (deadline - time.monotonic())))):
                for fd, _ in events:
                    poll.unregister(fd)
                    caller, door = waiting.pop(fd)
                    if (error := caller.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)) != errno.EHOSTUNREACH:
                        answers[door] = not error
        return answers

    def _from(self, source: str) -> socket.socket:
        caller = self._guest.neighbours_socket()
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        caller.bind((source, 0))
        return caller
