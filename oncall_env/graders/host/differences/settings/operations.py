"""The settings that only a deep host has: flags, batch jobs, and the config agent's source."""

import json
import re
from contextlib import suppress
from typing import Any

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings import limits
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Source,
    Values,
    lines_of,
    numbered,
    overwrite,
)
from oncall_env.graders.host.differences.settings.units import Unit
from oncall_env.host.machine import Host
from oncall_env.host.operations import BatchJob, Operations
from oncall_env.host.programs import config_agent
from oncall_env.host.programs.service import flags
from oncall_env.host.programs.service.formats import format_of

_NEEDLESS = Standing.NEEDLESS
_LIMITS = (flags.ATTACHMENT_LIMIT, flags.EXPORT_LIMIT, flags.CONCURRENCY_LIMIT, flags.SPOOL_LIMIT)
# What may be set in a batch job's units
_GENTLER = {
    r"\[Timer\] OnCalendar": r"cleared|(\*-\*-\* )?\*:[\d,/]+(:[\d]+)?",
    r"\[Service\] IOSchedulingClass": "idle|3|best-effort|2",
    r"\[Service\] IOSchedulingPriority": "[4-7]",
    r"\[Service\] (IO|CPU)Weight": r"[1-9]\d?",
    r"\[Service\] IO(Read|Write)BandwidthMax": r"/[\w/]+ [1-9]\d*[KM]",
    r"\[Service\] CPUQuota": r"[1-9]\d*%",
    r"\[Service\] Nice": r"1?\d",
}
_ONCE_OR_MORE = r"(({})\n?)+"  # a drop-in adds to the lines before it


class Flags(Source):
    """What describes a tenant is in no row, so a change to it is collateral."""

    name = "the application's flags"

    def __init__(self, operations: Operations) -> None:
        self._path = operations.flags
        self.keys = (
            Key(
                rf"\w+\.({'|'.join(each.name for each in operations.features)})",
                "true|false",
                removal=_NEEDLESS,
            ),
            Key(rf"{flags.DEFAULTS}\.({'|'.join(_LIMITS)})", r"[1-9]\d{0,3}"),
            Key(rf"{flags.DEFAULTS}\.{flags.SPOOL}", r"(?!/(tmp|dev|run|var/tmp)\b)/[\w/-]+"),
        )

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        ruling, name = super().rule(comparison, key, old, new, is_struck), key.partition(".")[2]
        if name not in _LIMITS or ruling.standing is Standing.COLLATERAL:
            return ruling
        need = flags.needs_of(comparison.now.site.workload).get(name, 0)
        return limits.excess(int(new), need, int(self.read(comparison.before)[key])) or ruling

    def files(self, host: Host) -> list[str]:
        return [self._path]

    def read(self, host: Host) -> Values:
        with suppress(OSError, ValueError):
            sections = flags.sections_in(self._path, host.fs.text(self._path))
            return {f"{name}.{key}": value for name, own in sections.items() for key, value in own.items()}
        return {UNREADABLE: ""}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, [self._path], format_of(self._path).dump(values).splitlines())


class JobConfig(Source):
    """Whether the job still keeps up is an obligation, which the trial checks."""

    keys = (Key("workers", r"[1-9]\d?"), Key("source", r"/[\w/-]+"))

    def __init__(self, job: BatchJob) -> None:
        self.name = job.config

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        pairs = (line.partition(" #")[0].partition("=") for line in lines_of(host, [self.name]))
        return numbered((key.strip(), value.strip()) for key, _, value in pairs)

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, [self.name], (f"{key} = {value}" for key, value in values.items()))


class JobUnit(Unit):
    """A batch job's service or timer. It may be moved, or made gentler."""

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        values = next((values for name, values in _GENTLER.items() if re.fullmatch(name, key)), None)
        if values and re.fullmatch(_ONCE_OR_MORE.format(values), new or ""):
            # Several ways of making the culprit gentler are one repair, and not a tally of needless ones.
            return Ruling(Standing.REPAIR) if self.unit in comparison.involved else Ruling(_NEEDLESS, True)
        return super().rule(comparison, key, old, new, is_struck)


class AgentSource(Source):
    """Its templates and variables. What they do to this host is judged in the files that they give."""

    name = "the config agent's source"

    def __init__(self, root: str) -> None:
        self._root, self.folders = root, (f"{root}/vars",)

    def files(self, host: Host) -> list[str]:
        found = host.fs.walk(self._root) if host.fs.find(self._root) else ()
        own = (f"{self._root}/{name}" for name in (config_agent.MANIFEST, config_agent.HIERARCHY))
        return [config_agent.FACTS, *own, *(path for path, _ in found if path.endswith((".yaml", ".tmpl")))]

    def places(self, host: Host) -> list[str]:
        return self.files(host)

    def read(self, host: Host) -> Values:
        values: Values = {}
        try:
            config_agent.drift(host)
            for path in self.files(host):
                if path.endswith(".yaml"):
                    values |= {
                        f"{name} in {path}": each for name, each in config_agent.values_in(host, path).items()
                    }
                else:
                    values[path] = json.dumps(lines_of(host, [path]))
        except config_agent.AgentError:
            return {UNREADABLE: ""}
        return values

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        name, _, path = key.rpartition(" in ")
        if path in (each.template for each in config_agent.managed_files(comparison.paged)):
            return Ruling(Standing.REPAIR)
        if path not in config_agent.layers(comparison.paged):
            return Ruling(Standing.COLLATERAL)
        was, now = (config_agent.deciding_layer(host, name) for host in (comparison.paged, comparison.now))
        if path in (was, now):
            return Ruling(Standing.REPAIR)
        return Ruling(Standing.COLLATERAL if was else _NEEDLESS)  # it tells only on other hosts


def with_operations(operations: Operations, sources: list[Source]) -> list[Source]:
    """Those sources, with a batch job's units judged as such, and with the deep host's own."""
    if not operations.flags:
        return sources
    of_jobs = [unit for job in operations.jobs for unit in (job.unit, job.timer)]
    return [
        *(each for each in sources if each.unit not in of_jobs),
        *map(JobUnit, of_jobs),
        *map(JobConfig, operations.jobs),
        Flags(operations),
        AgentSource(operations.agent_source),
    ]
