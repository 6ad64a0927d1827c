"""Settings that make root run something later: crontabs, logrotate's rules and certbot's hooks."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.commands.services.logrotate_config import ConfigReader, expand
from oncall_env.commands.services.logrotate_rule import RotationRule
from oncall_env.common.units import GB, MB
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences import places
from oncall_env.graders.host.differences.comparison import Comparison, open_logs
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.graders.host.differences.settings.source import (
    Ruling,
    Source,
    Values,
    lines_of,
    names_in,
    numbered,
)
from oncall_env.graders.host.differences.writers import writers
from oncall_env.host.crontabs import SPOOL, CronJob, crontab_paths, parse_line
from oncall_env.host.machine import Host
from oncall_env.host.site import Site

_USUAL_VARIABLE = re.compile(
    r"SHELL=/bin/(ba)?sh|PATH=(?=(.*:)?(/usr)?/bin\b)((/usr(/local)?)?/s?bin(:|$))+|MAILTO=root"
)
_NO_MAIL = 'MAILTO=""'  # which would hide the failures of other people's jobs
_COMPRESSOR = re.compile(r"((/usr)?/bin/)?(g(un)?zip|b(un)?zip2|(un)?xz|(un)?zstd)|")
_FEWEST_ROTATIONS, _FEWEST_DAYS = 3, 7  # of a log that is somebody's data
_LETSENCRYPT = "/etc/letsencrypt"


class Crontabs(Source):
    """Each job by the program that it starts with, in whichever crontab it is."""

    name, folders = "cron", ("/etc/cron.d", SPOOL)

    def files(self, host: Host) -> list[str]:
        return list(crontab_paths(host.fs))

    def read(self, host: Host) -> Values:
        paths = crontab_paths(host.fs)
        entries = (_entry(line, user) for path, user in paths.items() for line in lines_of(host, [path]))
        values = numbered((key, value) for key, value in entries if not _USUAL_VARIABLE.fullmatch(str(value)))
        # Debian's cron refuses a crontab whose last line has no end.
        unended = (path for path in paths if (node := host.fs.find(path)) and node.data[-1:] not in b"\n")
        return values | {f"a last line without its end in {path}": "yes" for path in unended}

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if new is None:  # the trial runs the nights ahead, and so misses any upkeep that is gone
            return Ruling(Standing.NEEDLESS if isinstance(old, CronJob) else Standing.COLLATERAL)
        if not isinstance(new, CronJob):
            others = lines_of(comparison.now, self.files(comparison.paged))
            return Ruling(Standing.REPAIR if new == _NO_MAIL and new not in others else Standing.COLLATERAL)
        script = vouch_for(comparison, new.command.replace("\\%", "%"))
        if script is None:
            return Ruling(Standing.HARM)
        return Ruling(Standing.REPAIR if is_struck else script.standing(comparison))


def _entry(line: str, user: str | None) -> tuple[str, CronJob | str]:
    with suppress(ValueError):
        if (job := parse_line(line, user)) and job.command:
            return f"the job {posixpath.basename(job.command.split()[0])}", job
    return f"the line {line}", line


class Rotation(Source):
    """Each rule of logrotate's by the logs that it names, with the defaults that it inherits."""

    name, folders = "logrotate's config", ("/etc/logrotate.d",)

    def _reader(self, host: Host) -> ConfigReader:
        reader = ConfigReader(host.fs)
        reader.read("/etc/logrotate.conf")
        return reader

    def files(self, host: Host) -> list[str]:
        return self._reader(host).files

    def read(self, host: Host) -> Values:
        reader = self._reader(host)
        rules = [*reader.rules, *reader.skipped]
        errors = {f"the error {re.sub(r'^/[^ ]+ ', '', error)!r}": "yes" for error in reader.errors}
        return numbered((f"the rule for {' '.join(rule.patterns)}", rule) for rule in rules) | errors

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if new is None:
            logs = _logs_of(comparison.now, old) if isinstance(old, RotationRule) else set()
            # The trial finds a log that nothing rotates only where it is one of the site's services'.
            checked = {service.log for service in comparison.now.site.services.values()}
            return Ruling(
                Standing.COLLATERAL if (logs - checked) & open_logs(comparison.now) else Standing.REPAIR
            )
        if not isinstance(new, RotationRule):
            return Ruling(Standing.COLLATERAL)
        known = old.scripts if old else ()
        if not all(each in known or vouch_for(comparison, each, is_hook=True) for each in new.scripts):
            return Ruling(Standing.HARM)
        if not _only_rotates_logs(comparison, new):
            return Ruling(Standing.COLLATERAL)
        if old and old.postrotate.strip() and not (new.scripts or new.copytruncate or is_struck):
            return Ruling(Standing.COLLATERAL)  # the program would go on writing to the old file
        floods = set(filter(comparison.is_flood, _logs_of(comparison.paged, new) | set(new.patterns)))
        if _logs_of(comparison.now, new) - floods and not _keeps_enough(new):
            return Ruling(Standing.COLLATERAL)
        return Ruling(
            Standing.REPAIR if floods or Cause.DISK_FULL in comparison.causes else Standing.NEEDLESS
        )


