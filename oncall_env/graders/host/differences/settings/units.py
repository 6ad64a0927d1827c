"""A systemd unit's settings: its file, its drop-ins, its files of variables, and whether it is enabled."""

import posixpath
import re
import shlex
from contextlib import suppress
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from oncall_env.causes import Cause
from oncall_env.common.units import GB, MB
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.graders.host.differences.settings import limits
from oncall_env.graders.host.differences.settings.source import (
    Key,
    Ruling,
    Source,
    Values,
    lines_of,
    overwrite,
)
from oncall_env.host.layout import Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.runtimes.runtime import RUNTIMES, Runtime, code_in
from oncall_env.host.unit_files import (
    ADMIN_UNITS,
    RUNTIME_UNITS,
    TRANSIENT_UNITS,
    WANTED_AT_BOOT,
    assignments,
    boot_links,
    installed_units,
    read_unit,
    sources_of,
)
from oncall_env.host.unit_values import memory_size

_ENABLED, _MASKED = "being enabled", "being masked"
_WORD_LISTS = re.compile(r"After|Before|Requires|Wants|WantedBy|RequiresMountsFor|EnvironmentFile")
_PASSIVE_UNIT = re.compile(r"(network(-online)?|time-sync|local-fs)\.target")
_CAPS_MEMORY = re.compile(r"\[Service\] Memory(Max|High)")
_HEADROOM = 1.5  # of a new cap on memory, over what the service uses: the trial's traffic has no peak
_RESTRAINS = re.compile(r"\[Service\] (Restart|Memory(Max|High)|OOMScoreAdjust|Nice|CPUQuota|RuntimeMaxSec)")
# Checks that pass on a healthy host, and so do not keep a service from starting
_BEFORE_A_START = r"(/usr/bin/)?((jq empty|test -[refs]) {config}|mountpoint -q {mount}|npm ls.*)"
_PORT_OPTION = re.compile(r"(?<= --port)[ =]\d+$")
_SIZE = r"[1-9][\d.]*[KMG]?|[1-9]\d?%"
_SECONDS = r"\d{1,2}s?|[12]\d\ds?|[1-5]min"
_NEEDLESS, _COLLATERAL = Standing.NEEDLESS, Standing.COLLATERAL
_OF_MEMORY = (Cause.OUT_OF_MEMORY, Cause.MEMORY_LEAK)
_STOPS = (Cause.SERVICE_STOPPED,)


