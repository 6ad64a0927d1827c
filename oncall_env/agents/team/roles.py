"""The four roles: each one's job, prompt, hand-off and budget."""

from dataclasses import dataclass
from typing import Generic

from oncall_env.agents.team.handoffs import Assessment, Diagnosis, Handoff, Remedy, Update
from oncall_env.agents.verbs import USAGE

_ACTING = f"""\
Each reply is one action, and you are shown its result. An action is a shell command in a ```bash block \
where there is a shell, or `{USAGE["read_log"]}`, or `{USAGE["search_logs"]}`. The coordinator diagnoses \
and finishes, not you."""


@dataclass(frozen=True)
class TeamRole(Generic[Handoff]):
    name: str
    job: str
    handoff: type[Handoff]
    form: str
    budget: int  # of replies that are not its hand-off, over the whole episode
    may_change: bool = False

    @property
    def prompt(self) -> str:
        parts = [f"You are the {self.name} role of an on-call team. {self.job}"]
        if self.budget:
            rights = "" if self.may_change else " An action that would change anything is refused."
            parts.append(f"{_ACTING} You have at most {self.budget}.{rights}")
        return "\n".join([*parts, f"To end your part, reply:\nhandoff {self.form}"])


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
ROLE_NAMES = tuple(role.name for role in (TRIAGE, DIAGNOSIS, REMEDIATION, COMMS))
