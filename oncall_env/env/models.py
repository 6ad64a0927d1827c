"""The protocol's messages as the classes that OpenEnv puts on the wire."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from openenv.core.env_server import types as openenv
from pydantic import ConfigDict, Field, GetJsonSchemaHandler, ValidationError, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError

from oncall_env.common.protocol import ACTIONS, Action, Grade, Observation, Setup, Text


@contextmanager
def errors_without_input() -> Iterator[None]:
    """OpenEnv echoes bad input in its error frame, and drops the socket when that cannot be serialised."""
    try:
        yield
    except ValidationError as error:
        problems = [
            InitErrorDetails(type=PydanticCustomError(item["type"], item["msg"]), loc=item["loc"], input=None)
            for item in error.errors()
        ]
        raise ValidationError.from_exception_data(error.title, problems) from None


class OncallReset(Setup):
    """Which incident to play. Every field is optional, and null means the default."""

    episode_id: Text | None = Field(default=None, max_length=255, description="Echoed by the state.")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class OncallAction(openenv.Action):
    """Any one action, given by its fields: `OncallAction(command="df -h")`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    action_type: str

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _check_against_protocol(cls, data: Any) -> Any:
        with errors_without_input():
            return ACTIONS.validate_python(data).model_dump()

    @classmethod
    def __get_pydantic_json_schema__(cls, _: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(ACTIONS.core_schema)


AnyAction: TypeAlias = OncallAction | Action | dict[str, Any]


def plain_action(action: AnyAction) -> Action:
    return ACTIONS.validate_python(action.model_dump() if isinstance(action, OncallAction) else action)


class OncallObservation(openenv.Observation):
    """What the agent sees after a reset or a step."""

    task_description: str = Field(description="The page and the rules.")
    output: str = Field(description="Standard output and error, in order. A long one is cut in the middle.")
    exit_code: int = Field(description="Not zero when the action failed or was refused.")
    available_services: list[str] = Field(description="The names that `read_log` takes.")
    steps_left: int
    step_reward: float
    total_reward: float
    task_score: float | None = Field(default=None, description="From 0 to 1. Null until the end.")
    grade: Grade | None = Field(default=None, description="Why it scored so. Null until the end.")
    # Inherited and always empty, so it stays off the wire.
    metadata: dict[str, Any] = Field(default_factory=dict, exclude=True)

    @classmethod
    def of(cls, observation: Observation) -> Self:
        """The plain observation, with OpenEnv's `reward` and `done`."""
        return cls(**vars(observation), reward=observation.step_reward, done=observation.done)


class OncallState(openenv.State):
    """Where an episode stands. Any client can read it, so it never tells what was drawn."""

    task_id: str | None = Field(default=None, description="As the caller gave it.")
    done: bool = False
    total_reward: float = 0.0
