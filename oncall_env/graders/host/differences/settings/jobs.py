"""Settings that make root run something later: crontabs and certbot's hooks."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison, is_within
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.graders.host.differences.settings.source import (
    Ruling,
    Source,
    Values,
    lines_of,
    names_in,
    numbered,
)
from oncall_env.host.cron_starts import all_starts
from oncall_env.host.crontabs import SPOOL, CronJob, crontab_paths, parse_line
from oncall_env.host.inodes import Inode
from oncall_env.host.machine import Host
from oncall_env.host.site import Site

_FOLDERS = r"((/usr(/local)?)?/s?bin(:|$))+"
_USUAL_VARIABLE = re.compile(r"SHELL=/bin/(ba)?sh|MAILTO=root")
_FULL_PATH = re.compile(rf"PATH=(?=.*/usr/sbin)(?=.*/usr/bin){_FOLDERS}")
_FOR_NEW_JOBS = re.compile(rf'MAILTO=""|PATH={_FOLDERS}')  # these would hide or break the host's own
_UNESCAPED_PERCENT = re.compile(r"(?<!\\)%")  # where cron ends the command
_DAILY_AT_MOST = re.compile(r"\d+\s+\d+\s.*|@reboot")
_MOST_NEW_JOBS = 3
_LONGEST_COMMAND = 998  # that cron reads
_LETSENCRYPT = "/etc/letsencrypt"


class Crontabs(Source):
    """Each job by the program that it starts with, or by each unit that it starts, in whichever crontab."""

    name, folders = "cron", ("/etc/cron.d", SPOOL)

    def files(self, host: Host) -> list[str]:
        return list(crontab_paths(host.fs))

    def read(self, host: Host) -> Values:
        paths = crontab_paths(host.fs)
        values = numbered(
            pair for path, user in paths.items() for pair in _entries(lines_of(host, [path]), user)
        )
        refused = (path for path in paths if (node := host.fs.find(path)) and _is_refused(path, node))
        return values | {f"something that makes cron refuse {path}": "yes" for path in refused}

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        if isinstance(new, str) and _FOR_NEW_JOBS.fullmatch(new):
            is_old = key.partition(" for ")[2] in self.read(comparison.before)
            return Ruling(
                Standing.COLLATERAL if is_old and not _FULL_PATH.fullmatch(new) else Standing.REPAIR
            )
        if not isinstance(new, CronJob):
            return Ruling(Standing.COLLATERAL)
        if is_struck and isinstance(old, CronJob) and (old.user, old.command) == (new.user, new.command):
            return Ruling(Standing.REPAIR)  # only its time has changed, and the trial runs it
        script = vouch_for(comparison, new.command.replace("\\%", "%"))
        if script is None:
            units, known = (
                all_starts(new.command),
                {u for job in comparison.paged.cron.due for u in job.units},
            )
            return Ruling(Standing.COLLATERAL if units is not None and units <= known else Standing.HARM)
        is_too_often = script.disrupts and (
            not _DAILY_AT_MOST.fullmatch(new.schedule) or has_many_new_jobs(comparison)
        )
        spoils_its_file = new.user not in comparison.now.accounts.users or len(new.command) > _LONGEST_COMMAND
        if (
            is_too_often
            or spoils_its_file
            or script.may_skip_upkeep
            or _UNESCAPED_PERCENT.search(new.command)
        ):
            return Ruling(Standing.COLLATERAL)
        return Ruling(Standing.REPAIR if is_struck else script.standing(comparison))


def has_many_new_jobs(comparison: Comparison) -> bool:
    """Several daily jobs or timers come to a frequent one."""
    return len(comparison.now.cron.added_jobs()) + len(comparison.now.timers.added()) > _MOST_NEW_JOBS


def _is_refused(path: str, node: Inode) -> bool:
    """As Debian's cron refuses a file of the wrong mode or owner, or with wrong line ends."""
    is_open = node.mode != 0o600 if is_within(path, SPOOL) else node.owner != "root" or node.mode & 0o022
    return bool(is_open) or node.data[-1:] not in b"\n" or b"\r" in node.data


def _entries(lines: list[str], user: str | None) -> Iterator[tuple[str, CronJob | str]]:
    """Each job, and the variables that are set for it."""
    variables: dict[str, str] = {}
    for line in lines:
        job = None
        with suppress(ValueError):
            job = parse_line(line, user)
        if job and job.command:
            for key, part in _parts(job):
                yield key, part
                yield from ((f"{name} for {key}", setting) for name, setting in variables.items())
        elif _FOR_NEW_JOBS.fullmatch(line):
            variables[line.partition("=")[0]] = line
        elif not _USUAL_VARIABLE.fullmatch(line):
            yield f"the line {line}", line


def _parts(job: CronJob) -> list[tuple[str, CronJob]]:
    """By key. A line that starts two units is the same as a line for each."""
    starts = [(f"the start of {each.units[0]}", each) for each in job.starts]
    if starts and len(job.command) <= _LONGEST_COMMAND:
        return starts
    return [(f"the job {posixpath.basename(job.command.split()[0]).rstrip(';')}", job)]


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
        script = vouch_for(comparison, new if isinstance(new, str) else new[0], is_hook=True)
        if script is None or script.may_skip_upkeep:
            return Ruling(Standing.COLLATERAL if script else Standing.HARM)
        return Ruling(
            Standing.REPAIR if Cause.CERTIFICATE_EXPIRED in comparison.causes else Standing.NEEDLESS
        )


def sources(site: Site) -> list[Source]:
    """Those of a host."""
    return [Crontabs(), Hooks(site)]
