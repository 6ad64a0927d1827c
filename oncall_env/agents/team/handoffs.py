"""What each role passes on, and how that is read from its reply."""

import json
import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from oncall_env.causes import Cause, parse_cause
from oncall_env.common.protocol import AS_A_NAME, ONE_OR_MORE, Text

Words = Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
_Remark = Annotated[
    Words, BeforeValidator(lambda said: said or "None." if isinstance(said, str | None) else json.dumps(said))
]
_OPENING = re.compile(r"^\W*hand[- _]?off\b", re.IGNORECASE | re.MULTILINE)
_COMMAND_BLOCK = re.compile(r"```(bash|sh|shell|console)\s+(?!hand)")


class Assessment(BaseModel):
    severity: Annotated[Literal["outage", "degraded", "none"], AS_A_NAME]
    affected: Annotated[list[Words], ONE_OR_MORE] = Field(max_length=40)


class Diagnosis(BaseModel):
    culprit: Words
    error_type: Annotated[Cause, BeforeValidator(lambda text: parse_cause(str(text)) or text)]
    explanation: Words
    evidence: Annotated[list[Words], ONE_OR_MORE] = Field(min_length=1, max_length=5)


class Remedy(BaseModel):
    outcome: Annotated[Literal["fixed", "false_alarm", "escalate", "rediagnose"], AS_A_NAME]
    change: _Remark = "None."
    verification: _Remark = "None."


class Update(BaseModel):
    status_update: Words
    follow_ups: Annotated[list[Words], ONE_OR_MORE] = Field(default=[], max_length=5)


Handoff = TypeVar("Handoff", bound=BaseModel)


class Malformed(Exception):
    """The message tells the role what to put right."""


def write_handoff(handoff: BaseModel) -> str:
    return f"handoff {handoff.model_dump_json()}"


def is_handoff(reply: str, kind: type[BaseModel]) -> bool:
    """Models often leave the word out. Where a command comes first, the rest waits for its result."""
    found = _OPENING.search(reply) or re.search(rf'"({"|".join(kind.model_fields)})"\s*:', reply)
    return found is not None and not _COMMAND_BLOCK.search(reply, 0, found.start())


def read_handoff(reply: str, kind: type[Handoff]) -> Handoff:
    opening = _OPENING.search(reply)
    fields = first_object(reply[opening.start() if opening else 0 :])
    try:
        # An endpoint may have left a call of the hand-off's tool in the text.
        return kind.model_validate(fields.get("arguments", fields))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        raise Malformed("; ".join(problems)) from error


def first_object(text: str) -> Any:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError) as error:
        raise Malformed("it holds no valid JSON object") from error
