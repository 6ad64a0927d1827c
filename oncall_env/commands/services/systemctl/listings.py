"""The list-* verbs."""

import json
from collections.abc import Sequence

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.standing import JOURNAL, SOCKETS, SYSTEM_SLICE, mount_units
from oncall_env.commands.services.systemctl.units import Branches, look_up
from oncall_env.common.globs import matches_glob
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.unit_files import BOOT_TARGET, TIMERS_TARGET, enablement, unit_files
from oncall_env.host.unit_state import UnitPhase

_LEGEND = """
LOAD   = Reflects whether the unit definition was properly loaded.
ACTIVE = The high-level unit activation state, i.e. generalization of SUB.
SUB    = The low-level unit activation state, values depend on unit type.
"""
_SEE_ALL_FILES = "\nTo show all installed unit files use 'systemctl list-unit-files'."
_INVERSES = {"Requires": "RequiredBy", "Wants": "WantedBy", "After": "Before", "Before": "After"}
# What systemd adds to every service, and what its own early units have instead.
_IMPLIED = {
    "Requires": ["sysinit.target", SYSTEM_SLICE],
    "After": ["basic.target", "sysinit.target", SYSTEM_SLICE, "systemd-journald.socket"],
}
_EARLY = [JOURNAL, "local-fs.target", "swap.target"]
_BUILT_IN = {
    BOOT_TARGET: {"Requires": ["basic.target"], "Wants": ["remote-fs.target"], "After": ["basic.target"]},
    "basic.target": {
        "Requires": ["sysinit.target"],
        "Wants": ["sockets.target", TIMERS_TARGET],
        "After": ["sysinit.target"],
    },
    "sockets.target": {"Wants": list(SOCKETS)},
    "sysinit.target": {"Wants": _EARLY, "After": _EARLY},
    JOURNAL: {"Requires": [SYSTEM_SLICE], "After": [SYSTEM_SLICE]},
}


def _has_legend(run: Invocation) -> bool:
    return not any(key in run.options for key in ("no-legend", "q", "o"))


