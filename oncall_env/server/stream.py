"""A session's episode as Server-Sent Events.

Steps only append to a list, which each listener reads at its own pace. So none can hold an episode up.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Header, Query
from sse_starlette import EventSourceResponse

from oncall_env.common.protocol import Action, Note
from oncall_env.env.models import OncallObservation
from oncall_env.server.sessions import ServerFull

_MOST_EVENTS = 400  # in an episode, past which notes are dropped
_PATIENCE_SECONDS = 30  # with a listener that has stopped reading


class StreamEvent(NamedTuple):
    name: str
    data: dict[str, Any]


class Feeds:
    """The events of each session's latest episode. Only the event loop touches them."""

    def __init__(self, most_listeners: int) -> None:
        self._most_listeners = most_listeners
        self._events: dict[str, list[StreamEvent]] = {}
        self._bells: dict[str, set[asyncio.Event]] = {}

    def begin(self, session_id: str, seen: OncallObservation) -> None:
        page = seen.model_dump(include={"task_description", "available_services", "output", "steps_left"})
        self._events[session_id] = [StreamEvent("page", page)]
        self._ring(session_id)

    def add_step(self, session_id: str, action: Action, seen: OncallObservation) -> None:
        step = {"output": seen.output, "exit_code": seen.exit_code, "steps_left": seen.steps_left}
        events = self._events[session_id]
        events.append(
            StreamEvent("step", {"action": action.model_dump(), **step, "reward": seen.step_reward})
        )
        if seen.grade:
            events.append(
                StreamEvent("grade", {"task_score": seen.task_score, "grade": seen.grade.model_dump()})
            )
        self._ring(session_id)

    def add_note(self, session_id: str, note: Note) -> bool:
        if has_room := len(self._events[session_id]) < _MOST_EVENTS:
            self._events[session_id].append(StreamEvent("note", note.model_dump()))
            self._ring(session_id)
        return has_room

    def drop(self, session_id: str) -> None:
        if events := self._events.pop(session_id, None):
            events.append(StreamEvent("lost", {"detail": "The session expired, or the environment failed."}))
            self._ring(session_id)

    def check_room(self) -> None:
        if sum(map(len, self._bells.values())) >= self._most_listeners:
            raise ServerFull(f"All {self._most_listeners} streams are in use. Try again shortly.")

    async def follow(self, session_id: str) -> AsyncIterator[StreamEvent]:
        """From the episode's page to its end. Where a reset cuts it short, the next one follows."""
        bell, events, sent = asyncio.Event(), list[StreamEvent](), 0
        self._bells.setdefault(session_id, set()).add(bell)
        try:
            while not (sent and events[sent - 1].name in ("grade", "lost")):
                if sent < len(events):
                    yield events[sent]
                    sent += 1
                elif self._events.get(session_id, events) is not events:
                    events, sent = self._events[session_id], 0
                else:
                    bell.clear()
                    await bell.wait()
        finally:
            self._bells[session_id].remove(bell)
            if not self._bells[session_id]:
                del self._bells[session_id]

    def _ring(self, session_id: str) -> None:
        for bell in self._bells.get(session_id, ()):
            bell.set()


def stream_routes(feeds: Feeds) -> APIRouter:
    router = APIRouter(tags=["Episodes"])

    @router.get("/stream", response_class=EventSourceResponse)
    async def stream(
        session_id: Annotated[str, Query(max_length=255)] = "",
        x_session_id: Annotated[str, Header(max_length=255)] = "",
    ) -> EventSourceResponse:
        """The session's page, steps and grade, as they happen. It waits for an episode if there is none."""
        feeds.check_room()
        events = feeds.follow(session_id or x_session_id or "default")
        messages = ({"event": name, "data": json.dumps(data)} async for name, data in events)
        return EventSourceResponse(messages, sep="\n", send_timeout=_PATIENCE_SECONDS)

    return router
