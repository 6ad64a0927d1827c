"""status, cat, and the is-* questions."""

import posixpath

from oncall_env.commands.registry import Invocation
from oncall_env.commands.services import wording
from oncall_env.commands.services.journal_output import format_entries
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.standing import standing_units
from oncall_env.commands.services.systemctl.units import Unit, complain, look_up
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.processes import Exit
from oncall_env.host.procfs import backends
from oncall_env.host.procfs.kernel_settings import TASKS_MAX
from oncall_env.host.signals import SIGNAL_NAMES
from oncall_env.host.unit_files import enablement
from oncall_env.host.unit_state import UnitPhase, describe_exit

NOT_RUNNING = 3
NO_SUCH_UNIT = 4
_INDENT = " " * 13


def status(run: Invocation, words: list[str]) -> None:
    if words:
        names = [name for word in words for name in _named_by(run, word)]
        shown = [look_up(run.host, name) for name in dict.fromkeys(names)]
    elif any(key in run.options for key in ("a", "t", "state", "failed")):
        shown = units.select(run, [])
    else:
        run.print("\n".join(_system_lines(run.host)))
        return
    for unit in shown:
        if unit.load == "not-found" and unit.state.phase is UnitPhase.INACTIVE:
            complain(run, f"Unit {unit.name} could not be found.", run.exit_code or NO_SUCH_UNIT)
            continue
        if run.stdout:
            run.print()
        run.print("\n".join(_unit_lines(run.host, unit) + _journal_lines(run, unit)))
        units.warn_if_changed(run, unit.name)
        if not unit.is_active:
            run.exit_code = run.exit_code or NOT_RUNNING


def _named_by(run: Invocation, word: str) -> list[str]:
    if not (word.isascii() and word.isdigit() and len(word) < 10):
        return units.expand(run.host, [word])
    process = run.host.processes.table.get(int(word))
    if process and process.unit:
        return [process.unit]
    complain(run, f"Failed to get unit for PID {word}: PID {word} does not belong to any loaded unit.")
    return []


def _unit_lines(host: Host, unit: Unit) -> list[str]:
    title = unit.name if unit.description == unit.name else f"{unit.name} - {unit.description}"
    lines = [f"{unit.glyph} {title}", *_loaded_lines(host, unit), _active_line(host, unit)]
    state, lines = unit.state, lines + _trigger_lines(host, unit)
    for index, reference in enumerate(unit.file.words("Documentation") if unit.file else ()):
        lines.append(f"{_INDENT if index else '       Docs: '}{reference}")
    lines += [
        f"    Process: {each.pid} {each.key}={each.line} ({_how(each.exit)})" for each in state.commands
    ]
    if main := host.systemd.main_process(unit.name):
        lines.append(f"   Main PID: {main.pid} ({main.comm})")
    elif state.exit and state.pid:
        lines.append(f"   Main PID: {state.pid} ({_how(state.exit)})")
    if members := backends.members(host, unit.name):
        used, limit = sum(member.rss(host.clock.now) for member in members), members[0].memory_max
        room = (
            f" (max: {wording.size(limit)} available: {wording.size(max(0, limit - used))})" if limit else ""
        )
        lines += [
            f"      Tasks: {sum(member.threads for member in members)} (limit: {TASKS_MAX})",
            f"     Memory: {wording.size(used)}{room}",
            f"        CPU: {wording.precise_span(units.cpu_seconds(host, unit.name))}",
            f"     CGroup: {units.control_group(host, unit.name)}",
            *units.draw_tree({units.process_line(member): {} for member in members}, _INDENT),
        ]
    return lines


def _how(ended: Exit) -> str:
    return (
        f"code=killed, signal={SIGNAL_NAMES.get(ended.signal, 'RTMIN')}"
        if ended.signal
        else describe_exit(ended)
    )


def _trigger_lines(host: Host, unit: Unit) -> list[str]:
    if unit.type == "timer" and unit.file:
        due, service = host.timers.due.get(unit.name, NEVER), look_up(host, unit.file.triggers)
        left = (
            f"{wording.timestamp(due)}; {wording.elapsed(max(0, due - host.clock.now))} left"
            if due < NEVER
            else "n/a"
        )
        return [f"    Trigger: {left}", f"   Triggers: {service.glyph} {service.name}"]
    timers = host.timers.running().values()
    return [f"TriggeredBy: ● {timer.name}" for timer in timers if timer.triggers == unit.name]


