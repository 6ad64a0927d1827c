"""Reading crontabs, and working out when their jobs are due."""

import posixpath
import re
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from oncall_env.host.cron_starts import START, names_in, timed_starts
from oncall_env.host.inodes import FileType, Inode, settings_of
from oncall_env.host.tree import Tree

SPOOL = "/var/spool/cron/crontabs"
AT_BOOT = "@reboot"
NEVER = 2**62
# How Debian's own scripts begin. They end there, so it would be a waste to run them.
LEFT_TO_A_TIMER = "#!/bin/sh\n\nif [ -d /run/systemd/system ]; then\n    exit 0\nfi\n"
_RUNS_AHEAD = 8
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_SCHEDULED = re.compile(r"(@\w+|(?:\S+\s+){4}\S+)\s+(\S.*)")
_FILE_NAME = re.compile(r"[\w-]+", re.ASCII)  # so backups such as `job~` and `job.bak` do not run
_RUN_PARTS = re.compile(
    r"(?:test -x /usr/sbin/anacron \|\| \{ )?cd / && run-parts --report (/etc/cron\.\w+)(?:; \})?"
)
_NOT_A_JOB = re.compile(r"$|#|\w+\s*=")


class CronJob(NamedTuple):
    schedule: str
    user: str
    command: str
    is_part: bool = False  # a script that another job runs with run-parts, or one of its starts
    delay: int = 0  # of such a start, in seconds

    @property
    def directory(self) -> str | None:
        """The one whose scripts it runs, if it is such a line of Debian's /etc/crontab."""
        found = _RUN_PARTS.fullmatch(self.command)
        return found[1] if found else None

    @property
    def units(self) -> list[str]:
        """Those that it starts, if that is all that it does."""
        found = re.fullmatch(START, re.sub(r"[ \t]+", " ", self.command), re.ASCII)
        return names_in(found[1]) if found else []

    @property
    def starts(self) -> list["CronJob"]:
        """A job for each unit, if it only starts units at known times."""
        starts = timed_starts(self.command)
        return [self._replace(command=f"systemctl start {unit}", delay=delay) for unit, delay in starts]

    @property
    def runs_in_parts(self) -> bool:
        """Each part is then a job by itself, so that time can pass between two."""
        return bool(self.directory or (timed_starts(self.command) and not self.units))

    def next_run(self, after: int) -> int:
        return min(NEVER, next_run(self.schedule, after - self.delay) + self.delay)

    def next_runs(self, after: int) -> list[int]:
        """As many as take a nightly job through a whole week."""
        runs = [after]
        while len(runs) <= _RUNS_AHEAD and (due := self.next_run(runs[-1])) < NEVER:
            runs.append(due)
        return runs[1:]


def parts_in(fs: Tree, directory: str, *, executable: bool = True) -> list[str]:
    """The names of the files that run-parts takes."""
    folder = fs.find(directory)
    names = sorted(filter(_FILE_NAME.fullmatch, folder.entries if folder else ()))
    files = ((name, fs.find(f"{directory}/{name}")) for name in names)
    return [
        name
        for name, node in files
        if node and node.kind is FileType.FILE and (node.mode & 0o111 or not executable)
    ]


def with_parts(fs: Tree, job: CronJob) -> list[CronJob]:
    """A job and its parts, so that a script which is added to its directory is an added job."""
    if not job.directory:
        return [job, *(each._replace(is_part=True) for each in job.starts if job.runs_in_parts)]
    names = parts_in(fs, job.directory)
    paths = (f"{job.directory}/{name}" for name in names)
    scripts = (path for path in paths if not fs.stat(path).data.startswith(LEFT_TO_A_TIMER.encode()))
    return [job, *(job._replace(command=path, is_part=True) for path in scripts)]


def parse_line(line: str, user: str | None) -> CronJob | None:
    """The job on one line of a crontab, if any. A system crontab (no `user`) names one on each line."""
    if _NOT_A_JOB.match(line.strip()):
        return None
    match = _SCHEDULED.fullmatch(line.strip())
    if not match:
        raise ValueError("bad command")
    schedule, command = _SHORTHANDS.get(match[1], match[1]), match[2]
    if user is None:
        user, command = [*command.split(maxsplit=1), ""][:2]
    return CronJob(schedule, user, command)


@lru_cache(maxsize=256)
def next_run(schedule: str, after: int) -> int:
    """Raises ValueError for a schedule that cron would reject."""
    if schedule == AT_BOOT:
        return NEVER
    try:
        moment = next(CronSim(schedule, datetime.fromtimestamp(after, UTC).replace(tzinfo=None)), None)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    return int(moment.replace(tzinfo=UTC).timestamp()) if moment else NEVER


def crontab_paths(fs: Tree) -> dict[str, str | None]:
    """The path of each crontab that cron reads, with its user, or None for a system crontab."""
    system, spool = fs.find("/etc/cron.d"), fs.find(SPOOL)
    paths: dict[str, str | None] = {"/etc/crontab": None}
    paths |= {
        f"/etc/cron.d/{name}": None for name in filter(_FILE_NAME.fullmatch, system.entries if system else ())
    }
    return paths | {f"{SPOOL}/{name}": name for name in (spool.entries if spool else ())}


class Crontab(NamedTuple):
    """Its jobs, or else what cron logs as it ignores the whole file."""

    jobs: tuple[CronJob, ...] = ()
    refusal: str = ""


def read_crontabs(fs: Tree, users: Container[str]) -> Iterator[Crontab]:
    found = [(path, node, user) for path, user in crontab_paths(fs).items() if (node := fs.find(path))]
    for data, (path, node, user) in zip(settings_of(node for _, node, _ in found), found, strict=True):
        name = user or ("*system*" if path == "/etc/crontab" else f"*system*{posixpath.basename(path)}")
        try:
            jobs = tuple(_jobs_in(data.decode(errors="replace"), user, users))
        except ValueError as error:
            syntax = f"({name}) ERROR (Syntax error, this crontab file will be ignored)"
            crontab = Crontab(refusal=f"Error: {error}; while reading {path}\n{syntax}")
        else:
            crontab = Crontab(jobs)
        flaw = _flaw_of_file(path, node, user, users)
        yield Crontab(refusal=f"({name}) {flaw}") if flaw else crontab


def _jobs_in(text: str, owner: str | None, users: Container[str]) -> Iterator[CronJob]:
    for job in filter(None, (parse_line(line, owner) for line in text.splitlines())):
        next_run(job.schedule, 0)  # only to check it, so always with the same time, which is cached
        if job.user not in users or not job.command:
            raise ValueError("bad command" if job.user in users else "bad username")
        yield job


def _flaw_of_file(path: str, node: Inode, user: str | None, users: Container[str]) -> str | None:
    shown = f"crontabs/{user}" if user else path
    if user and user not in users:
        return "ORPHAN (no passwd entry)"
    if node.owner not in ("root", user):
        return f"WRONG FILE OWNER ({shown})"
    if node.mode != 0o600 if user else node.mode & 0o022:
        return f"INSECURE MODE ({'mode 0600 expected' if user else 'group/other writable'}) ({shown})"
    last = node.settings.rpartition(b"\n")[2].strip()
    if last and not last.startswith(b"#"):
        return "ERROR (Missing newline before EOF, this crontab file will be ignored)"
    return None
