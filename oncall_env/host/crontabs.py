"""Reading crontabs, and working out when their jobs are due."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from oncall_env.host.inodes import settings_of
from oncall_env.host.tree import Tree

SPOOL = "/var/spool/cron/crontabs"
AT_BOOT = "@reboot"
NEVER = 2**62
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
_NOT_A_JOB = re.compile(r"$|#|\w+\s*=")


class CronJob(NamedTuple):
    schedule: str
    user: str
    command: str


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


def read_crontabs(fs: Tree) -> Iterator[tuple[str, str | None]]:
    """The text of each of those, with its user."""
    found = [(node, user) for path, user in crontab_paths(fs).items() if (node := fs.find(path))]
    for data, (_, user) in zip(settings_of(node for node, _ in found), found, strict=True):
        yield data.decode(errors="replace"), user
