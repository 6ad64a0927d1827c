"""What an agent sends and receives, as plain pydantic models."""

import re
import secrets
from collections.abc import Callable, Generator
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
)
from pydantic_core import PydanticCustomError

Split: TypeAlias = Literal["train", "validation", "test"]
Verdict: TypeAlias = Literal["fixed", "false_alarm", "escalate"]
EndReason: TypeAlias = Literal["finished", "out_of_steps"]
BackendName: TypeAlias = Literal["simulator", "twin"]
RedHerring: TypeAlias = Literal["busy_job", "recent_changes", "loud_errors"]
NoteKind: TypeAlias = Literal["thought", "call", "refusal", "conclusion", "postmortem"]

T = TypeVar("T")

DEFAULT_DIFFICULTY = 2
LONGEST_NOTE = 32_000


def _encodable(value: Any) -> Any:
    # JSON can carry a lone surrogate, which could never be written back out.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


Text: TypeAlias = Annotated[str, BeforeValidator(_encodable)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


AS_A_NAME = BeforeValidator(
    lambda text: re.sub("[ -]", "_", text.strip().lower()) if isinstance(text, str) else text
)
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def _as_a_sentence(value: Any) -> Any:
    """YAML reads a sentence with a colon as a mapping."""
    return "; ".join(f"{key}: {text}" for key, text in value.items()) if isinstance(value, dict) else value


OneOrMore: TypeAlias = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1, max_length=8),
]


Dial: TypeAlias = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class Dials(_Message):
    """Changes to a preset difficulty, for a host. Where a dial has several values, the seed draws one."""

    services: Dial[OneOrMore[Annotated[int, Field(ge=2, le=6)]]] = Field(
        default=None, description="How many services of its own the site has."
    )
    noise: Dial[int] = Field(
        default=None, ge=0, le=3, description="Bystanders, old errors and harmless edits."
    )
    cause_age_hours: Dial[int] = Field(
        default=None,
        ge=0,
        le=720,
        description="How long before the page the guilty change may have been made.",
    )
    twins: Dial[float] = Field(default=None, ge=0, le=1, description="The share of innocent twins.")
    faults: Dial[OneOrMore[Annotated[int, Field(ge=1, le=3)]]] = Field(
        default=None, description="How many faults strike at once in the mix `host`."
    )
    runtimes: Dial[OneOrMore[Annotated[Text, AS_A_NAME]]] = Field(
        default=None, description="What the site's own services run on."
    )
    proxies: Dial[OneOrMore[Annotated[Text, AS_A_NAME]]] = Field(
        default=None, description="The reverse proxy."
    )


# Dials of which none is set are no dials, so that one incident has one setup.
AnyDials: TypeAlias = Annotated[
    Dials | None, AfterValidator(lambda dials: None if dials == Dials() else dials)
]


class Spec(_Message):
    """A designed incident on a host. It is only data, and no agent is shown any of it."""

    format: Literal[1, 2] = 1  # 2 has dials
    name: str = Field(pattern=r"^\w[\w .+-]{0,119}$")
    faults: tuple[Annotated[Text, AS_A_NAME], ...] = Field(min_length=2, max_length=4)
    red_herrings: Annotated[tuple[Annotated[RedHerring, AS_A_NAME], ...], ONE_OR_MORE] = Field(
        min_length=1, max_length=3
    )
    causal_chain: Annotated[
        tuple[Annotated[Text, Field(min_length=1, max_length=1000), BeforeValidator(_as_a_sentence)], ...],
        ONE_OR_MORE,
    ] = Field(min_length=1, max_length=10)
    dials: AnyDials = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="before")
    @classmethod
    def _with_its_format(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and data.get("dials")):
            return data
        if data.get("format") == 1:
            raise PydanticCustomError("dials_in_format_1", "A spec with dials is format 2")
        return {"format": 2, **data}


