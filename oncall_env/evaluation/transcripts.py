"""`episodes.jsonl`: one episode on each line."""

import codecs
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from oncall_env.common.protocol import ACTIONS, Action, BackendName, Dials, Grade, Note, Setup, Spec, Split

EPISODES_FILE = "episodes.jsonl"


class BadTranscript(Exception):
    """A line that is not an episode in a format that this release reads."""


class Step(BaseModel):
    model_config = ConfigDict(frozen=True)

    action: Annotated[Action, BeforeValidator(lambda sent: ACTIONS.validate_python(sent, extra="ignore"))]
    output: str
    exit_code: int
    reward: float


class ModelReply(BaseModel):
    """As the model gave it."""

    model_config = ConfigDict(frozen=True)

    step: int  # how many came before it
    role: str = ""  # in a team
    text: str
    reasoning: str = ""
    tool_calls: list[dict[str, str]] = []
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    no_action: str | None = None  # why it held none


class Transcript(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1, 2] = 1  # 2 has dials, without which an older release would replay another incident
    version: str
    backend: BackendName = "simulator"
    agent: str
    task_id: str
    seed: int
    split: Split
    difficulty: int
    spec: Spec | None = None
    dials: Dials | None = Field(default=None, exclude_if=lambda value: not value)
    repeat: int = Field(default=0, ge=0, exclude_if=lambda value: not value)  # of its incident, from 0
    task_description: str = ""
    steps: list[Step]
    task_score: float | None
    grade: Grade | None = None
    sim_seconds: float | None = None
    error: str | None = None
    tokens: int | None = None
    notes: list[Note] = []
    # Only an agent with a model has these.
    settings: dict[str, Any] = Field(default={}, exclude_if=lambda value: not value)
    replies: list[ModelReply] = Field(default=[], exclude_if=lambda value: not value)

    @property
    def setup(self) -> Setup:
        return Setup(**{name: getattr(self, name) for name in Setup.model_fields})

    @property
    def solved(self) -> bool:
        return self.grade is not None and self.grade.solved

    @property
    def label(self) -> str:
        return self.spec.name if self.spec else self.task_id

    @property
    def postmortem(self) -> str | None:
        return next((note.text for note in self.notes if note.kind == "postmortem"), None)

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


def read_transcripts(path: Path, *, skip_torn_end: bool = False) -> list[Transcript]:
    """Unknown keys are ignored. A torn end is a last line that its writer did not live to finish."""
    transcripts = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            text = line.removeprefix(codecs.BOM_UTF8).strip()
            if not text:
                continue
            try:
                transcripts.append(Transcript.model_validate_json(text, extra="ignore"))
            except ValidationError as error:
                problem = error.errors()[0]
                if skip_torn_end and problem["type"] == "json_invalid" and not line.endswith(b"\n"):
                    break
                field = ".".join(map(str, problem["loc"])) or "expected one episode, as UTF-8 JSON"
                raise BadTranscript(f"{path}, line {number}: {field}: {problem['msg']}") from error
    return transcripts


class NoActions(NamedTuple):
    """Of a model's replies, those that held no action."""

    reasons: Counter[str]
    replies: int  # in all

    @classmethod
    def of(cls, transcripts: Iterable[Transcript]) -> Self:
        replies = [reply for each in transcripts for reply in each.replies]
        return cls(Counter(reply.no_action for reply in replies if reply.no_action), len(replies))

    @property
    def share(self) -> float | None:
        return self.reasons.total() / self.replies if self.replies else None