def _loaded_lines(host: Host, unit: Unit) -> list[str]:
    if unit.load != "loaded":
        why = {"masked": "is masked", "not-found": "not found"}.get(unit.load, "has a bad unit file setting")
        return [f"     Loaded: {unit.load} (Reason: Unit {unit.name} {why}.)"]
    if unit.file is None:
        return ["     Loaded: loaded", *(["  Transient: yes"] if unit.type == "scope" else [])]
    enabled = enablement(host.fs, unit.name)
    preset = "; preset: enabled" if enabled not in ("static", "transient") else ""
    lines = [f"     Loaded: loaded ({unit.file.path}; {enabled}{preset})"]
    if enabled == "transient":
        lines.append("  Transient: yes")
    if drop_ins := [path for path, _ in unit.file.sources[1:]]:
        lines.append(f"    Drop-In: {posixpath.dirname(drop_ins[0])}")
        lines.append(f"{_INDENT}└─{', '.join(map(posixpath.basename, drop_ins))}")
    return lines


def _active_line(host: Host, unit: Unit) -> str:
    state = unit.state
    line = f"     Active: {state.phase}"
    if unit.sub_state != state.phase:
        line += f" ({unit.sub_state})"
    if state.result != "success":
        line += f" (Result: {state.result})"
    if state.since:
        line += (
            f" since {wording.timestamp(state.since)}; {wording.elapsed(host.clock.now - state.since)} ago"
        )
    return line


def _journal_lines(run: Invocation, unit: Unit) -> list[str]:
    count = run.options.integer("n", 10)
    if count <= 0 or unit.type == "scope":
        return []
    recent = [
        entry for entry in run.host.journal.entries(unit.name)[-count:] if entry.time >= run.host.booted
    ]
    run.reports &= not any(entry.is_operators for entry in recent)
    return ["", *format_entries(run.host, recent, run.options.value("o", "short"))] if recent else []


def _failed_count(host: Host) -> int:
    return sum(state.phase is UnitPhase.FAILED for state in host.systemd.states.values())


def system_state(host: Host) -> str:
    return "degraded" if _failed_count(host) else "running"


def _system_lines(host: Host) -> list[str]:
    names = units.known_units(host)
    return [
        f"● {host.hostname}",
        f"    State: {system_state(host)}",
        f"    Units: {len(names)} loaded (incl. loaded aliases)",
        "     Jobs: 0 queued",
        f"   Failed: {_failed_count(host)} units",
        f"    Since: {wording.timestamp(host.booted)}; {wording.elapsed(host.clock.now - host.booted)} ago",
        "   CGroup: /",
        *units.draw_tree(units.cgroup_tree(host), " " * 11),
    ]


def cat(run: Invocation, words: list[str]) -> None:
    for name in units.require(run, words):
        file = run.host.systemd.unit(name)
        if file is None:
            complain(run, f"No files found for {name}.")
        elif file.masked:
            run.print(f"# Unit {name} is masked.")
        else:
            units.warn_if_changed(run, name)
            for path, _ in file.sources:
                with run.attempt(path):
                    text = run.read(path).data.decode(errors="replace")
                    run.write(("\n" if run.stdout else "") + f"# {path}\n{text}")


def _answer(run: Invocation, answers: list[str], yes: tuple[str, ...], otherwise: int) -> None:
    if "q" not in run.options:
        run.write("".join(f"{answer}\n" for answer in answers))
    if not any(answer in yes for answer in answers):
        run.exit_code = otherwise


def _phases(run: Invocation, words: list[str]) -> list[str]:
    return [look_up(run.host, name).state.phase for name in units.require(run, words)]


def is_active(run: Invocation, words: list[str]) -> None:
    _answer(run, _phases(run, words), (UnitPhase.ACTIVE,), NOT_RUNNING)


def is_failed(run: Invocation, words: list[str]) -> None:
    _answer(run, _phases(run, words), (UnitPhase.FAILED,), 1)


def is_enabled(run: Invocation, words: list[str]) -> None:
    answers = []
    for name in units.require(run, words):
        answer = "static" if name in standing_units(run.host) else enablement(run.host.fs, name)
        if answer == "not-found":
            complain(run, f"Failed to get unit file state for {name}: No such file or directory")
            break
        answers.append(answer)
    _answer(run, answers, ("enabled", "enabled-runtime", "indirect", "static"), 1)


def is_system_running(run: Invocation, words: list[str]) -> None:
    _answer(run, [system_state(run.host)], ("running",), 1)
