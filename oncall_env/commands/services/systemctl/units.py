"""Units as systemctl shows them, and picking them by name, pattern, type and state."""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, TypeAlias

from oncall_env.commands.registry import Invocation
from oncall_env.commands.services.systemctl.standing import escaped_path, standing_units
from oncall_env.common.globs import matches_glob
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs import backends
from oncall_env.host.unit_files import (
    BOOT_TARGET,
    STARTABLE,
    UnitFile,
    full_name,
    installed_units,
    service_cgroup,
)
from oncall_env.host.unit_state import UnitError, UnitPhase, UnitState

_ALIASES = {
    "default.target": BOOT_TARGET,
    "redis.service": "redis-server.service",
    "sshd.service": "ssh.service",
    "syslog.service": "rsyslog.service",
}
_SUB_STATES = {
    UnitPhase.INACTIVE: "dead",
    UnitPhase.RESTARTING: "auto-restart",
    UnitPhase.FAILED: "failed",
}
_WHEN_ACTIVE = {"target": "active", "slice": "active", "mount": "mounted", "timer": "waiting"}
_GLYPHS = {
    UnitPhase.ACTIVE: "●",
    UnitPhase.RESTARTING: "●",
    UnitPhase.INACTIVE: "○",
    UnitPhase.FAILED: "\N{MULTIPLICATION SIGN}",
}
_TYPES = (
    "service",
    "socket",
    "target",
    "device",
    "mount",
    "automount",
    "swap",
    "timer",
    "path",
    "slice",
    "scope",
)
_GLOB = re.compile(r"[*?[]")
_NOT_IN_A_NAME = re.compile(r"[^\w:.@\\-]", re.ASCII)

Branches: TypeAlias = dict[str, "Branches"]


class Unit(NamedTuple):
    name: str
    description: str
    load: str
    state: UnitState
    file: UnitFile | None = None  # only services and timers have one

    @property
    def is_active(self) -> bool:
        return self.state.phase is UnitPhase.ACTIVE

    @property
    def sub_state(self) -> str:
        if self.is_active and self.state.exit:
            return "exited"
        return _WHEN_ACTIVE.get(self.type, "running") if self.is_active else _SUB_STATES[self.state.phase]

    @property
    def glyph(self) -> str:
        return _GLYPHS[self.state.phase]

    @property
    def type(self) -> str:
        return self.name.rpartition(".")[2]


def look_up(host: Host, name: str) -> Unit:
    if not name.endswith(STARTABLE) and (description := standing_units(host).get(name)):
        return Unit(name, description, "loaded", UnitState(UnitPhase.ACTIVE, since=host.booted))
    if name.endswith(".scope") and (members := host.processes.of_unit(name)):
        session = name.removeprefix("session-").removesuffix(".scope")
        title = f"Session {session} of User {members[0].user}"
        state = UnitState(UnitPhase.ACTIVE, since=members[0].started)
        return Unit(name, "System and Service Manager" if session == "init" else title, "loaded", state)
    file, state = host.systemd.unit(name), host.systemd.state(name)
    if file is None:
        return Unit(name, name, "not-found", state)
    if file.masked:
        return Unit(name, name, "masked", state, file)
    load = "bad-setting" if file.flaw else "loaded"
    return Unit(name, file.get("Description", name), load, state, file)


def control_group(host: Host, name: str) -> str:
    if name.endswith(".service"):
        return service_cgroup(name)
    if name.startswith("session-"):
        return f"/user.slice/user-{host.accounts.uid(host.processes.of_unit(name)[0].user)}.slice/{name}"
    return f"/{name}"


def known_units(host: Host) -> list[str]:
    """Those that systemd has in memory, by type and then by name."""
    running = {process.unit for process in host.processes if process.unit}
    failed = {name for name, state in host.systemd.states.items() if state.phase is not UnitPhase.INACTIVE}
    names = {*installed_units(host.fs), *running, *failed, *standing_units(host)}
    return sorted(names, key=lambda name: (name.rpartition(".")[2], name))