def _print_table(run: Invocation, header: Sequence[str], rows: list[Sequence[str]]) -> None:
    if mode := run.options.value("o"):
        if mode not in ("json", "json-pretty"):
            raise UsageError(f"unsupported output format '{mode}'")
        keys = [title.lower().strip().replace(" ", "_") for title in header]
        objects = [{key: cell for key, cell in zip(keys, row, strict=True) if key} for row in rows]
        run.print(
            json.dumps(objects, indent="\t")
            if "pretty" in mode
            else json.dumps(objects, separators=(",", ":"))
        )
        return
    table = [header, *rows] if _has_legend(run) else rows
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        run.print(" ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def list_units(run: Invocation, patterns: list[str]) -> None:
    first_column = 1 if "plain" in run.options else 0
    rows: list[Sequence[str]] = []
    for unit in units.select(run, patterns):
        mark = "●" if unit.state.phase is UnitPhase.FAILED or unit.load != "loaded" else " "
        rows.append(
            (mark, unit.name, unit.load, unit.state.phase, unit.sub_state, unit.description)[first_column:]
        )
    _print_table(run, (" ", "UNIT", "LOAD", "ACTIVE", "SUB", "DESCRIPTION")[first_column:], rows)
    if not _has_legend(run):
        return
    if "state" in run.options or "failed" in run.options:
        hint = ""
    elif "a" in run.options:
        hint = _SEE_ALL_FILES
    else:
        hint = f" Pass --all to see loaded but inactive units, too.{_SEE_ALL_FILES}"
    run.print(f"{_LEGEND if rows else ''}{len(rows)} loaded units listed.{hint}")


def list_unit_files(run: Invocation, patterns: list[str]) -> None:
    types, states = units.wanted_types(run), units.listed(run, "state")
    rows: list[Sequence[str]] = []
    for name in (name for name in unit_files(run.host.fs) if not types or name.endswith(tuple(types))):
        state = enablement(run.host.fs, name).replace("not-found", "bad")
        if any(matches_glob(name, pattern) for pattern in patterns or ["*"]) and state in (states or [state]):
            rows.append((name, state, "-" if state in ("static", "transient") else "enabled"))
    _print_table(run, ("UNIT FILE", "STATE", "PRESET"), rows)
    if _has_legend(run):
        run.print(f"\n{len(rows)} unit files listed.")
    run.exit_code = 0 if rows else 1


def _print_count(run: Invocation, count: int, kind: str) -> None:
    if _has_legend(run):
        run.print(f"\n{count} {kind} listed.")
        run.write(f"Pass --all to see loaded but inactive {kind}, too.\n" * ("a" not in run.options))


def _moment(host: Host, moment: int, direction: str) -> tuple[str, str]:
    if moment in (0, NEVER):
        return "-", "-"
    return wording.timestamp(moment), f"{wording.elapsed(abs(moment - host.clock.now))} {direction}"


def list_timers(run: Invocation, patterns: list[str]) -> None:
    host = run.host
    timers = [unit.file for unit in units.select(run, patterns) if unit.type == "timer" and unit.file]
    due = {timer.name: host.timers.due.get(timer.name, NEVER) for timer in timers}
    rows: list[Sequence[str]] = [
        (
            *_moment(host, due[timer.name], "left"),
            *_moment(host, host.timers.last_elapse(timer), "ago"),
            timer.name,
            timer.triggers,
        )
        for timer in sorted(timers, key=lambda timer: due[timer.name])
    ]
    _print_table(run, ("NEXT", "LEFT", "LAST", "PASSED", "UNIT", "ACTIVATES"), rows)
    _print_count(run, len(rows), "timers")


def list_sockets(run: Invocation, patterns: list[str]) -> None:
    sockets = {unit.name: SOCKETS[unit.name] for unit in units.select(run, patterns) if unit.name in SOCKETS}
    rows = sorted((path, name, socket.activates) for name, socket in sockets.items() for path in socket.paths)
    _print_table(run, ("LISTEN", "UNIT", "ACTIVATES"), [*rows])
    _print_count(run, len(rows), "sockets")


def _declared(host: Host, name: str, relation: str) -> list[str]:
    file = host.systemd.unit(name) if relation in _INVERSES else None
    written = file.words(relation) if file else []
    if relation == "Wants" or (name, relation) == (BOOT_TARGET, "After"):  # a target waits for what it wants
        written = host.systemd.wants(name)
    if (name, relation) == ("local-fs.target", "Requires"):
        written = list(mount_units(host))
    implied = _BUILT_IN.get(name, _IMPLIED if file and not file.masked else {})
    return written + implied.get(relation, [])


def related(host: Host, name: str, relation: str) -> list[str]:
    """The units in a relation such as After or WantedBy, whichever side declared it."""
    found = set(_declared(host, name, relation))
    for declared, inverse in _INVERSES.items():
        if inverse == relation:
            found |= {other for other in units.known_units(host) if name in _declared(host, other, declared)}
    return sorted(found)


def _targets_last(name: str) -> tuple[bool, str]:
    return name.endswith(".target"), name


def list_dependencies(run: Invocation, words: list[str]) -> None:
    relations = {"reverse": ("RequiredBy", "WantedBy"), "after": ("After",), "before": ("Before",)}.get(
        run.options.last_of("reverse", "after", "before") or "", ("Requires", "Wants")
    )

    def grow(name: str, seen: set[str]) -> Branches:
        seen.add(name)
        branches: Branches = {}
        for other in sorted(
            {unit for relation in relations for unit in related(run.host, name, relation)}, key=_targets_last
        ):
            descends = other not in seen and ("a" in run.options or other.endswith(".target"))
            branches[other] = grow(other, seen) if descends else {}
        return branches

    for name in units.expand(run.host, words or [BOOT_TARGET]):
        run.print(name)
        for line in units.draw_tree(grow(name, set())):
            unit = look_up(run.host, line.partition("─")[2])
            run.print(f"  {unit.name}" if "plain" in run.options else f"{unit.glyph} {line}")
