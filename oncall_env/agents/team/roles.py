"""The four roles: each one's job, prompt, hand-off and budget."""

import json
from dataclasses import dataclass
from typing import Any, Generic

from oncall_env.agents.prompt import ChatProtocol
from oncall_env.agents.team.handoffs import Assessment, Diagnosis, Handoff, Remedy, Update
from oncall_env.agents.tools import ToolSchema, schema_of, tool_schemas
from oncall_env.agents.verbs import USAGE

HANDOFF_TOOL = "handoff"
_ROLES_TOOLS = ("run_command", "read_log", "search_logs")
_ACTING = {
    "text": f"""\
Each reply is one action, and you are shown its result. An action is a shell command in a ```bash block \
where there is a shell, or `{USAGE["read_log"]}`, or `{USAGE["search_logs"]}`.""",
    "tools": "Each call of a tool is one action, and you are shown its result.",
}


@dataclass(frozen=True)
class TeamRole(Generic[Handoff]):
    name: str
    job: str
    handoff: type[Handoff]
    form: str
    budget: int  # of actions, refused ones too, over the whole episode
    may_change: bool = False

    def prompt(self, protocol: ChatProtocol) -> str:
        parts = [f"You are the {self.name} role of an on-call team. {self.job}"]
        if self.budget:
            rights = "" if self.may_change else " An action that would change anything is refused."
            parts.append(
                f"{_ACTING[protocol]} The coordinator diagnoses and finishes, not you. "
                f"You have at most {self.budget}.{rights}"
            )
        ending = f"reply:\nhandoff {self.form}" if protocol == "text" else self.how_to_hand_off(protocol)
        return "\n".join([*parts, f"To end your part, {ending}"])

    def how_to_hand_off(self, protocol: ChatProtocol) -> str:
        return f"reply: handoff {self.form}" if protocol == "text" else f"call {HANDOFF_TOOL} on its own."

    @property
    def tools(self) -> list[ToolSchema]:
        """What its model is offered under the protocol `tools`."""
        form = json.loads(self.form)
        meanings = {name: f"In the form {json.dumps(example)}" for name, example in form.items()}
        actions = [
            tool for tool in tool_schemas() if self.budget and tool["function"]["name"] in _ROLES_TOOLS
        ]
        return [*actions, schema_of(HANDOFF_TOOL, self.handoff, "End your part.", meanings)]


TRIAGE = TeamRole(
    "triage",
    "Find how bad it is and which services it reaches. Leave the cause to the next role.",
    Assessment,
    '{"severity": "outage|degraded|none", "affected": ["SERVICE"]}',
    budget=4,
)
DIAGNOSIS = TeamRole(
    "diagnosis",
    "Find the cause, and cite the output that shows it. For a false alarm, culprit and error_type are none.",
    Diagnosis,
    '{"culprit": "NAME", "error_type": "TYPE", "explanation": "...", "evidence": ["A LINE, COPIED EXACTLY"]}',
    budget=16,
)
REMEDIATION = TeamRole(
    "remediation",
    "Make the smallest change that removes the cause, and then verify it. Where there is no shell, put "
    "the fix in words as the change. If the diagnosis is wrong or incomplete, you may send it back once, as "
    "rediagnose.",
    Remedy,
    '{"outcome": "fixed|false_alarm|escalate|rediagnose", "change": "...", "verification": "..."}',
    budget=14,
    may_change=True,
)
COMMS = TeamRole(
    "comms",
    "Write a status update of a few sentences, and what should be done later. Say only what was shown.",
    Update,
    '{"status_update": "...", "follow_ups": ["..."]}',
    budget=0,
)
ROLES: tuple[TeamRole[Any], ...] = (TRIAGE, DIAGNOSIS, REMEDIATION, COMMS)
ROLE_NAMES = tuple(role.name for role in ROLES)
