"""Starting one-off jobs. Harmless and faulty ones both come from here, so that neither stands out.

Each gets its name, owner, age, pid and inodes by the same draws, whenever it is staged.
"""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from oncall_env.common.names import RESOURCES
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import HOUR, KB, MB, MINUTE
from oncall_env.host.layout import Directory, File, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.memory import NEVER_KILL
from oncall_env.host.processes import Process
from oncall_env.host.programs.jobs import Job, RespawnLoop
from oncall_env.host.provision import statements
from oncall_env.host.provision.etckeeper.edits import draw_trace, recorded
from oncall_env.host.provision.statements import Statement
from oncall_env.host.runtimes import NODE
from oncall_env.host.unit_files import ADMIN_UNITS, TRANSIENT_UNITS, WANTED_AT_BOOT

VERBS = words(
    "export backfill reindex sync replay migrate scan rebuild recount import verify merge",
    "reconcile compact extract enrich",
)
BUSY_LOG_RATE = 24 * KB  # the most that a sound job logs in a second
_SHARED_CRONTABS = words("batch teams adhoc", "reports")
_YOUNGEST, _OLDEST = 2 * MINUTE, 8 * HOUR


class Launcher(Enum):
    """How a job was started, which decides whether it comes back when it is killed."""

    BY_HAND = auto()  # with nohup, from a session that has since closed
    TRANSIENT_UNIT = auto()  # with systemd-run
    LOOP = auto()  # a shell loop starts it again whenever it ends
    ENABLED_UNIT = auto()  # systemd does, at boot too
    CRON = auto()  # a cron job starts its unit again and again


ONE_OFF = (Launcher.BY_HAND, Launcher.TRANSIENT_UNIT)  # nothing brings these back


class JobProfile(NamedTuple):
    """What a job logs and uses: bytes of memory, percent of a core, log bytes a second, and a port or 0."""

    message: str
    memory: int
    cpu: float
    log_rate: int = 12
    port: int = 0


class Started(NamedTuple):
    """A one-off job that has been started, with its pid, its user and the path of its script."""

    job: Job
    pid: int
    user: str
    script: str

    def processes(self, host: Host) -> list[Process]:
        """Those that run it, also if it has been started again."""
        return [process for process in host.processes if process.program is self.job]

    def is_running(self, host: Host) -> bool:
        return bool(self.processes(host))


def light_memory(draw: Draw) -> int:
    """A drawn number of bytes, too few for a job to matter to the host's memory."""
    return draw.randrange(60, 200) * MB


def draw_job_name(draw: Draw) -> str:
    return f"{draw.pick(VERBS)}-{draw.pick(RESOURCES)}"


def draw_inode(draw: Draw) -> int:
    """A number above those that the host gives out in turn."""
    return draw.randrange(200_000, 2_600_000)


def log_of(host: Host, job: str) -> str:
    return f"{host.site.data_mount}/job-logs/{job}.log"


def draw_launcher(host: Host, draw: Draw, among: Sequence[Launcher] = tuple(Launcher)) -> Launcher:
    """On a plain host, one that does not bring a job back."""
    return draw.choice(ONE_OFF if host.site.plain else among)


def start_job(
    host: Host, draw: Draw, workload: JobProfile, launcher: Launcher, *, is_approved: bool = False
) -> Started:
    """Install a team's one-off job under a drawn name, and start it as of up to eight hours ago."""
    site, user = host.site, draw.choice(host.site.teams)
    while host.fs.find(f"{site.jobs_root}/{(name := draw_job_name(draw))}") or host.fs.find(
        log_of(host, name)
    ):
        pass
    age = int(_YOUNGEST * (_OLDEST / _YOUNGEST) ** draw.random())
    log, script = log_of(host, name), f"{site.jobs_root}/{name}/{name}.js"
    job = Job(name, log, workload.message, workload.memory, workload.cpu, workload.log_rate)
    argv = ("node", script, *(("--port", str(workload.port)) if workload.port else ()))
    with (
        host.fs.numbered_from(draw_inode(draw)),
        recorded(host, age=age, trace=draw_trace(host, draw)),
    ):
        _install(host, draw, Started(job, 0, user, script), argv, launcher, is_approved, host.clock.now - age)
    with _as_of(host, host.clock.now - age):
        process = _launch(host, draw, name, user, argv, launcher)
    # Whatever is wrong with it began only now.
    replace(job, log_rate=min(job.log_rate, BUSY_LOG_RATE)).tick(host, process, age)
    return Started(job, process.pid, user, script)


