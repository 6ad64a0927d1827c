"""The chat agent's episode, for a loop that someone else writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from oncall_env.agents.chat import take_turn
from oncall_env.agents.completions import Completion, EndpointError, read_completion
from oncall_env.agents.prompt import (
    NOTHING_MORE,
    PROMPTS,
    ChatProtocol,
    Message,
    Turn,
    conversation,
    describe_page,
)
from oncall_env.common.protocol import Grade, Setup
from oncall_env.env.episode import EPISODE_OVER, EpisodeOver
from oncall_env.evaluation.recorder import Recorder
from oncall_env.evaluation.runner import AgentStopped
from oncall_env.evaluation.transcripts import EPISODES_FILE, Transcript
from oncall_env.evaluation.transports import IN_WORKERS, Transport


@dataclass(frozen=True)
class TextTurn:
    """What a reply led to. Only `messages` and `text` are for the model."""

    messages: list[Message]  # to append after the reply. There are none at the end.
    reward: float  # of this turn. An episode's rewards add up to its score.
    done: bool
    truncated: bool  # it ended by running out of steps
    score: float | None
    grade: Grade | None

    @property
    def text(self) -> str:
        """The messages as one text, or else that the episode is over."""
        return "\n\n".join(message["content"] for message in self.messages) or NOTHING_MORE


class TextEnv:
    """Episodes as chat messages, with the prompt, parser and feedback of `eval` and of training.

    It plays in this process's supervised workers, or on the server at `url`. Under the protocol `tools`,
    offer the model `tool_schemas()`. Given the directory `out`, it adds each episode to `episodes.jsonl`
    there, under the name `agent`. It plays one episode at a time, for one thread at a time.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        protocol: ChatProtocol = "text",
        out: str | Path | None = None,
        agent: str = "custom",
    ) -> None:
        if protocol not in PROMPTS:
            raise ValueError(f"The protocol is text or tools, not {protocol!r}.")
        self._url, self._protocol, self._agent = url, protocol, agent
        self._file = None if out is None else Path(out).absolute() / EPISODES_FILE
        self._transport: Transport | None = None
        self._recorder: Recorder | None = None
        self._is_playing = False
        self._page = ""
        self._turns: list[Turn] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self, **setup: Any) -> list[Message]:
        """Start an episode, and return the system prompt and the page.

        It takes `task_id`, `seed`, `split`, `difficulty`, `dials` and `spec`. Without a seed, one is drawn.
        """
        chosen = Setup(**{name: value for name, value in setup.items() if value is not None}).seeded()
        self._abandon()
        if self._file:  # a place that cannot be written to should fail before the model is paid for
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.open("ab").close()
        self._transport = self._transport or _transport_at(self._url)
        recorder = Recorder(self._agent, self._transport, chosen)
        self._page = describe_page(recorder.start())
        self._recorder, self._turns, self._is_playing = recorder, [], True
        return self.messages

    def step(
        self, reply: str | Mapping[str, Any] | BaseModel | Completion, finish_reason: str | None = None
    ) -> TextTurn:
        """Act on a model's reply: its text, its message, or the whole chat completion.

        Give `finish_reason="length"` for a reply that was cut off, so that none of it is run.
        A reply without an action gets a hint and uses a step. Raises EpisodeOver after the end.
        """
        completion = _as_completion(reply, finish_reason)
        with self._playing() as recorder:
            before = recorder.observation.total_reward
            turn = recorder.play(take_turn(completion, self._protocol, len(self._turns), recorder))
            self._turns.append(turn)
        return self._outcome(turn.results, before)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> str:
        """Take one tool call as a step, and return its result. After the end, it says only that."""
        if self.done:
            return NOTHING_MORE
        return self.step({"tool_calls": [{"name": name, "arguments": dict(arguments or {})}]}).text

    def truncate(self) -> TextTurn:
        """Have the episode graded though the model goes no further: its remaining steps pass idle."""
        before = self._started.observation.total_reward
        if not self.done:
            with self._playing() as recorder:
                recorder.run_out_of_steps()
        return self._outcome([], before)

    def close(self) -> None:
        """Free the episode and any connection. One that has not ended gets no score."""
        self._abandon()
        if self._transport:
            self._transport.close()
        self._transport = None

    @property
    def messages(self) -> list[Message]:
        """The whole conversation, as `eval` would send it for the next reply."""
        return conversation(PROMPTS[self._protocol], self._page, self._turns) if self._recorder else []

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""
        return self.grade is not None

    @property
    def truncated(self) -> bool:
        """Whether it ended by running out of steps."""
        return self.grade is not None and self.grade.end_reason == "out_of_steps"

    @property
    def grade(self) -> Grade | None:
        """Why the episode scored what it did, once it has ended. It gives the answer away."""
        return self._recorder.observation.grade if self._recorder else None

    @property
    def score(self) -> float | None:
        """From 0 to 1, once the episode has ended."""
        return self._recorder.observation.task_score if self._recorder else None

    @property
    def transcript(self) -> Transcript | None:
        """The episode so far. Its `line()` is a line of `episodes.jsonl`."""
        if self._recorder is None:
            return None
        return self._recorder.transcript().model_copy(update={"settings": {"protocol": self._protocol}})

    @property
    def _started(self) -> Recorder:
        if self._recorder is None:
            raise RuntimeError("Call reset first.")
        return self._recorder

    @contextmanager
    def _playing(self) -> Iterator[Recorder]:
        recorder = self._started
        if not self._is_playing:
            raise EpisodeOver(EPISODE_OVER)
        try:
            yield recorder
        except Exception as error:
            recorder.note_error(error)
            self._end()
            raise
        if self.done:
            self._end()

    def _outcome(self, messages: list[Message], reward_before: float) -> TextTurn:
        reward = round(self._started.observation.total_reward - reward_before, 4)
        shown = [] if self.done else [message.copy() for message in messages]
        return TextTurn(shown, reward, self.done, self.truncated, self.score, self.grade)

    def _abandon(self) -> None:
        if self._is_playing:
            self._started.note_error(AgentStopped("the episode was closed before its end"))
            self._end(is_worth_keeping=bool(self._turns))

    def _end(self, *, is_worth_keeping: bool = True) -> None:
        self._is_playing = False
        self._started.close()
        if self._file and is_worth_keeping and (transcript := self.transcript):
            with self._file.open("ab", buffering=0) as file:  # one write, as other processes may add theirs
                file.write(transcript.line())


def _transport_at(url: str | None) -> Transport:
    if not url:
        return IN_WORKERS

    from oncall_env.evaluation.remote_episodes import remote_transport

    return remote_transport(url)


def _as_completion(reply: object, finish_reason: str | None) -> Completion:
    completion = reply if isinstance(reply, Completion) else _read(reply)
    return completion._replace(finish_reason=finish_reason) if finish_reason else completion


def _read(reply: object) -> Completion:
    if isinstance(reply, BaseModel):
        reply = reply.model_dump()
    elif isinstance(reply, str | None):
        reply = {"content": reply}
    if not isinstance(reply, Mapping):
        raise TypeError(f"A reply is a text, a message or a chat completion, not a {type(reply).__name__}.")
    if reply.get("error"):
        raise EndpointError(f"The endpoint sent an error, and no reply: {reply['error']}")
    choice = reply if "message" in reply else {"message": reply}
    return read_completion(reply if "choices" in reply else {"choices": [choice]})