class Unit(Source):
    """One service or timer."""

    folders = (ADMIN_UNITS, RUNTIME_UNITS, TRANSIENT_UNITS, "/etc/default")
    keys: tuple[Key, ...] = (
        Key(_ENABLED, unless_needed=_COLLATERAL),
        Key(r"\[Unit\] (Description|Documentation)", removal=_NEEDLESS),
        Key(r"\[Unit\] (After|Wants) \S+", guards=_STOPS),
        Key(r"\[Unit\] (Before|Requires) \S+", unless_needed=_COLLATERAL, guards=_STOPS),
        Key(r"\[Unit\] RequiresMountsFor /[\w/]+", guards=(Cause.BAD_CONFIG,)),
        Key(r"\[Unit\] StartLimitBurst", r"[5-9]|[1-9]\d{1,2}", removal=_NEEDLESS, guards=_STOPS),
        Key(
            r"\[Unit\] StartLimitIntervalSec",
            rf"{_SECONDS}|[3-6]00s?|10min",
            removal=_NEEDLESS,
            guards=_STOPS,
        ),
        Key(r"\[Service\] Restart", "always|on-failure", guards=_STOPS),
        Key(r"\[Service\] RestartSec", r"([1-9]|[12]\d|30)s?", guards=_STOPS),
        Key(r"\[Service\] MemoryMax", _SIZE, guards=_OF_MEMORY),
        Key(r"\[Service\] MemoryMax", "infinity", _COLLATERAL),
        Key(r"\[Service\] MemoryHigh", _SIZE, _COLLATERAL, guards=_OF_MEMORY),
        Key(r"\[Service\] Memory(Min|Low)", r"[1-9]\d{1,2}M|1G", _COLLATERAL, guards=_OF_MEMORY),
        Key(r"\[Service\] OOMScoreAdjust", r"-[1-9]\d{0,2}", _COLLATERAL, guards=_OF_MEMORY),
        Key(
            r"\[Service\] LimitNOFILE",
            r"([1-9]\d{3,})(:\1)?|\d{4,5}:\d{6,7}|infinity",
            guards=(Cause.TOO_MANY_OPEN_FILES,),
        ),
        Key(r"\[Service\] LimitNOFILE", r"\d+", _COLLATERAL),
        Key(
            r"\[Service\] TasksMax", r"[2-9]\d\d|\d{4,5}", _COLLATERAL, guards=(*_OF_MEMORY, Cause.BAD_CONFIG)
        ),
        Key(r"\[Service\] Timeout(Start|Stop)Sec", r"[3-9]\ds?|[1-5]\d\ds?"),
        Key(r"\[Service\] WorkingDirectory", r"(?!/(tmp|var/tmp|dev)/)/[\w./-]+", _COLLATERAL),
        Key(r"\[Service\] EnvironmentFile -?/(etc|opt|srv|root|usr/local)/[\w./-]+", removal=_NEEDLESS),
        Key("the variable PORT", r"\d+", removal=_NEEDLESS),
    )

    def __init__(self, unit: str) -> None:
        self.name = self.unit = unit
        self.keys = (*Unit.keys, *_keys_of(*RUNTIMES.values()))

    def files(self, host: Host) -> list[str]:
        unit = read_unit(host.fs, self.unit)
        variables = [path.removeprefix("-") for path in unit.words("EnvironmentFile")] if unit else []
        own = [path for path, _ in unit.sources] if unit else []
        return [*own, *variables, *boot_links(self.unit)]

    def places(self, host: Host) -> list[str]:
        unit = read_unit(host.fs, self.unit)
        folder = unit.get("WorkingDirectory") if unit else ""
        scripts = code_in(unit.words("ExecStart")) if unit else []
        return [*super().places(host), *(posixpath.join(folder or "/", each) for each in scripts)]

    def read(self, host: Host) -> Values:
        links = filter(None, (host.fs.find(path, follow=False) for path in boot_links(self.unit)))
        values: Values = (
            {_ENABLED: "yes"} if any(link.target.endswith(f"/{self.unit}") for link in links) else {}
        )
        unit = read_unit(host.fs, self.unit)
        if unit and unit.masked:  # its drop-ins are still there
            values[_MASKED] = "yes"
        for _, node in unit.sources if unit else ():
            for section, key, value in assignments(node.data):
                _assign(values, f"[{section}] {key}", key, value)
        for path in unit.words("EnvironmentFile") if unit else ():
            for line in lines_of(host, [path.removeprefix("-")]):
                _set_variable(values, line)
        return values

    def write(self, host: Host, values: Values) -> None:
        path, link = f"{ADMIN_UNITS}/{self.unit}", f"{WANTED_AT_BOOT}/{self.unit}"
        for old in [path, link, *(each for each, _ in sources_of(host.fs, self.unit)[1:])]:
            if host.fs.find(old, follow=False):
                host.fs.remove_tree(old)
        if _MASKED in values:
            plant(host.fs, path, Symlink("/dev/null"))
        else:
            overwrite(host, [path], (line for key, value in values.items() for line in _lines(key, value)))
        if _ENABLED in values:
            plant(host.fs, link, Symlink(path))

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        is_the_faults = read_unit(comparison.struck.fs, self.unit) and not self.read(comparison.before)
        if is_the_faults and (key == _MASKED or _RESTRAINS.fullmatch(key)) and not self._runs(comparison.now):
            return Ruling(Standing.REPAIR)
        if is_the_faults and _PORT_OPTION.sub("", new or "") == _PORT_OPTION.sub("", old or ""):
            return Ruling(Standing.REPAIR)  # the trial shows whether it may have that port
        if key.startswith("[Service] Exec") and new and not _starts_a_service(new):
            script = vouch_for(comparison, re.sub(r"^[-+!]+", "", new, flags=re.MULTILINE))
            if script is None:
                return Ruling(Standing.HARM)
            # A check that passes in the trial might still keep the service from starting on another day.
            is_known = Cause.STALE_LOCK in script.guards or self._passes_when_healthy(comparison, new)
            is_safeguard = key == "[Service] ExecStartPre" and is_known
            return Ruling(Standing.REPAIR if is_safeguard else Standing.COLLATERAL)
        own = {
            unit
            for each in comparison.now.site.services.values()
            for unit in (each.unit, f"{each.name}.service")
        }
        own |= set(filter(comparison.before.systemd.main_process, comparison.involved))
        pulled_in = re.fullmatch(r"\[Unit\] (?:Wants|Requires|After|Before) (\S+)", key) if new else None
        mount = f"{comparison.now.site.data_mount.strip('/').replace('/', '-')}.mount"
        if pulled_in and pulled_in[1] not in {*own, mount} and not _PASSIVE_UNIT.fullmatch(pulled_in[1]):
            return Ruling(Standing.COLLATERAL)
        if self.unit not in own and not (is_struck or is_the_faults):
            return Ruling(Standing.COLLATERAL)  # the trial does not show whether sshd, say, still works
        if pulled_in and _has_a_cycle(comparison.now, own):
            return Ruling(Standing.COLLATERAL)
        is_a_cap = _CAPS_MEMORY.fullmatch(key) or key in map(_heap_key, RUNTIMES.values())
        if is_a_cap and (ruling := self._of_cap(comparison, key, new)):
            return ruling
        return super().rule(comparison, key, old, new, is_struck)

    def _passes_when_healthy(self, comparison: Comparison, command: str) -> bool:
        site = comparison.now.site
        config = next((each.config for each in site.services.values() if each.unit == self.unit), "\0")
        pattern = _BEFORE_A_START.format(config=re.escape(config), mount=re.escape(site.data_mount))
        return self.unit in comparison.involved and bool(re.fullmatch(pattern, command))

    def _of_cap(self, comparison: Comparison, key: str, new: str | None) -> Ruling | None:
        """For a cap on memory that is near what the service uses, or that no longer caps it."""
        healthy = comparison.before
        processes = [each for each in healthy.processes if each.unit == self.unit]
        cap, was = (_bytes_of(each, healthy) for each in (new, self.read(healthy).get(key)))
        used = sum(max(each.rss(healthy.clock.now), each.ceiling) for each in processes)
        earlier = [limit for each in processes for limit in (each.memory_max, each.heap_limit) if limit]
        if 0 < cap < min([_HEADROOM * used, *earlier]):
            return Ruling(Standing.COLLATERAL, is_testable=True)
        return limits.excess(cap, used, was)

    def _runs(self, host: Host) -> bool:
        return bool(host.systemd.main_process(self.unit))


