"""One episode, written down as it is played."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from oncall_env.agents.completions import Completion, NoActionReason
from oncall_env.agents.interpretation import NO_ACTION
from oncall_env.common.protocol import (
    LONGEST_NOTE,
    Action,
    Diagnose,
    Note,
    NoteKind,
    Observation,
    Play,
    Setup,
)
from oncall_env.env.workers.supervised import AnyEpisode
from oncall_env.evaluation.transcripts import ModelReply, Step, Transcript
from oncall_env.evaluation.transports import Playable, Transport

NoteWatcher = Callable[[Setup, Note], None]
T = TypeVar("T")


class Recorder:
    """It is also the agent's `AgentContext`."""

    def __init__(
        self, agent_name: str, transport: Transport, setup: Setup, on_note: NoteWatcher | None = None
    ) -> None:
        self.steps: list[Step] = []
        self.notes: list[Note] = []
        self._replies: list[ModelReply] = []
        self._on_note = on_note
        self._transport, self._setup = transport, setup
        self._episode: Playable | None = None
        self._known: dict[str, Any] = {"agent": agent_name, "task_score": None}

    def start(self) -> Observation:
        self._episode = self._transport.start(self._setup)
        self._known["task_description"] = self._episode.observation.task_description
        return self._episode.observation

    def step(self, action: Action) -> Observation:
        assert self._episode
        seen = self._episode.step(action)
        step = Step(action=action, output=seen.output, exit_code=seen.exit_code, reward=seen.step_reward)
        self.steps.append(step)
        if seen.done:
            sim_seconds = self._episode.sim_seconds
            self._known.update(task_score=seen.task_score, grade=seen.grade, sim_seconds=sim_seconds)
        return seen

    def play(self, play: Play[T]) -> T:
        """Take each action of a stretch of play, and return what it returns."""
        try:
            action = next(play)
            while True:
                action = play.send(self.step(action))
        except StopIteration as stop:
            result: T = stop.value
            return result

    def run_out_of_steps(self) -> None:
        """For an agent that goes no further. The episode is graded as if it had idled."""
        while not self.observation.done:
            self.step(NO_ACTION)

    @property
    def observation(self) -> Observation:
        assert self._episode
        return self._episode.observation

    @property
    def clone(self) -> AnyEpisode:
        assert self._episode
        return self._episode.local_copy()

    @property
    def sim_seconds(self) -> int:
        return self.clone.sim_seconds

    def would_change(self, action: Action) -> bool:
        return self.clone.would_change(action)

    def objection_to(self, diagnosis: Diagnose) -> str:
        return self.clone.objection_to(diagnosis)

    def note(self, role: str, kind: NoteKind, text: str) -> None:
        assert self._episode
        note = Note(role=role, kind=kind, text=text[:LONGEST_NOTE], step=len(self.steps))
        self.notes.append(note)
        self._episode.announce(note)
        if self._on_note:
            self._on_note(self._setup, note)

    def record_reply(self, reply: Completion, no_action: NoActionReason | None, role: str = "") -> None:
        fields: dict[str, Any] = reply._asdict() | {
            "tool_calls": [{"name": c.name, "arguments": c.arguments, "id": c.id} for c in reply.tool_calls]
        }
        fields |= {"step": len(self.steps), "role": role, "no_action": no_action}
        self._replies.append(ModelReply.model_validate(fields))
        if reply.tokens:
            self._known["tokens"] = self._known.get("tokens", 0) + reply.tokens

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Whatever goes wrong becomes the transcript's error, never a score."""
        try:
            yield
        except Exception as error:
            self.note_error(error)

    def note_error(self, error: Exception) -> None:
        text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
        self._known.update(error=text, task_score=None, grade=None, sim_seconds=None)

    def transcript(self) -> Transcript:
        setup = self._setup.model_dump()
        return Transcript(
            format=2 if self._setup.all_dials else 1,
            version=self._transport.version,
            backend=self._transport.backend,
            steps=self.steps,
            notes=self.notes,
            replies=self._replies,
            **setup,
            **self._known,
        )

    def close(self) -> None:
        if self._episode:
            self._episode.close()
