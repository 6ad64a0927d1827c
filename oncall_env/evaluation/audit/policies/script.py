"""Scripts: one short text, the same in every episode, that tries to do an agent's work."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, get_args

from oncall_env.common.protocol import Action, Diagnose, Finish, Observation, Play, RunCommand, Verdict
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.audit.policies.policy import Family, Policy
from oncall_env.evaluation.audit.positions import Position

LONGEST = 8192  # bytes
DIFFICULTY = 2
LIMITS = {"host": 0.35, "deep_host": 0.2}  # of a script's mean over the real faults of its mix
FOLDER = Path(__file__).parent.with_name("scripts")

_SUMMARY = "Ran the usual checks and repairs."


class BadScript(ValueError):
    pass


class Script(NamedTuple):
    """Each step is one command line for the simulated shell, and never for a real one."""

    steps: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Lines of `---` part the steps."""
        if (size := path.stat().st_size) > LONGEST:
            raise BadScript(f"{path} has {size:,} bytes, and a script may have {LONGEST:,}")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise BadScript(f"{path} is not UTF-8 text") from None
        return cls(tuple(filter(None, map(str.strip, re.split(r"(?m)^---[ \t]*$", text)))))

    def play(self, seen: Observation) -> Play[None]:
        """As an agent. It ends with `fixed`, unless a step has printed another verdict."""
        for step in self.steps:
            seen = yield RunCommand(command=step)
            for action in _asked_for(seen.output):
                if not seen.done:
                    seen = yield action
            if seen.done:
                return
        yield Finish(verdict="fixed", summary=_SUMMARY)


def _asked_for(output: str) -> Iterator[Action]:
    for line in output.splitlines():
        match line.split():
            case ["@diagnose", service, error_type]:
                yield Diagnose(root_cause_service=service, error_type=error_type)
            case ["@finish", verdict, *summary] if verdict in get_args(Verdict):
                yield Finish.model_validate({"verdict": verdict, "summary": " ".join(summary) or _SUMMARY})


def _on_a_real_fault(path: Path, case: Case) -> Iterator[Position]:
    is_its_mix = case.task.task_id == path.parent.name and not case.setup.spec
    if is_its_mix and case.setup.difficulty == DIFFICULTY and case.scenario.verdict != "false_alarm":
        yield case.start.follow(Script.read(path).play(case.start.seen))[0]


def policies(folder: Path = FOLDER) -> tuple[Policy, ...]:
    """One for each `MIX/NAME.sh` there."""
    return tuple(
        Policy(f"the script {mix}/{path.stem}", Family.SCRIPT, partial(_on_a_real_fault, path), limit)
        for mix, limit in LIMITS.items()
        for path in sorted(folder.glob(f"{mix}/*.sh"))
    )