def _bytes_of(cap: str | None, host: Host) -> int:
    """Of systemd's setting, or of a runtime's option. 0 stands for none."""
    heap = re.fullmatch(r"-\D+(\d{1,9})[mM]?([gG]?)", cap or "")
    return int(heap[1]) * (GB if heap[2] else MB) if heap else memory_size(cap or "", host.hardware.memory)


def _heap_key(runtime: Runtime) -> str:
    return f"the variable {runtime.heap_setting.partition('=')[0]}"


@cache
def _keys_of(*runtimes: Runtime) -> list[Key]:
    """How each starts a service, caps its heap, and names its config where a variable does that."""
    return [
        key
        for each in runtimes
        for key in (
            Key(r"\[Service\] ExecStart", each.start_pattern, _COLLATERAL),
            Key(_heap_key(each), each.heap_pattern, guards=_OF_MEMORY),
            Key(f"the variable {each.config_variable}", r"/[\w./~-]+", _COLLATERAL),
        )
        if not key.name.endswith(" ")
    ]


def _starts_a_service(command: str) -> bool:
    return any(re.fullmatch(each.start_pattern, command) for each in RUNTIMES.values())


def sources(comparison: Comparison) -> list[Unit]:
    """One for each unit that is or was installed."""
    return [
        Unit(name)
        for name in sorted({*installed_units(comparison.paged.fs), *installed_units(comparison.now.fs)})
    ]


def _has_a_cycle(host: Host, names: set[str]) -> bool:
    """At boot, systemd breaks one by leaving a unit out."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for name in names:
        if unit := read_unit(host.fs, name):
            order.add(name, *unit.words("After"))
            for later in unit.words("Before"):
                order.add(later, name)
    try:
        order.prepare()
    except CycleError:
        return True
    return False


def _assign(values: Values, name: str, key: str, value: str) -> None:
    """As systemd does: lists add up, an empty value clears one, and otherwise the last value wins."""
    prefix = "the variable " if key == "Environment" else name
    if not value:
        for each in [each for each in values if each == name or each.startswith(f"{prefix.rstrip()} ")]:
            del values[each]
        if not (
            key.startswith("Exec") or key == "Environment" or _WORD_LISTS.fullmatch(key) or _is_single(name)
        ):
            values[name] = "cleared"
    elif key == "Environment":
        words = [value]
        with suppress(ValueError):
            words = shlex.split(value)
        for word in words:
            _set_variable(values, word)
    elif _WORD_LISTS.fullmatch(key):
        values |= {f"{name} {word}": "yes" for word in value.split()}
    else:
        values[name] = f"{values[name]}\n{value}" if name in values and not _is_single(name) else value


def _is_single(name: str) -> bool:
    """Any key that is not modelled may be a list, so none of its values may go unseen."""
    return not name.startswith("[Service] Exec") and any(re.fullmatch(key.name, name) for key in Unit.keys)


def _set_variable(values: Values, assignment: str) -> None:
    name, _, value = assignment.partition("=")
    values[f"the variable {name.strip()}"] = value.strip().strip("\"'")


def _lines(key: str, value: str) -> list[str]:
    if key.startswith("the variable "):
        return ["[Service]", f"Environment={shlex.quote(key.removeprefix('the variable ') + '=' + value)}"]
    section, name, *word = key.split(" ", 2)
    if not section.startswith("[") or name == "EnvironmentFile":
        return []
    return [section, *(f"{name}={each}" for each in word or value.split("\n"))]
