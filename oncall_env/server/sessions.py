"""The episodes that plain HTTP keeps between calls."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from oncall_env.common.protocol import Setup
from oncall_env.env.environment import OncallEnvironment
from oncall_env.env.workers.supervised import AnyEpisode, start_supervised
from oncall_env.server.metrics import MeteredEnvironment


class ServerFull(Exception):
    """Every session is taken by an episode that is still being played."""


@dataclass
class _Session:
    last_used: float
    environment: OncallEnvironment
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    requests: int = 0  # running or waiting for their turn


class Sessions:
    """Environments by session id. Only the event loop touches this table, so it needs no lock."""

    def __init__(
        self,
        capacity: int,
        idle_seconds: float,
        clock: Callable[[], float] = time.monotonic,
        on_close: Callable[[str], None] = lambda session_id: None,
        start: Callable[[Setup], AnyEpisode] = start_supervised,
    ) -> None:
        self._start = start
        self._on_close = on_close
        self._capacity = capacity
        self._idle_seconds = idle_seconds
        self._clock = clock
        self._sessions: OrderedDict[str, _Session] = OrderedDict()  # least recently used first

    @asynccontextmanager
    async def use(self, session_id: str, *, create: bool = False) -> AsyncIterator[OncallEnvironment]:
        """Wait for the session's turn and lend its environment. An unknown session has no episode."""
        self._expire()
        if session_id not in self._sessions:
            if not create:
                yield OncallEnvironment()
                return
            self._make_room()
            self._sessions[session_id] = _Session(self._clock(), MeteredEnvironment(self._start))
        session = self._sessions[session_id]
        session.requests += 1
        try:
            async with session.turn:
                yield session.environment
        finally:
            session.requests -= 1
            session.last_used = self._clock()
            self._sessions.move_to_end(session_id)

    def _expire(self) -> None:
        deadline = self._clock() - self._idle_seconds
        idle = takewhile(lambda entry: entry[1].last_used < deadline, self._sessions.items())
        for session_id in [session_id for session_id, session in idle if not session.requests]:
            self._close(session_id)

    def _make_room(self) -> None:
        if len(self._sessions) < self._capacity:
            return
        # HTTP has no goodbye, so the session that ended longest ago gives way.
        for session_id, session in self._sessions.items():
            if not session.requests and not session.environment.playing:
                self._close(session_id)
                return
        raise ServerFull(f"All {self._capacity} sessions are in use. Try again shortly.")

    def _close(self, session_id: str) -> None:
        self._sessions.pop(session_id).environment.close()
        self._on_close(session_id)
