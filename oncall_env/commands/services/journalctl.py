"""journalctl."""

import posixpath
import re
from collections.abc import Callable
from itertools import groupby
from typing import TypeAlias

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services import journal_files, wording
from oncall_env.commands.services.journal_output import (
    FACILITIES,
    PRIORITIES,
    boot_id,
    boot_index,
    fields,
    format_entries,
)
from oncall_env.commands.timespec import parse_time
from oncall_env.common.globs import matches_glob
from oncall_env.host.journal import KERNEL, JournalEntry
from oncall_env.host.processes import INIT
from oncall_env.host.unit_files import full_name

_OPTIONS = (
    "u|unit= t|identifier= p|priority= g|grep= case-sensitive=? S|since= U|until= b|boot=? k|dmesg "
    "n|lines=? e|pager-end f|follow r|reverse o|output= x|catalog q|quiet no-hostname "
    "F|field= list-boots disk-usage verify sync flush rotate vacuum-size= vacuum-time= vacuum-files= "
    "output-fields= facility= a|all m|merge no-tail l|full no-pager system utc version"
)
_TAKES_NEXT_WORD = re.compile(r"-[aefklqrx]*[bn]|--lines|--boot")
_COUNT_OR_BOOT = re.compile(r"[-+]?[0-9]{1,9}|all|[0-9a-f]{32}")
# Back-references, look-arounds, atomic groups, possessive repeats and the rarer escapes.
_NEEDS_BACKTRACKING = re.compile(r"\\[1-9ghkGHKRZ]|\(\?(?!:|i[:)]).|(?<!\\)[*+?}]\+|\(\*")
_FIELDS = (
    "_PID",
    "_COMM",
    "_UID",
    "SYSLOG_FACILITY",
    "_HOSTNAME",
    "_SYSTEMD_UNIT",
    "UNIT",
    "SYSLOG_IDENTIFIER",
    "PRIORITY",
    "MESSAGE",
    "_BOOT_ID",
    "_TRANSPORT",
)
_CATALOG = {
    "Main process exited": "Unit process exited",
    "Failed with result": "Unit failed",
    "Failed to start": "A start job for unit {} has failed",
    "killed by the OOM killer": "A process of {} unit has been killed by the OOM killer.",
}

Filter: TypeAlias = Callable[[JournalEntry], bool]


class Refusal(Exception):
    """An error in journalctl's own words, which carry no command name."""


def _attach_optional_values(argv: list[str]) -> list[str]:
    """Unlike getopt, journalctl takes the next word for -n and -b where it looks like a value."""
    words: list[str] = []
    for word in argv:
        if words and _TAKES_NEXT_WORD.fullmatch(words[-1]) and _COUNT_OR_BOOT.fullmatch(word):
            words[-1] += f"={word}" if words[-1].startswith("--") else word
        else:
            words.append(word)
    return words


@command("journalctl", None)
def journalctl(run: Invocation) -> None:
    options = run.options = parse(_OPTIONS, _attach_optional_values(run.call.argv))
    try:
        if "version" in options:
            run.print(wording.VERSION)
        elif "list-boots" in options:
            _list_boots(run)
        elif "F" in options:
            _list_values(run, options.value("F"))
        elif any(key in options for key in journal_files.OPTIONS):
            journal_files.maintain(run)
        else:
            _show(run)
    except Refusal as refusal:
        run.warn(str(refusal))
        run.exit_code = 1


def _show(run: Invocation) -> None:
    run.host.catch_up()
    options, filters = run.options, _filters(run)
    entries, count = _matching(run, filters), _count(run)
    shown = entries if count is None else entries[max(0, len(entries) - count) :]
    if "f" in options and run.call.deadline is not None:
        # Only `timeout` can end it, so without one it returns at once, as if interrupted.
        run.wait(run.call.deadline - run.host.clock.now)
        shown = shown + _matching(run, filters)[len(entries) :]
    _print(run, shown[::-1] if "r" in options else shown)
    if not shown and "g" in options:
        run.exit_code = 1


