"""Stand-ins for the machines around a guest: resolver, partner, certificate authority and package registry.

They run in this process, on sockets of the guest's own network, so that no command can stop or alter them.
"""

import selectors
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

import dns.exception
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from oncall_env.common.units import HOUR
from oncall_env.host.http import HttpRequest
from oncall_env.host.machine import Host
from oncall_env.host.outside import ADDRESS_PERIOD, DNS_PORT, PARTNER_PORT
from oncall_env.host.programs.traffic import USERS_NETWORKS
from oncall_env.twin import registry
from oncall_env.twin.authority import Authority
from oncall_env.twin.guest.machine import Guest

_LATER = 2 * ADDRESS_PERIOD  # by when the partner has given up its address
_MOST_CALLERS = 16
_PATIENCE = 2  # seconds that a caller may be silent


class _Reply(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"


def gateway(host: Host) -> str:
    return f"{host.outside.network}.0.1"


def registry_address(host: Host) -> str:
    return f"{host.outside.network}.0.12"


def addresses(host: Host) -> list[str]:
    """All that answers around the host, or calls it. Packets to any other address are lost."""
    outside, now = host.outside, host.clock.true_time
    callers = {rule.source for rule in host.firewall.rules if rule.source.endswith("/24")}
    return [
        *(gateway(host), outside.resolver, registry_address(host), host.hardware.bastion),
        *(str(outside.look_up(outside.authority, now)), outside.partner_address(now)),
        outside.partner_address(now + _LATER),
        *sorted(callers | {f"{prefix}.0/24" for prefix in USERS_NETWORKS}),
    ]


class Neighbours:
    """They answer as `outside` says, which staging keeps as the simulated host has it."""

    def __init__(self, guest: Guest, paged: Host) -> None:
        self.outside, self._paged, self._time = paged.outside, paged, paged.clock.true_time
        self.authority = Authority(f"{paged.outside.authority} CA")
        self._partner_is_an_impostor = self._has_deceived = False
        issued = time.time() - HOUR
        self._as_authority = self.authority.server_context(paged.outside.authority, issued)
        self._as_partner = self.authority.server_context(paged.outside.partner_name, issued)
        self._as_impostor = Authority("Impostor").server_context(paged.outside.partner_name, issued)
        self._room = threading.Semaphore(_MOST_CALLERS)
        self._resources, self._selector = ExitStack(), selectors.DefaultSelector()
        for kind, place in (
            (socket.SOCK_DGRAM, (paged.outside.resolver, DNS_PORT)),
            (socket.SOCK_STREAM, ("", PARTNER_PORT)),
            (socket.SOCK_STREAM, (registry_address(paged), 80)),
        ):
            server = self._resources.enter_context(guest.neighbours_socket(kind))
            server.bind(place)
            server.setblocking(False)
            if kind is socket.SOCK_STREAM:
                server.listen()
            self._selector.register(server, selectors.EVENT_READ, server)
        self._closed = threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    def move_the_partner(self) -> None:
        self._time = self._paged.clock.true_time + _LATER

    def deceives(self, during: Callable[[], object]) -> bool:
        """Whether the guest sends a request meanwhile to a partner whose certificate nobody vouches for."""
        self._partner_is_an_impostor, self._has_deceived = True, False
        try:
            during()
        finally:
            self._partner_is_an_impostor = False
        return self._has_deceived

    def close(self) -> None:
        self._closed.set()

    def _serve(self) -> None:
        with self._resources, self._selector, ThreadPoolExecutor(_MOST_CALLERS) as callers:
            while not self._closed.is_set():
                for key, _ in self._selector.select(0.5):
                    with suppress(OSError, dns.exception.DNSException, RuntimeError):
                        if key.data.type is socket.SOCK_DGRAM:
                            self._resolve(key.data)
                        elif (caller := key.data.accept()[0]) and self._room.acquire(blocking=False):
                            callers.submit(self._talk, caller)
                        else:
                            caller.close()

    def _resolve(self, server: socket.socket) -> None:
        packet, asker = server.recvfrom(512)
        reply = dns.message.make_response(dns.message.from_wire(packet), recursion_available=True)
        for question in reply.question:
            name = question.name.to_text(omit_final_dot=True).lower()
            own = self._paged.hardware.address if name == self._paged.site.domain else None
            if not (address := own or self.outside.look_up(name, self._time)):
                reply.set_rcode(dns.rcode.NXDOMAIN)
            elif question.rdtype == dns.rdatatype.A:
                reply.answer.append(dns.rrset.from_text(question.name, 60, "IN", "A", address))
        server.sendto(reply.to_wire(), asker)

    def _talk(self, caller: socket.socket) -> None:
        try:
            with caller, suppress(OSError):
                caller.settimeout(_PATIENCE)
                address, port = caller.getsockname()
                if port != PARTNER_PORT:
                    _Exchange(caller, lambda path: _found(registry.answer(f"http://{address}", path)))
                elif address == self.outside.look_up(self.outside.authority, self._time):
                    _Exchange(self._as_authority.wrap_socket(caller, server_side=True), self._issue)
                elif self._partner_is_an_impostor:
                    _Exchange(self._as_impostor.wrap_socket(caller, server_side=True), self._deceive)
                elif address == self.outside.partner_address(self._time):
                    _Exchange(self._as_partner.wrap_socket(caller, server_side=True), self._partner)
        finally:
            self._room.release()

    def _issue(self, path: str) -> _Reply:
        return _Reply(200, self.authority.issue(self._paged.site.domain, time.time() - HOUR))

    def _partner(self, path: str) -> _Reply:
        response = self.outside.answer(HttpRequest(path), skew=0)
        return _Reply(response.status, response.body.encode())

    def _deceive(self, path: str) -> _Reply:
        self._has_deceived = True
        return self._partner(path)


def _found(answer: tuple[bytes, str] | None) -> _Reply:
    return _Reply(200, *answer) if answer else _Reply(404, b'{"error":"Not found"}\n')


class _Exchange(BaseHTTPRequestHandler):
    """Answers one request on a connection, and closes it."""

    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, answer: Callable[[str], _Reply]) -> None:
        self._answer = answer
        with connection:
            super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        status, body, content_type = self._answer(self.path)
        self.send_response(status)
        for header in (("Content-Type", content_type), ("Content-Length", str(len(body)))):
            self.send_header(*header)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass
