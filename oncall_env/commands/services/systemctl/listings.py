"""The list-* verbs."""

from collections.abc import Sequence

from oncall_env.commands.registry import Invocation
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.units import Branches, look_up
from oncall_env.common.globs import matches_glob
from oncall_env.host.machine import Host
from oncall_env.host.unit_files import BOOT_TARGET, enablement, unit_files
from oncall_env.host.unit_state import UnitPhase

_LEGEND = """
LOAD   = Reflects whether the unit definition was properly loaded.
ACTIVE = The high-level unit activation state, i.e. generalization of SUB.
SUB    = The low-level unit activation state, values depend on unit type.
"""
_SEE_ALL_FILES = "\nTo show all installed unit files use 'systemctl list-unit-files'."
_INVERSES = {"Requires": "RequiredBy", "Wants": "WantedBy", "After": "Before", "Before": "After"}
_JOURNAL = "systemd-journald.service"
# What systemd adds to every service, and what its own early units have instead.
_IMPLIED = {
    "Requires": ["sysinit.target", units.SYSTEM_SLICE],
    "After": ["basic.target", "sysinit.target", units.SYSTEM_SLICE],
}
_BUILT_IN = {
    BOOT_TARGET: {"Requires": ["basic.target"], "After": ["basic.target"]},
    "basic.target": {"Requires": ["sysinit.target"], "After": ["sysinit.target"]},
    "sysinit.target": {"Wants": [_JOURNAL], "After": [_JOURNAL]},
    _JOURNAL: {"Requires": [units.SYSTEM_SLICE], "After": [units.SYSTEM_SLICE]},
}


def _has_legend(run: Invocation) -> bool:
    return "no-legend" not in run.options and "q" not in run.options


def _print_table(run: Invocation, header: Sequence[str], rows: list[Sequence[str]]) -> None:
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
    for name in unit_files(run.host.fs) if not types or "service" in types else ():
        state = enablement(run.host.fs, name).replace("not-found", "bad")
        if any(matches_glob(name, pattern) for pattern in patterns or ["*"]) and state in (states or [state]):
            rows.append((name, state, "-" if state in ("static", "transient") else "enabled"))
    _print_table(run, ("UNIT FILE", "STATE", "PRESET"), rows)
    if _has_legend(run):
        run.print(f"\n{len(rows)} unit files listed.")
    run.exit_code = 0 if rows else 1


def list_timers(run: Invocation, patterns: list[str]) -> None:
    """The host leaves its schedules to cron."""
    _print_table(run, ("NEXT", "LEFT", "LAST", "PASSED", "UNIT", "ACTIVATES"), [])
    if _has_legend(run):
        run.print("\n0 timers listed.")


def _declared(host: Host, name: str, relation: str) -> list[str]:
    file = host.systemd.unit(name) if relation in _INVERSES else None
    written = file.words(relation) if file else []
    if relation == "Wants" or (name, relation) == (BOOT_TARGET, "After"):  # a target waits for what it wants
        written = host.systemd.wants(name)
    implied = _BUILT_IN.get(name, _IMPLIED if file and not file.masked else {})
    return written + implied.get(relation, [])


def related(host: Host, name: str, relation: str) -> list[str]:
    """The units in a relation such as After or WantedBy, whichever side declared it."""
    found = set(_declared(host, name, relation))
    for declared, inverse in _INVERSES.items():
        if inverse == relation:
            found |= {other for other in units.known_units(host) if name in _declared(host, other, declared)}
    return sorted(found)


def list_dependencies(run: Invocation, words: list[str]) -> None:
    relations = {"reverse": ("RequiredBy", "WantedBy"), "after": ("After",), "before": ("Before",)}.get(
        run.options.last_of("reverse", "after", "before") or "", ("Requires", "Wants")
    )

    def grow(name: str, seen: set[str]) -> Branches:
        seen.add(name)
        branches: Branches = {}
        for other in sorted({unit for relation in relations for unit in related(run.host, name, relation)}):
            descends = other not in seen and ("a" in run.options or other.endswith(".target"))
            branches[other] = grow(other, seen) if descends else {}
        return branches

    for name in units.expand(run.host, words or [BOOT_TARGET]):
        run.print(name)
        for line in units.draw_tree(grow(name, set())):
            unit = look_up(run.host, units.unit_name(line.partition("─")[2]))
            run.print(f"  {unit.name}" if "plain" in run.options else f"{unit.glyph} {line}")
