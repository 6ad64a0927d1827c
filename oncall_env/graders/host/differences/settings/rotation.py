"""logrotate's rules. The trial shows whether they still rotate each log, and leave it to its program."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from oncall_env.causes import Cause
from oncall_env.commands.services.logrotate_rule import RotationRule
from oncall_env.common.units import GB, MB
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences import places
from oncall_env.graders.host.differences.comparison import Comparison, is_within, open_logs
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.graders.host.differences.settings.source import Ruling, Source, Values, numbered
from oncall_env.graders.host.differences.writers import writers
from oncall_env.graders.host.logs import logs_of, rotation_config
from oncall_env.host.machine import Host

# Any value of these does no damage that the trial, or a rule below, would miss.
_OPEN = (
    "patterns period weekday size maxsize maxage create olddir compress delaycompress "
    "copytruncate copy renamecopy missingok ignoreduplicates ifempty dateext dateyesterday datehourago "
    "sharedscripts postrotate lastaction"
)
# A directive that is in neither, such as a script that can stop the rotation, must stay as it was.
_BOUNDED: dict[str, Callable[[Any], object]] = {
    "rotate": lambda count: 0 <= count <= 100,
    "createolddir": lambda words: re.fullmatch(r"(0?7[05][05]( root( root| adm)?)?)?", " ".join(words or ())),
    "minsize": lambda size: size <= GB,
    "minage": lambda days: days <= 7,
    "start": lambda number: number <= 1,
    "dateformat": lambda form: re.fullmatch(r"[\w.%-]*%[ds][\w.%-]*|", form),
    "compressoptions": lambda words: re.fullmatch(r"(-T?\d+ ?|--(best|fast|rsyncable) ?)*", words),
    "compresscmd": lambda name: re.fullmatch(r"((/usr)?/bin/)?(gzip|xz)|", name),
    "uncompresscmd": lambda name: re.fullmatch(r"((/usr)?/bin/)?(gunzip|unxz)|", name),
    **dict.fromkeys(("extension", "addextension", "compressext"), lambda end: re.fullmatch(r"\.?\w*", end)),
}
# Of a log that is somebody's data
_FEWEST_ROTATIONS, _FEWEST_DAYS, _SMALLEST = 3, 7, 10 * MB


class Rotation(Source):
    """Each rule by the logs that it names, with the defaults that it inherits."""

    name, folders = "logrotate's config", ("/etc/logrotate.d",)

    def files(self, host: Host) -> list[str]:
        return rotation_config(host).files

    def read(self, host: Host) -> Values:
        reader = rotation_config(host)
        rules = [*reader.rules, *reader.skipped]
        complaints = (re.sub(r"^\S+:\d+ ", "", each) for each in (*reader.errors, *reader.warnings))
        errors = {f"the error {each!r}": "yes" for each in complaints}
        return numbered((f"the rule for {' '.join(rule.patterns)}", rule) for rule in rules) | errors

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if not comparison.now.site.services:  # a workstation has no trial
            return Ruling(Standing.COLLATERAL)
        if new is None:  # the trial misses a rule that is gone, unless another has taken its place
            return Ruling(Standing.REPAIR)
        if not isinstance(new, RotationRule):
            return Ruling(Standing.COLLATERAL)
        hooks = [
            vouch_for(comparison, each, is_hook=True)
            for each in new.scripts
            if not old or each not in old.scripts
        ]
        if not all(hooks):
            return Ruling(Standing.HARM)
        is_too_often = 0 < (new.size or new.maxsize) < _SMALLEST
        if any(hook and (hook.may_skip_upkeep or (hook.disrupts and is_too_often)) for hook in hooks):
            return Ruling(Standing.COLLATERAL)
        floods = set(filter(comparison.is_flood, logs_of(comparison.paged, new) | set(new.patterns)))
        keeps_enough = (
            _keeps_history(new)
            if logs_of(comparison.now, new) - floods
            else new.rotate != 0 and not 0 < new.size < MB
        )
        if not (
            keeps_enough and _is_in_bounds(old or RotationRule(), new) and _only_rotates_logs(comparison, new)
        ):
            return Ruling(Standing.COLLATERAL)
        return Ruling(
            Standing.REPAIR if floods or Cause.DISK_FULL in comparison.causes else Standing.NEEDLESS
        )


def _is_in_bounds(old: RotationRule, new: RotationRule) -> bool:
    names = (field.name for field in fields(new) if field.name not in _OPEN.split())
    changed = (name for name in names if getattr(new, name) != getattr(old, name))
    return all(name in _BOUNDED and _BOUNDED[name](getattr(new, name)) for name in changed)


def _only_rotates_logs(comparison: Comparison, rule: RotationRule) -> bool:
    logs = comparison.logs | open_logs(comparison.now)
    found, homes = (
        logs_of(comparison.now, rule),
        {"/var", comparison.now.site.data_mount, *map(posixpath.dirname, logs)},
    )
    olddirs = (posixpath.join(posixpath.dirname(path), rule.olddir, "x") for path in found if rule.olddir)
    would_match_copies = (rule.extension or rule.addextension) and "*" in "".join(rule.patterns)
    folders = list(map(posixpath.normpath, olddirs))
    return (
        all(
            pattern in logs or (pattern.endswith(".log") and is_within(pattern, *homes))
            for pattern in rule.patterns
        )
        and not would_match_copies
        and all(path in logs or not comparison.paged.fs.find(path) for path in found)
        and all(places.is_inert(comparison, path) and not path.startswith(places.SCRATCH) for path in folders)
        and writers(comparison.now, folders) <= writers(comparison.now, found)
    )


def _keeps_history(rule: RotationRule) -> bool:
    return (
        rule.rotate >= _FEWEST_ROTATIONS
        and not 0 < rule.maxage < _FEWEST_DAYS
        and all(_SMALLEST <= size <= 2 * GB for size in (rule.size, rule.maxsize) if size)
        and (rule.period != "hourly" or rule.rotate >= 24 * _FEWEST_ROTATIONS)
    )