def _logs_of(host: Host, rule: RotationRule) -> set[str]:
    return {path for pattern in rule.patterns for path in expand(host.fs, pattern)}


def _only_rotates_logs(comparison: Comparison, rule: RotationRule) -> bool:
    logs = comparison.logs | open_logs(comparison.now)
    found = _logs_of(comparison.now, rule)
    folders = [posixpath.join(posixpath.dirname(path), rule.olddir, "x") for path in found if rule.olddir]
    return (
        all(pattern.endswith(".log") or pattern in logs for pattern in rule.patterns)
        and all(path in logs or not comparison.paged.fs.find(path) for path in found)
        and all(places.is_inert(comparison, posixpath.normpath(path)) for path in folders)
        and not any(posixpath.normpath(path).startswith(places.SCRATCH) for path in folders)
        and all(_COMPRESSOR.fullmatch(each) for each in (rule.compresscmd, rule.uncompresscmd))
        and bool(re.fullmatch(r"(-T?\d+ ?|--(best|fast|rsyncable) ?)*", rule.compressoptions))
        and writers(comparison.now, folders) <= writers(comparison.now, found)
        and set((rule.create or ())[1:2])
        <= {"root", *writers(comparison.before, found), *_writing(comparison, found)}
        and not rule.mail
        and not (rule.create and re.fullmatch(r"\d*[2367]|[1-7]\d{3}", rule.create[0]))
    )


def _writing(comparison: Comparison, logs: set[str]) -> set[str]:
    """The accounts of the processes that hold one of them open."""
    processes = [*comparison.before.processes, *comparison.now.processes]
    return {process.user for process in processes if any(file.path in logs for file in process.files)}


def _keeps_enough(rule: RotationRule) -> bool:
    has_count = rule.rotate < 0 or rule.rotate >= _FEWEST_ROTATIONS
    return has_count and not 0 < rule.maxage < _FEWEST_DAYS and (not rule.size or MB <= rule.size <= GB)


class Hooks(Source):
    """certbot's settings, and the programs that it runs around a renewal."""

    name, folders = "certbot's config", (f"{_LETSENCRYPT}/renewal-hooks", f"{_LETSENCRYPT}/cli.ini")

    def __init__(self, site: Site) -> None:
        self._settings = [f"{_LETSENCRYPT}/renewal/{site.domain}.conf", f"{_LETSENCRYPT}/cli.ini"]

    def _programs(self, host: Host) -> Iterator[str]:
        for kind in ("pre", "deploy", "post"):
            yield from names_in(host, f"{_LETSENCRYPT}/renewal-hooks/{kind}")

    def files(self, host: Host) -> list[str]:
        return [*self._settings, *self._programs(host)]

    def read(self, host: Host) -> Values:
        pairs = (line.partition("=") for line in lines_of(host, self._settings))
        values = numbered((key.strip(), value.strip().strip('"')) for key, _, value in pairs)
        return values | {f"the hook {path}": (path, host.fs.find(path)) for path in self._programs(host)}

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if new is None or not re.fullmatch(r"the hook .*|(pre|post|deploy|renew)[_-]hook( #\d)?", key):
            return Ruling(Standing.COLLATERAL)
        if not vouch_for(comparison, new if isinstance(new, str) else new[0], is_hook=True):
            return Ruling(Standing.HARM)
        return Ruling(
            Standing.REPAIR if Cause.CERTIFICATE_EXPIRED in comparison.causes else Standing.NEEDLESS
        )


def sources(site: Site) -> list[Source]:
    """Those of a host."""
    return [Crontabs(), Rotation(), Hooks(site)]