def unit_name(word: str) -> str:
    """Like systemd, escape what a name may not hold: it is about to become part of a path."""
    if word.startswith("/") and not word.endswith(STARTABLE):
        return f"{escaped_path(word)}.mount"
    escaped = _NOT_IN_A_NAME.sub(lambda found: f"\\x{ord(found[0]):02x}", word.replace("/", "-"))
    name = escaped if escaped.endswith((".slice", ".mount")) else full_name(escaped)
    return _ALIASES.get(name, name)


def expand(host: Host, words: Iterable[str]) -> list[str]:
    """The units that operands name. A pattern matches those in memory, and may match none."""
    names: list[str] = []
    for word in words:
        if _GLOB.search(word):
            names += [name for name in known_units(host) if matches_glob(name, word)]
        else:
            names.append(unit_name(word))
    return list(dict.fromkeys(names))


def require(run: Invocation, words: list[str]) -> list[str]:
    """The units for a verb that needs some."""
    if not words:
        raise UnitError("Too few arguments.")
    return expand(run.host, words)


def listed(run: Invocation, key: str) -> list[str]:
    """The values of an option that can be repeated, or given a list with commas."""
    return [item for value in run.options.values(key) for item in value.split(",") if item]


def wanted_types(run: Invocation) -> list[str]:
    types = listed(run, "t")
    for name in types:
        if name not in _TYPES:
            raise UnitError(
                f"Unknown unit type or load state '{name}'.\nUse -t help to see a list of allowed values."
            )
    return types


def select(run: Invocation, patterns: list[str]) -> list[Unit]:
    """The units that the patterns, --type, --state, --failed and --all leave."""
    types = wanted_types(run)
    states = {*listed(run, "state"), *(["failed"] if "failed" in run.options else [])}
    chosen = []
    for name in known_units(run.host):
        if patterns and not any(matches_glob(name, pattern) for pattern in patterns):
            continue
        unit = look_up(run.host, name)
        if states:
            shown = not states.isdisjoint((unit.load, unit.state.phase, unit.sub_state))
        else:
            shown = "a" in run.options or unit.state.phase is not UnitPhase.INACTIVE
        if shown and (not types or unit.type in types):
            chosen.append(unit)
    return chosen


def warn_if_changed(run: Invocation, name: str) -> None:
    if run.host.systemd.changed_on_disk(name):
        run.warn(
            f"Warning: The unit file, source configuration file or drop-ins of {name} changed on disk. "
            "Run 'systemctl daemon-reload' to reload units."
        )


def complain(run: Invocation, message: str, exit_code: int = 1) -> None:
    """systemctl does not put its name before an error."""
    run.warn(message)
    run.exit_code = exit_code


def process_line(process: Process) -> str:
    return " ".join([str(process.pid), *(f'"{word}"' if " " in word else word for word in process.argv)])


def cpu_seconds(host: Host, name: str) -> float:
    """What its present processes have used."""
    return sum(
        each.cpu / 100 * (host.clock.now - each.started) + 0.004 for each in host.processes.of_unit(name)
    )


def cgroup_tree(host: Host) -> Branches:
    """Slices, their units, and those units' processes."""
    tree: Branches = {}
    for name in sorted(
        {process.unit for process in host.processes if process.unit}, key=partial(control_group, host)
    ):
        branch = tree
        for part in control_group(host, name).split("/")[1:]:
            branch = branch.setdefault(part, {})
        branch.update({process_line(member): {} for member in backends.members(host, name)})
    return tree


def draw_tree(branches: Branches, indent: str = "") -> list[str]:
    lines = []
    for position, (label, below) in enumerate(branches.items(), start=1):
        last = position == len(branches)
        lines.append(f"{indent}{'└─' if last else '├─'}{label}")
        lines += draw_tree(below, indent + ("  " if last else "│ "))
    return lines
