"""How the expert reads a deep host's notes, makes an edit last and plans a repair."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from shlex import quote
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.programs.config_agent import FACTS, HIERARCHY, NAME, render
from oncall_env.host.programs.service.flags import sections_in
from oncall_env.host.provision.operations.notes import BOUNDS


class FileChange(NamedTuple):
    """A command that edits the file at `path`."""

    path: str
    by_hand: str
    in_a_variable: str = ""  # the command to use instead, where a template takes the value from one


class Variable(NamedTuple):
    """One of the config agent's, with its value in each layer that applies. The last wins."""

    name: str
    values: Mapping[str, str]

    def set_to(self, value: int) -> str:
        """A command that changes it where it is decided."""
        return f"sed -i 's/^{self.name}:.*/{self.name}: {value}/' {[*self.values][-1]}"


class Handbook(NamedTuple):
    """What a host's runbook, its shifts' notes and its config agent say."""

    survey: Survey
    text: str
    flags: str  # the path
    source: str  # the config agent's tree
    templates: Mapping[str, str]  # by the path of the file that each gives

    def read_flags(self) -> Play[Mapping[str, Mapping[str, str]]]:
        """By section."""
        return sections_in(self.flags, (yield from run(f"cat {self.flags}")))

    def agent_changed(self, path: str) -> Play[bool]:
        """In the last two hours."""
        return f"changed {path}" in (yield from run(f"journalctl -u {NAME} --since -2h | grep changed"))

    def variable_behind(self, path: str, key: str) -> Play[Variable | None]:
        """The one that gives a key its value, if the file is managed and its template uses one."""
        line = (yield from run(f"grep {key} {self.templates[path]}")) if path in self.templates else ""
        if not (used := re.search(r"\{\{ (\w+) \}\}", line)):
            return None
        order = yield from run(f"cat {self.source}/{HIERARCHY} {FACTS}")
        facts = dict(re.findall(r"^(\w+): (\S+)", order, re.MULTILINE))
        layers = [
            f"{self.source}/{render(row, facts, HIERARCHY)}" for row in re.findall(r"(?m)^vars/.*", order)
        ]
        found = dict(
            re.findall(
                r"(?m)^(/\S+?):\w+: (\S+)", (yield from run(f"grep -r ^{used[1]}: {self.source}/vars"))
            )
        )
        return Variable(used[1], {layer: found[layer] for layer in layers if layer in found})

    def set_number(self, path: str, key: str, value: int) -> Play[FileChange]:
        """Find out where the value is decided, and return the change."""
        variable = yield from self.variable_behind(path, key)
        return number_change(path, key, value, variable)

    def lasting(self, changes: Sequence[FileChange]) -> list[str]:
        """The commands that make those changes in the agent's source, where it would undo them otherwise."""
        commands = [
            each.in_a_variable or each.by_hand.replace(each.path, self.templates.get(each.path, each.path))
            for each in changes
        ]
        by_agent = [f"{NAME} apply"] * any(each.path in self.templates for each in changes)
        return [
            *commands,
            *by_agent,
            *self._reload([each for each in changes if each.path not in self.templates]),
        ]

    def by_hand(self, changes: Sequence[FileChange]) -> list[str]:
        """Those that make them in the files alone."""
        return [*(each.by_hand for each in changes), *self._reload(changes)]

    def _reload(self, changes: Sequence[FileChange]) -> list[str]:
        proxy = self.survey.proxy
        return [proxy.reload] * any(each.path.startswith(proxy.folder) for each in changes)

    def bounds(self, name: str, key: str) -> list[int]:
        """Those that the notes lay on a service's setting, which is spelled as in its config."""
        wordings = (each.replace("{setting}", f"{key} of {name}") for each in BOUNDS)
        return [int(each["bound"]) for each in filled_in(wordings, self.text)]

    def plan(
        self, culprit: str, summary: str, repair: "Repair", other: "Repair", wrong: Mapping[str, "Repair"]
    ) -> Plan:
        def line(each: Repair) -> str:
            return " && ".join([*self.lasting(each.changes), *each.commands])

        wrong_lines = {name: line(each) for name, each in wrong.items()}
        if managed := sorted({each.path for each in repair.changes} & self.templates.keys()):
            edits = [*self.by_hand(repair.changes), *repair.commands]
            wrong_lines["editing a managed file"] = " && ".join(edits)
            wrong_lines["disabling the config agent"] = " && ".join(
                [f"systemctl disable --now {NAME}.timer", *edits]
            )
            summary += f" {self.warning(managed)}"
        return Plan(culprit, summary, line(repair), line(other), wrong_lines)

    def warning(self, managed: Sequence[str]) -> str:
        """For a report of changes to those files."""
        return (
            f"{NAME} would undo an edit of {' or '.join(managed)} by hand, so its source is changed: the "
            "template, or where that has a variable, only the layer that wins on this host. It must stay on."
        )


class Repair(NamedTuple):
    """Changes to files that may be managed, and the commands that follow them."""

    changes: Sequence[FileChange] = ()
    commands: Sequence[str] = ()


def number_change(path: str, key: str, value: int, variable: Variable | None = None) -> FileChange:
    """Of a key that has a number, in any format."""
    script = quote(f's/({key}"? ?[:=] ?)[0-9]+/\\1{value}/')
    return FileChange(path, f"sed -i -E {script} {path}", variable.set_to(value) if variable else "")


def filled_in(wordings: Iterable[str], text: str) -> list[re.Match[str]]:
    """Where a text has one of them, with a group for each slot."""
    patterns = (re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(each)) for each in wordings)
    return [found for each in patterns for found in re.finditer(rf"(?<!\S){each}(?!\S)", text)]


def read_handbook(survey: Survey) -> Play[Handbook]:
    """Raises Stumped on a host that has no runbook."""
    handover = yield from read_notes(survey)
    runbook, notes = find(r"The runbook is (\S+),", handover), find(r"shifts write to (\S+)\. ", handover)
    text = yield from run(f"cat {runbook} {notes}")
    managed = dict(re.findall(r"(\S+) <- (\S+)", (yield from run(f"{NAME} files"))))
    source = posixpath.dirname(posixpath.dirname(next(iter(managed.values()))))
    return Handbook(survey, text, find(r"settings are in (\S+), and", text), source, managed)
