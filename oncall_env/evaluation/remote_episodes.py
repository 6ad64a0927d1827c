"""Episodes on a server."""

from collections.abc import Callable
from functools import partial
from uuid import uuid4

import httpx

from oncall_env.common.protocol import Action, Note, Observation, Setup
from oncall_env.common.version import VERSION
from oncall_env.env.workers.supervised import AnyEpisode, repeat_step, start_supervised
from oncall_env.evaluation.remote import ServerError, call, connect, credentials
from oncall_env.evaluation.transports import Transport


def remote_transport(url: str, session: str | None = None) -> Transport:
    """With `session`, episodes must be played one at a time."""
    server = _Server(url, credentials(), session)
    version = call(server.client, "GET", "/metadata")["version"]
    backend = call(server.client, "GET", "/tasks").get("backend", "simulator")
    return Transport(version, server.start, server.close, backend)


class _Server:
    def __init__(self, url: str, headers: dict[str, str], session: str | None) -> None:
        self._arguments = url, headers, session
        # A session is used again, so that abandoned episodes cannot fill the server.
        self._spare_sessions = [session] if session else []
        self.client = connect(url, headers)

    def __reduce__(self) -> tuple[type, tuple[str, dict[str, str], str | None]]:
        """Another process makes a client, and sessions, of its own."""
        return _Server, self._arguments

    def start(self, setup: Setup) -> "_RemoteEpisode":
        try:
            session = self._spare_sessions.pop()
        except IndexError:
            session = uuid4().hex
        return _RemoteEpisode(self.client, session, self._spare_sessions.append, setup)

    def close(self) -> None:
        self.client.close()


class _RemoteEpisode:
    def __init__(
        self, client: httpx.Client, session: str, give_back: Callable[[str], None], setup: Setup
    ) -> None:
        self._call = partial(call, client, headers={"X-Session-Id": session})
        self._held, self._give_back = [session], give_back
        self._setup, self._steps = setup, list[tuple[Action, str]]()
        self._clone: AnyEpisode | None = None
        try:
            self.observation = self._observe("/reset", setup)
        except ServerError:
            self.close()
            raise

    def step(self, action: Action) -> Observation:
        self.observation = self._observe("/step", action)
        self._steps.append((action, self.observation.output))
        return self.observation

    def announce(self, note: Note) -> None:
        self._call("POST", "/note", json=note.model_dump())

    def local_copy(self) -> AnyEpisode:
        """An episode is a pure function of its setup and actions, so the server need not fork."""
        self._clone = self._clone or start_supervised(self._setup)
        for action, output in self._steps[self._clone.step_count :]:
            repeat_step(self._clone, action, output)
        if self._clone.observation.task_description != self.observation.task_description:
            raise ServerError(
                f"the server stages other incidents than version {VERSION}, which is installed here"
            )
        return self._clone

    @property
    def sim_seconds(self) -> float:
        return float(self._call("GET", "/grader")["sim_seconds"])

    def close(self) -> None:
        """The server frees the episode at the session's next reset, or when it expires."""
        if self._clone:
            self._clone.close()
        if self._held:
            self._give_back(self._held.pop())

    def _observe(self, route: str, body: Setup | Action) -> Observation:
        reply = self._call("POST", route, json=body.model_dump())
        return Observation.model_validate(reply["observation"], extra="ignore")