def _count(run: Invocation) -> int | None:
    if "n" not in run.options:
        return (
            1000
            if "e" in run.options
            else 10
            if "f" in run.options and "no-tail" not in run.options
            else None
        )
    value = run.options.value("n") or "10"
    if not re.fullmatch(r"all|[0-9]{1,9}", value):
        raise Refusal(f"Failed to parse lines '{value}'")
    return None if value == "all" else int(value)


def _matching(run: Invocation, filters: list[Filter]) -> list[JournalEntry]:
    patterns = [word if re.search(r"[*?[]", word) else full_name(word) for word in run.options.values("u")]
    if len(patterns) == 1 and not re.search(r"[*?[]", patterns[0]):
        entries = run.host.journal.entries(patterns[0])  # leaves the other units' history unbuilt
    else:
        entries = run.host.journal.entries(KERNEL if "k" in run.options else None)
        if patterns:
            present = {entry.unit for entry in entries} - {KERNEL}
            wanted = {unit for unit in present if any(matches_glob(unit, pattern) for pattern in patterns)}
            entries = [entry for entry in entries if entry.unit in wanted]
    for keep in filters:
        entries = list(filter(keep, entries))
    return _grep(run, entries) if "g" in run.options else entries


def _filters(run: Invocation) -> list[Filter]:
    options, host = run.options, run.host
    filters: list[Filter] = []
    if "k" in options:
        filters.append(lambda entry: entry.unit == KERNEL)
    if ("b" in options or "k" in options) and options.value("b") != "all":
        boot = _boot(run, options.value("b") or "0")
        filters.append(lambda entry: boot_index(host, entry) == boot)
    if identifiers := options.values("t"):
        filters.append(lambda entry: entry.identifier in identifiers)
    if "p" in options:
        levels = _levels(options.value("p"))
        filters.append(lambda entry: entry.priority in levels)
    if "S" in options or "U" in options:
        since, until = _time(run, "S", 0), _time(run, "U", 2**62)
        if since > until:
            raise Refusal("--since= must be before --until=.")
        filters.append(lambda entry: since <= entry.time <= until)
    if "facility" in options:
        numbers = [_facility(name) for name in options.value("facility").split(",")]
        filters.append(lambda entry: fields(host, entry)["SYSLOG_FACILITY"] in numbers)
    if alternatives := [
        _matches(list(words)) for is_plus, words in groupby(run.operands, "+".__eq__) if not is_plus
    ]:
        filters.append(lambda entry: _fits(fields(host, entry), alternatives))
    return filters


def _fits(found: dict[str, str], alternatives: list[dict[str, list[str]]]) -> bool:
    return any(all(found.get(key) in matches[key] for key in matches) for matches in alternatives)


def _facility(name: str) -> str:
    if name not in FACILITIES and not name.isdigit():
        raise Refusal(f'Bad --facility= argument "{name}".')
    return FACILITIES.get(name, name)


def _boot(run: Invocation, text: str) -> int:
    ids = [boot_id(run.host, index) for index in range(len(run.host.journal.boots))]
    if text in ids:
        return ids.index(text)
    if not re.fullmatch(r"[-+]?[0-9]{1,9}", text):
        raise Refusal(f"Failed to parse boot descriptor '{text}'")
    index = int(text) - 1 if int(text) > 0 else len(ids) - 1 + int(text)
    if not 0 <= index < len(ids):
        raise Refusal(
            f"Data from the specified boot ({int(text):+}) is not available: No such boot ID in journal"
        )
    return index


def _levels(text: str) -> range:
    ends = text.split("..", 1) if ".." in text else ["emerg", text]
    if not all(end in PRIORITIES for end in ends):
        raise Refusal(f"Unknown log level {text}")
    low, high = sorted(PRIORITIES[end] for end in ends)
    return range(low, high + 1)


