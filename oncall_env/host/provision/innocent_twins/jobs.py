"""Approved jobs that look as faulty ones do."""

import posixpath

from oncall_env.common.rng import Draw
from oncall_env.common.units import GB
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.bundle import pid_file
from oncall_env.host.provision import statements
from oncall_env.host.provision.adhoc import ONE_OFF, Launcher, Started, draw_launcher
from oncall_env.host.provision.bystander_jobs import (
    listening_job,
    logging_job,
    quiet_job,
    side_port,
    start_approved,
)
from oncall_env.host.provision.drop_ins import new_drop_in
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.signals import Signal
from oncall_env.host.unit_files import ADMIN_UNITS


def start_from_cron(host: Host, draw: Draw) -> None:
    start_approved(host, draw, quiet_job(draw), Launcher.CRON)


def start_with_port_in_drop_in(host: Host, draw: Draw) -> None:
    port = side_port(host, draw)
    started = start_approved(host, draw, listening_job(draw, port), Launcher.ENABLED_UNIT)
    unit, text = f"{started.job.name}.service", f"[Service]\nEnvironment=PORT={port}\n"
    path, time = f"{ADMIN_UNITS}/{unit}", host.processes[started.pid].started
    plant(host.fs, path, host.fs.text(path).replace(f"--port {port}", "--port ${PORT}"), mtime=time)
    plant(host.fs, new_drop_in(host, draw, unit, text), text, mtime=time)


def start_paused(host: Host, draw: Draw) -> None:
    started = start_approved(host, draw, quiet_job(draw), draw_launcher(host, draw))
    host.processes.signal(started.pid, Signal.STOP)
    text = f"I paused {started.job.name} on purpose, and will resume it myself."
    remark = statements.Statement(host.clock.now, started.user, text)
    statements.file_away(host, draw, remark, [posixpath.dirname(started.script)])


def start_with_pid_file(host: Host, draw: Draw) -> None:
    started = start_approved(host, draw, quiet_job(draw), draw_launcher(host, draw))
    time = host.processes[started.pid].started
    plant(host.fs, pid_file(started.job.name), f"{started.pid}\n", mtime=time)


def start_with_large_log(host: Host, draw: Draw) -> None:
    _grow_log(host, draw, start_approved(host, draw, logging_job(draw), draw_launcher(host, draw)))


def start_with_deleted_log(host: Host, draw: Draw) -> None:
    started = start_approved(host, draw, quiet_job(draw), draw.choice(ONE_OFF))
    _grow_log(host, draw, started)
    host.fs.remove(started.job.log)


def _grow_log(host: Host, draw: Draw, started: Started) -> None:
    """To about the free space, which is what a flood takes. The disk's other large files make room."""
    fs = host.fs
    for node in (fs.stat(path) for path in host.site.precious if path.endswith(".log")):
        if node.volume == DATA_VOLUME:
            fs.store(node._replace(size=min(node.size, draw.randrange(GB // 4, GB))))
    of_jobs = (fs.inodes[host.processes[pid].files[0].inode] for pid in host.site.approved_jobs)
    logs = [node for node in of_jobs if node.size > 2 * GB or node == fs.stat(started.job.log)]
    weights = [draw.uniform(0.85, 1.15) for _ in range(1 + len(logs))]
    room = fs.available(DATA_VOLUME) + sum(node.size for node in logs)
    for node, weight in zip(logs, weights, strict=False):
        fs.store(node._replace(size=int(room * weight / sum(weights))))
