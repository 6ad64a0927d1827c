"""systemd-analyze, and systemd-delta."""

import posixpath

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl.units import complain, look_up, unit_name
from oncall_env.host.unit_calendar import Calendar, parse_calendar
from oncall_env.host.unit_files import (
    ADMIN_UNITS,
    VENDOR_UNITS,
    UnitFile,
    installed_units,
    read_unit,
    unit_from,
)
from oncall_env.host.unit_process import find_program
from oncall_env.host.unit_values import time_span

_MOST_ITERATIONS = 100


@command("systemd-analyze", "iterations= no-pager man=? version", reports=True)
def systemd_analyze(run: Invocation) -> None:
    verb, *words = run.operands or ["time"]
    verbs = {"verify": _verify, "calendar": _calendar, "timespan": _timespan}
    if "version" in run.options:
        run.print(wording.VERSION)
    elif verb not in verbs:
        raise UsageError(f"unsupported command verb '{verb}': only {', '.join(verbs)} can be run here")
    elif not words:
        complain(run, "Too few arguments.")
    for word in words if verb in verbs else ():
        run.spend(effort=len(word))
        if run.stdout:
            run.print()
        verbs[verb](run, word)


def _verify(run: Invocation, word: str) -> None:
    fs, name = run.host.fs, unit_name(posixpath.basename(word))
    path, unit = run.path(word), read_unit(fs, name)
    if (node := fs.find(path)) and not node.entries:
        unit = unit_from(name, ((path, node), *(unit.sources[1:] if unit else ())))
    if unit is None or unit.masked:
        complain(run, f"Unit {name} {'is masked' if unit else 'not found'}.")
        return
    for complaint in unit.complaints:
        run.warn(complaint)
    if flaw := unit.flaw:
        complain(run, f"{name}: {flaw} Refusing.\nUnit {name} has a bad unit file setting.")
    else:
        _check_references(run, unit)


def _check_references(run: Invocation, unit: UnitFile) -> None:
    name = unit.name
    for other in unit.words("Requires"):
        if look_up(run.host, other).load == "not-found":
            complain(run, f"{name}: Failed to create {name}/start: Unit {other} not found.")
    for line in (line for key in unit.settings if key.startswith("Exec") for line in unit.commands(key)):
        try:
            find_program(run.host.fs, line.argv[0])
        except OSError as error:
            if not line.may_fail:
                complain(run, f"{name}: Command {line.argv[0]} is not executable: {error.strerror}")


def _calendar(run: Invocation, text: str) -> None:
    run.reports = False
    if not (calendar := parse_calendar(text)):
        complain(run, f"Failed to parse calendar specification '{text}': Invalid argument")
        return
    if text != str(calendar):
        run.print(f"  Original form: {text}")
    run.print(f"Normalized form: {calendar}")
    _print_elapses(run, calendar)


def _print_elapses(run: Invocation, calendar: Calendar) -> None:
    now = last = run.host.clock.now
    for number in range(1, min(run.options.integer("iterations", 1), _MOST_ITERATIONS) + 1):
        run.spend(effort=100)
        if (moment := calendar.next_after(last)) is None:
            run.write("    Next elapse: never\n" * (number == 1))
            return
        label, last = "Next elapse" if number == 1 else f"Iter. #{number}", moment
        run.print(
            f"{label:>15}: {wording.timestamp(moment)}\n       From now: {wording.elapsed(moment - now)} left"
        )


def _timespan(run: Invocation, text: str) -> None:
    run.reports = False
    if (seconds := time_span(text)) is None:
        complain(run, f"Failed to parse time span '{text}': Invalid argument")
    elif seconds * 1000 != time_span(text, per_second=1000):
        raise UsageError("unsupported: fractions of a second")
    else:
        run.print(f"Original: {text}\n      \N{GREEK SMALL LETTER MU}s: {seconds * 10**6}")
        run.print(f"   Human: {wording.span(seconds)}")


@command("systemd-delta", "t|type= no-pager diff=?", reports=True)
def systemd_delta(run: Invocation) -> None:
    """Of units only."""
    fs, kinds = run.host.fs, run.options.value("t", "masked,overridden,extended").split(",")
    if run.operands:
        raise UsageError(f"unsupported operand '{run.operands[0]}'")
    rows = []
    for unit in filter(None, (read_unit(fs, name) for name in installed_units(fs))):
        if unit.path.startswith(ADMIN_UNITS) and fs.find(vendors := f"{VENDOR_UNITS}/{unit.name}"):
            rows.append(("masked" if unit.masked else "overridden", unit.path, vendors))
        rows += [("extended", unit.path, path) for path, _ in unit.sources[1:]]
    rows = [row for row in rows if row[0] in kinds]
    for kind, path, other in rows:
        run.print(f"{f'[{kind.upper()}]':12} {path} → {other}")
    run.print("\n" * bool(rows) + f"{len(rows)} overridden configuration files found.")
