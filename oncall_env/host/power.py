"""Booting, rebooting and logging in."""

import contextlib
from dataclasses import dataclass, replace
from typing import NamedTuple

from oncall_env.common.units import KB, MB
from oncall_env.host import firewall
from oncall_env.host.change_log import Verb
from oncall_env.host.fstab import disk_named, read_fstab
from oncall_env.host.journal import JournalEntry
from oncall_env.host.kernel import KERNEL_ARGUMENTS, KERNEL_BANNER
from oncall_env.host.layout import Directory, plant
from oncall_env.host.machine import Host
from oncall_env.host.memory import NEVER_KILL
from oncall_env.host.processes import INIT, KTHREADD, Exit, Process
from oncall_env.host.program import Program
from oncall_env.host.signals import Signal
from oncall_env.host.unit_state import UnitPhase

REBOOT_SECONDS = 40
SSH_UNIT = "ssh.service"

_INIT = Process(
    ("/sbin/init",),
    "systemd",
    unit="init.scope",
    ppid=0,
    exe="/usr/lib/systemd/systemd",
    base_rss=12 * MB,
    oom_score_adj=NEVER_KILL,
    pid=INIT,
)
_THREADS = {
    3: "rcu_gp",
    14: "ksoftirqd/0",
    15: "rcu_preempt",
    41: "oom_reaper",
    57: "kswapd0",
    188: "jbd2/vda1-8",
}
_KERNEL = [
    _INIT,
    Process((), "kthreadd", ppid=0, base_rss=0, pid=KTHREADD),
    *(Process((), name, ppid=KTHREADD, base_rss=0, pid=pid) for pid, name in _THREADS.items()),
]


def boot(host: Host) -> None:
    """Start the kernel, load the saved firewall, start the enabled units, and queue `@reboot` jobs."""
    now = host.clock.now
    host.journal.boots.append(now)
    host.printk(KERNEL_BANNER)
    host.printk(f"Command line: {KERNEL_ARGUMENTS}")
    host.printk(f"Memory: {host.hardware.memory // KB}K available")
    host.printk(f"smp: Brought up 1 node, {host.hardware.cores} CPUs")
    for volume in host.fs.mounts():
        if volume.survives_reboot:
            device = volume.source.removeprefix("/dev/")
            host.printk(f"EXT4-fs ({device}): mounted filesystem with ordered data mode. Quota mode: none.")
    host.processes.table = {process.pid: process._replace(started=now) for process in _KERNEL}
    host.processes.last_pid = 220 + host.seed % 200
    _load_firewall(host)
    with host.changes.paused:
        host.systemd.boot()
        host.cron.boot()


def _load_firewall(host: Host) -> None:
    """Before any unit starts. Where the file is missing or wrong, everything is let in."""
    host.firewall = firewall.OPEN
    with contextlib.suppress(OSError, ValueError):
        host.firewall = firewall.parse_saved(host.fs.text(firewall.SAVED_RULES))


def reboot(host: Host) -> None:
    """Every process ends, and whatever was in memory or /tmp is gone. The operator logs in again."""
    host.changes.record(Verb.REBOOT, host.hostname)
    with host.changes.paused:
        for name, state in reversed(list(host.systemd.states.items())):
            if state.phase is UnitPhase.ACTIVE:
                host.systemd.stop(name)
        for process in host.processes:
            host.processes.remove(process.pid)
        _clear_volatile_files(host)
        host.clock.now += REBOOT_SECONDS
        host.outage_seconds += REBOOT_SECONDS
        _mount_as_in_fstab(host)
    boot(host)
    log_in(host)


def _clear_volatile_files(host: Host) -> None:
    fs = host.fs
    volatile = [volume.mountpoint for volume in fs.mounts() if volume.fstype == "tmpfs"]
    for directory in ["/tmp", *volatile]:
        with contextlib.suppress(OSError):
            for name, _ in fs.listdir(directory):
                fs.remove_tree(f"{directory}/{name}")
    with contextlib.suppress(OSError):
        plant(fs, "/run/systemd", Directory({"system": {}, "transient": {}}))


def _mount_as_in_fstab(host: Host) -> None:
    fs = host.fs
    first = {entry.target: entry for entry in reversed(read_fstab(host))}  # systemd ignores a second line
    listed = [(disk_named(host, entry.source), entry) for entry in reversed(first.values()) if entry.at_boot]
    wanted = {disk.source: entry for disk, entry in listed if disk and entry.fstype in ("auto", disk.fstype)}
    for volume in [volume for volume in fs.volumes.values() if volume.survives_reboot]:
        entry, is_root = wanted.get(volume.source), volume.root == fs.root
        # The kernel mounts the root read-only, and it stays so unless fstab lists it.
        read_only = "ro" in entry.options.split(",") if entry else is_root
        fs.volumes[volume.name] = volume._replace(options=("ro" if read_only else "rw") + volume.options[2:])
        if not is_root:
            with contextlib.suppress(OSError):
                fs.unmount(volume.name)
                if entry:
                    fs.mount(volume.name, entry.target)


class ShellJob(NamedTuple):
    """A command that the operator put in the background."""

    pid: int
    text: str
    exit: Exit | None = None


@dataclass(frozen=True)
class LoginShell(Program):
    jobs: tuple[ShellJob, ...] = ()
    last_pid: int = 0  # `$!`

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        jobs = tuple(job._replace(exit=child.exit) if job.pid == child.pid else job for job in self.jobs)
        host.processes.update(process.pid, program=replace(self, jobs=jobs))

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        return signal in (Signal.INT, Signal.TERM)  # an interactive bash ignores both


def log_in(host: Host) -> None:
    """Open the operator's SSH session."""
    server = host.systemd.main_process(SSH_UNIT)
    scope = f"session-{40 + host.seed % 300}.scope"
    session = Process(("sshd: root@pts/0",), "sshd", unit=scope, exe="/usr/sbin/sshd", base_rss=11 * MB)
    sshd = host.processes.spawn(session._replace(ppid=server.pid if server else INIT))
    shell = Process(("-bash",), "bash", "root", scope, sshd.pid, "/usr/bin/bash", "/root", tty="pts/0")
    host.shell_pid = host.processes.spawn(shell._replace(program=LoginShell())).pid
    message = (
        f"Accepted publickey for root from {host.hardware.bastion} port {40_000 + sshd.pid % 20_000} ssh2"
    )
    host.journal.written.append(JournalEntry(host.clock.now, SSH_UNIT, "sshd", sshd.pid, message))