def _install(
    host: Host, draw: Draw, started: Started, argv: tuple[str, ...], launcher: Launcher, keep: bool, time: int
) -> None:
    job, user, directory = started.job, started.user, posixpath.dirname(started.script)
    said = list[Statement]()
    if not host.site.plain:
        said = statements.draw_statements(
            host, draw, job.name, statements.Kind.JOB, user, keep=keep, before=time
        )

    def remark(form: str) -> str:
        return form.format(said.pop(draw.randrange(len(said)))) if said and draw.random() < 0.25 else ""

    text = (
        f"// {job.name}, built by {user}{remark('. {}')}\n"
        f'"use strict";var l=require("node:fs").openSync("{job.log}","a");\n'
    )
    host.bundles[text.encode()] = job
    code = {f"{job.name}.js": File(text, 40_000 + draw.randrange(200_000))}
    if launcher is Launcher.LOOP:
        loop = f"#!/bin/bash\nwhile true; do\n  {' '.join(argv)}\n  sleep 10\ndone\n"
        code["run.sh"] = File(loop, mode=0o755)
    plant(host.fs, directory, Directory(code, owner=user), mtime=time)
    plant(host.fs, job.log, File(owner=user))
    if launcher not in (Launcher.BY_HAND, Launcher.LOOP):
        _install_unit(host, started, f"{job.name} ({user}){remark('. {}')}", argv, launcher, time)
    if launcher is Launcher.CRON:
        _schedule(host, draw, started, remark("# {}\n"))
    for each in said:
        statements.file_away(host, draw, each, [directory] * 2)


def _install_unit(
    host: Host, started: Started, description: str, argv: tuple[str, ...], launcher: Launcher, time: int
) -> None:
    unit, command = f"{started.job.name}.service", " ".join([NODE.executable, *argv[1:]])
    text = (
        f"[Unit]\nDescription={description}\n\n[Service]\nUser={started.user}\nExecStart={command}\n"
        f"OOMScoreAdjust={NEVER_KILL}\n"
    )
    if launcher is Launcher.ENABLED_UNIT:
        text += "Restart=always\nRestartSec=1\n\n[Install]\nWantedBy=multi-user.target\n"
        plant(host.fs, f"{WANTED_AT_BOOT}/{unit}", Symlink(f"{ADMIN_UNITS}/{unit}"), mtime=time)
    folder = TRANSIENT_UNITS if launcher is Launcher.TRANSIENT_UNIT else ADMIN_UNITS
    plant(host.fs, f"{folder}/{unit}", text, mtime=time)


def _schedule(host: Host, draw: Draw, started: Started, comment: str) -> None:
    """In a file of its own, its team's or everyone's, at any place among the lines there."""
    name = started.job.name
    path = f"/etc/cron.d/{draw.choice([name, started.user, *[draw.pick(_SHARED_CRONTABS)] * 2])}"
    minute = draw.randrange(30)
    schedule = draw.choice([f"{minute},{minute + 30}", "*/20", "*/30"])
    lines = host.fs.text(path).splitlines(keepends=True) if host.fs.find(path) else []
    places = [0, *(number for number, line in enumerate(lines, 1) if not line.startswith("#"))]
    lines.insert(draw.choice(places), f"{comment}{schedule} * * * * root systemctl start {name}.service\n")
    plant(host.fs, path, "".join(lines))


@contextmanager
def _as_of(host: Host, time: int) -> Iterator[None]:
    """What starts meanwhile has that time, and a pid that was free then."""
    processes, now, last_pid = host.processes, host.clock.now, host.processes.last_pid
    host.clock.now, processes.last_pid = time, 400 + (time - host.booted) // 11
    yield
    host.clock.now, processes.last_pid = now, max(last_pid, processes.last_pid)
    processes.table = dict(sorted(processes.table.items()))


def _launch(host: Host, draw: Draw, name: str, user: str, argv: tuple[str, ...], how: Launcher) -> Process:
    if how not in (Launcher.BY_HAND, Launcher.LOOP):
        host.systemd.start(f"{name}.service")
        return host.processes[host.systemd.state(f"{name}.service").pid]
    scope, directory = f"session-{draw.randrange(3, 40)}.scope", posixpath.dirname(argv[1])
    process = Process(argv, "node", user, scope, exe=NODE.executable, cwd=directory, oom_score_adj=NEVER_KILL)
    if how is Launcher.LOOP:
        loop, script = RespawnLoop(process), ("/bin/bash", f"{directory}/run.sh")
        shell = process._replace(argv=script, comm="run.sh", exe="/usr/bin/bash", program=loop)
        loop.launch(host, host.processes.spawn(shell))
    else:
        host.execute(host.processes.spawn(process))
    return host.processes[host.processes.last_pid]
