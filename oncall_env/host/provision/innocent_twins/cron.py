"""Cron lines that were commented out for a good reason."""

import posixpath

from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.units import DAY
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.etckeeper.edits import draw_trace, recorded
from oncall_env.host.provision.surroundings import PRUNING_JOB

_FILES = words("cleanup tidy housekeeping", "purge")
_EXCUSES = Pool(("off for now", "disabled", "do we still need this?", "paused"), ("turned off",))


def commented_out(draw: Draw, line: str) -> str:
    """With a remark above it that explains nothing."""
    return f"# {draw.pick(_EXCUSES)} (CHG-{draw.randrange(1000, 9999)})\n#{line}"


def draw_time_off(draw: Draw) -> int:
    """How many seconds ago a line was commented out."""
    return draw.randrange(20 * DAY, 60 * DAY)


def add_retired_line(host: Host, draw: Draw) -> None:
    """It would delete what must be kept: the sessions of people who are logged in, or the only dump."""
    dumps = posixpath.dirname(next(each for each in host.site.precious if each.endswith(".dump")))
    recent = draw.choice(["-mtime -1", f"-mmin +{draw.choice([1, 5, 10])}"])
    path, files = PRUNING_JOB, f"{host.site.sessions} -type f {recent}"
    if draw.random() < 0.3:
        path, files = f"/etc/cron.d/{draw.pick(_FILES)}", f"{dumps} -type f -mmin +60"
    schedule = draw.choice(["20 2", f"{draw.randrange(0, 60, 5)} {draw.randrange(1, 5)}"])
    parts = [commented_out(draw, f"{schedule} * * * root find {files} -delete\n")]
    parts.insert(draw.randrange(2), host.fs.text(path) if host.fs.find(path) else "")
    with recorded(host, age=draw_time_off(draw), trace=draw_trace(host, draw)):
        plant(host.fs, path, "".join(parts))