class Setup(_Message):
    """Everything that decides which incident an episode plays."""

    task_id: Text = "host"
    seed: int | None = Field(default=None, ge=0, lt=2**63, description="Drawn at random when absent.")
    split: Split = "train"
    difficulty: int = Field(default=DEFAULT_DIFFICULTY, ge=0, le=3)
    spec: Spec | None = Field(default=None, description="A designed incident, in place of a task.")
    dials: AnyDials = Field(default=None, description="Changes to the difficulty, for a host.")

    @model_validator(mode="after")
    def _has_one_incident(self) -> Self:
        if self.spec and self.task_id.lower() != "host":
            raise PydanticCustomError("spec_and_task", "Give a spec or a task_id, not both")
        return self

    @property
    def label(self) -> str:
        """The spec's name, or else the task's id."""
        return self.spec.name if self.spec else self.task_id

    @property
    def all_dials(self) -> tuple[Dials, ...]:
        """The spec's and then its own, which win."""
        return tuple(filter(None, (self.spec.dials if self.spec else None, self.dials)))

    def seeded(self, below: int = 2**31) -> Self:
        """With a seed drawn at random, unless it has one."""
        return self if self.seed is not None else self.model_copy(update={"seed": secrets.randbelow(below)})


class RunCommand(_Message):
    """Run a command in the episode's shell. Directory and variables persist."""

    action_type: Literal["run_command"] = "run_command"
    command: Text


class ReadLog(_Message):
    """Read a service's latest log lines."""

    action_type: Literal["read_log"] = "read_log"
    service_name: Text
    num_lines: int = 20


class SearchLogs(_Message):
    """Find the lines that hold a keyword in the logs of all services, ignoring case."""

    action_type: Literal["search_logs"] = "search_logs"
    keyword: Text


class Diagnose(_Message):
    """Name the cause, once per episode; `none` for no fault."""

    action_type: Literal["diagnose"] = "diagnose"
    root_cause_service: Text
    error_type: Text
    explanation: Text = ""


class SuggestFix(_Message):
    """Propose a repair in words. For triage tasks only."""

    action_type: Literal["suggest_fix"] = "suggest_fix"
    fix_action: Text


class Finish(_Message):
    """End the episode with a verdict."""

    action_type: Literal["finish"] = "finish"
    verdict: Verdict
    summary: Text = ""


Action: TypeAlias = RunCommand | ReadLog | SearchLogs | Diagnose | SuggestFix | Finish


def _expand_shorthand(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    # Every OpenEnv client may attach `metadata`; it means nothing here.
    fields = {key: value for key, value in data.items() if key != "metadata"}
    if "action_type" in fields:
        return fields
    if fields.get("type") == "call_tool":  # OpenEnv's CallToolAction
        fields = {"tool": fields.get("tool_name"), "arguments": fields.get("arguments", {})}
    if "tool" in fields and fields.keys() <= {"tool", "arguments"}:
        arguments = fields.get("arguments", {})
        named = arguments if isinstance(arguments, dict) else {"command": arguments}
        return {**named, "action_type": fields["tool"]}
    return {**fields, "action_type": "run_command"} if "command" in fields else fields


ACTIONS: TypeAdapter[Action] = TypeAdapter(
    Annotated[Action, Field(discriminator="action_type"), BeforeValidator(_expand_shorthand)]
)


class Note(_Message):
    """What an agent tells onlookers. It is no action, and no grader reads it."""

    role: Text = Field(max_length=40)
    kind: NoteKind
    text: Text = Field(max_length=LONGEST_NOTE)
    step: int = Field(default=0, ge=0, le=1000, description="How many steps came before it.")


class Truth(_Message):
    """One injected fault."""

    fault: str
    service: str
    error_type: str


class Grade(_Message):
    """How an episode went, and why it scored what it did."""

    solved: bool
    harmed: bool
    end_reason: EndReason
    parts: dict[str, float]
    penalties: dict[str, float]
    reasons: list[str]
    task_id: str
    seed: int
    truth: list[Truth]
    collateral: list[str] = []  # the lasting changes that cannot be vouched for, each in a sentence
    stack: dict[str, str] | None = None  # on a host: the application's `runtime`, and the `proxy`


class Observation(_Message):
    """What the agent sees after a reset or a step."""

    task_description: str
    output: str
    exit_code: int
    available_services: list[str]
    steps_left: int
    step_reward: float
    total_reward: float
    task_score: float | None = None
    grade: Grade | None = None

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""
        return self.grade is not None


# A stretch of play: it yields actions, is sent what each one led to, and returns a T.
Play: TypeAlias = Generator[Action, Observation, T]

# An agent is given the first observation and plays until the episode ends or it has no more to do.
Agent: TypeAlias = Callable[[Observation], Play[None]]