def _time(run: Invocation, key: str, default: int) -> int:
    moment = parse_time(run.options.value(key), run.host.clock.now) if key in run.options else default
    if moment is None:
        raise Refusal(f"Failed to parse timestamp: {run.options.value(key)}")
    return moment


def _matches(operands: list[str]) -> dict[str, list[str]]:
    """An entry must match every field that is named, in any of the values given for it."""
    matches: dict[str, list[str]] = {}
    for operand in operands:
        is_a_program = operand.startswith("/")
        key, equals, value = (
            f"_COMM={posixpath.basename(operand)[:15]}" if is_a_program else operand
        ).partition("=")
        if not equals:
            raise Refusal(f"Failed to add match '{operand}': Invalid argument")
        if key not in _FIELDS:
            raise UsageError(f"unsupported match '{key}'")
        matches.setdefault(key, []).append(value)
    return matches


def _grep(run: Invocation, entries: list[JournalEntry]) -> list[JournalEntry]:
    """On what is left, the shell's grep runs in linear time, where Python's `re` could be made to hang."""
    pattern = run.options.value("g")
    if found := _NEEDS_BACKTRACKING.search(pattern):
        raise UsageError(f"unsupported syntax '{found[0]}' in --grep")
    if "case-sensitive" in run.options:
        ignores_case = run.options.value("case-sensitive") in ("no", "false", "0", "off")
    else:
        ignores_case = pattern.islower()
    messages = "".join(f"{entry.message}\n" for entry in entries)
    argv = ["-anPi" if ignores_case else "-anP", "-e", pattern]
    reply = run.caller.execute(run.call._replace(name="grep", argv=argv, stdin=messages))
    if reply.stderr:
        raise Refusal(f'Bad pattern "{pattern}": invalid regular expression')
    return [entries[int(line.partition(":")[0]) - 1] for line in reply.stdout.split("\n") if line]


def _print(run: Invocation, entries: list[JournalEntry]) -> None:
    host, mode = run.host, run.options.value("o", "short")
    only = [name for name in run.options.value("output-fields").split(",") if name]
    lines = format_entries(host, entries, mode, hostname="no-hostname" not in run.options, only=only)
    for_people = mode.startswith("short")
    remarks = for_people and "q" not in run.options
    if not entries and remarks:
        run.print("-- No entries --")
    boot = boot_index(host, entries[0]) if entries else 0
    for entry, line in zip(entries, lines, strict=True):
        if remarks and boot != (boot := boot_index(host, entry)):
            run.print(f"-- Boot {boot_id(host, boot)} --")
        run.print(line)
        if for_people and entry.pid == INIT and "x" in run.options:
            _explain(run, entry)
    genuine = (line for entry, line in zip(entries, lines, strict=True) if not entry.is_operators)
    run.sources.append("".join(f"{line}\n" for line in genuine))


def _explain(run: Invocation, entry: JournalEntry) -> None:
    for words, subject in _CATALOG.items():
        if words in entry.message:
            run.print(f"░░ Subject: {subject.format(entry.unit)}\n░░ Defined-By: systemd")


def _list_values(run: Invocation, field: str) -> None:
    if field not in _FIELDS:
        raise UsageError(f"unsupported field '{field}'")
    values = (fields(run.host, entry).get(field) for entry in run.host.journal.entries())
    for value in filter(None, dict.fromkeys(values)):
        run.print(value)


def _list_boots(run: Invocation) -> None:
    host, run.reports = run.host, True
    times: dict[int, list[int]] = {}
    for entry in host.journal.entries():
        times.setdefault(boot_index(host, entry), []).append(entry.time)
    if "q" not in run.options:
        run.print(f"IDX {'BOOT ID':32} {'FIRST ENTRY':27} LAST ENTRY")
    for index, moments in times.items():
        span = f"{wording.timestamp(moments[0])} {wording.timestamp(moments[-1])}"
        run.print(f"{index + 1 - len(host.journal.boots):3} {boot_id(host, index)} {span}")
