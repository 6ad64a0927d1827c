"""The actions as tools, described once for every stack that offers them to a model."""

from collections.abc import Mapping
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel

from oncall_env.common.protocol import Action

ToolSchema: TypeAlias = dict[str, Any]

# What each tool does, and what each of its arguments is.
DESCRIPTIONS = {
    "run_command": (
        "Run a shell command. The directory and variables persist.",
        {"command": "The command line."},
    ),
    "read_log": (
        "Read a service's latest log lines.",
        {"service_name": "One of the services that the page lists.", "num_lines": "How many lines."},
    ),
    "search_logs": ("Search the logs of all services.", {"keyword": "The text to find, in any case."}),
    "diagnose": (
        "Name the cause, once.",
        {
            "root_cause_service": "What is at fault, or none.",
            "error_type": "One of the types that the page lists.",
            "explanation": "Why you think so.",
        },
    ),
    "suggest_fix": (
        "Propose a repair, where there is no shell. This ends the episode.",
        {"fix_action": "The repair, in words."},
    ),
    "finish": (
        "End the episode.",
        {"verdict": "How it ended.", "summary": "What was wrong, and what you did."},
    ),
}


def tool_schemas() -> list[ToolSchema]:
    """The six actions as function tools, for `tools=` of a chat completion or of a chat template."""
    actions = {action.model_fields["action_type"].default: action for action in get_args(Action)}
    return [schema_of(name, actions[name], *described) for name, described in DESCRIPTIONS.items()]


def schema_of(name: str, fields: type[BaseModel], summary: str, meanings: Mapping[str, str]) -> ToolSchema:
    """A tool whose arguments are the fields in `meanings`, in the few keywords that all endpoints take."""
    schema = fields.model_json_schema()
    properties = {}
    for field, meaning in meanings.items():
        written = schema["properties"][field]
        whole = schema["$defs"][written["$ref"].rpartition("/")[2]] if "$ref" in written else written
        properties[field] = {key: whole[key] for key in ("type", "enum") if key in whole}
        if "items" in whole:
            properties[field]["items"] = {"type": whole["items"]["type"]}
        properties[field]["description"] = meaning
    parameters = {"type": "object", "properties": properties, "required": schema["required"]}
    return {"type": "function", "function": {"name": name, "description": summary, "parameters": parameters}}
