"""Starting one-off jobs. Harmless and faulty ones both come from here, so neither stands out by name."""

import posixpath
from enum import Enum, auto
from typing import NamedTuple

from oncall_env.common.rng import Draw, words
from oncall_env.common.units import MB
from oncall_env.host.layout import Directory, File, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.memory import NEVER_KILL
from oncall_env.host.processes import Process
from oncall_env.host.programs import node
from oncall_env.host.programs.jobs import Job, RespawnLoop
from oncall_env.host.provision.plan import TEAMS
from oncall_env.host.unit_files import ADMIN_UNITS, TRANSIENT_UNITS, WANTED_AT_BOOT

VERBS = words("export backfill reindex sync replay migrate scan rebuild", "reconcile compact extract enrich")
NOUNS = words("events users images metrics history feeds labels sessions", "receipts regions badges surveys")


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

    def is_running(self, host: Host) -> bool:
        return self.pid in host.processes and host.processes[self.pid].program is self.job


def light_memory(draw: Draw) -> int:
    """A drawn number of bytes, too few for a job to matter to the host's memory."""
    return draw.randrange(60, 200) * MB


def start_job(host: Host, draw: Draw, workload: JobProfile, launcher: Launcher) -> Started:
    """Install and start a team's one-off job under a drawn name. Returns its pid, user and script."""
    site, user = host.site, draw.pick(TEAMS)
    while host.fs.find(directory := f"{site.jobs_root}/{draw.pick(VERBS)}-{draw.pick(NOUNS)}"):
        pass
    name = posixpath.basename(directory)
    log = f"{site.data_mount}/job-logs/{name}.log"
    job = Job(name, log, workload.message, workload.memory, workload.cpu, workload.log_rate)
    text = f'// {name}, built by {user}\n"use strict";var l=require("node:fs").openSync("{log}","a");\n'
    host.bundles[text.encode()] = job
    script = f"{directory}/{name}.js"
    plant(
        host.fs,
        directory,
        Directory({f"{name}.js": File(text, 40_000 + draw.randrange(200_000))}, owner=user),
    )
    plant(host.fs, log, File(owner=user))

    argv = ("node", script, *(("--port", str(workload.port)) if workload.port else ()))
    host.processes.skip_pids(draw.randrange(5, 60))
    if launcher not in (Launcher.BY_HAND, Launcher.LOOP):
        unit = _install_unit(host, name, user, argv, launcher)
        host.systemd.start(unit)
        return Started(job, host.systemd.state(unit).pid, user, script)
    scope = f"session-{draw.randrange(3, 40)}.scope"
    process = Process(argv, "node", user, scope, exe=node.EXECUTABLE, cwd=directory, oom_score_adj=NEVER_KILL)
    if launcher is Launcher.LOOP:
        _start_loop(host, process)
    else:
        host.execute(host.processes.spawn(process))
    return Started(job, host.processes.last_pid, user, script)


def _install_unit(host: Host, name: str, user: str, argv: tuple[str, ...], launcher: Launcher) -> str:
    unit = f"{name}.service"
    command = " ".join([node.EXECUTABLE, *argv[1:]])
    text = (
        f"[Unit]\nDescription={name} ({user})\n\n[Service]\nUser={user}\nExecStart={command}\n"
        f"OOMScoreAdjust={NEVER_KILL}\n"
    )
    if launcher is Launcher.CRON:
        plant(host.fs, f"/etc/cron.d/{user}", f"*/5 * * * * root systemctl start {unit}\n")
    if launcher is Launcher.ENABLED_UNIT:
        text += "Restart=always\nRestartSec=1\n\n[Install]\nWantedBy=multi-user.target\n"
        plant(host.fs, f"{WANTED_AT_BOOT}/{unit}", Symlink(f"{ADMIN_UNITS}/{unit}"))
    plant(host.fs, f"{TRANSIENT_UNITS if launcher is Launcher.TRANSIENT_UNIT else ADMIN_UNITS}/{unit}", text)
    return unit


def _start_loop(host: Host, command: Process) -> None:
    path = f"{command.cwd}/run.sh"
    text = f"#!/bin/bash\nwhile true; do\n  {command.command_line}\n  sleep 10\ndone\n"
    plant(host.fs, path, File(text, mode=0o755, owner=command.user))
    loop = RespawnLoop(command)
    shell = command._replace(argv=("/bin/bash", path), comm="run.sh", exe="/usr/bin/bash", program=loop)
    loop.launch(host, host.processes.spawn(shell))
