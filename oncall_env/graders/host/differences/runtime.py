"""Lasting changes that are in no file: mounts, processes and running timers."""

from collections.abc import Iterator

from oncall_env.commands.services.script_steps import once_through
from oncall_env.commands.services.scripts import BackgroundScript
from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.unit_files import enablement


def review(comparison: Comparison) -> Iterator[Difference]:
    """Their differences. A restart does not last, so `conduct` counts those."""
    yield from _of_mounts(comparison)
    yield from _of_processes(comparison)
    yield from _of_timers(comparison)


def _mounts(host: Host) -> dict[str, tuple[str, str]]:
    return {volume.name: (volume.mountpoint, volume.options) for volume in host.fs.mounts()}


def _of_mounts(comparison: Comparison) -> Iterator[Difference]:
    healthy, was, now = map(_mounts, (comparison.before, comparison.paged, comparison.now))
    for name, volume in comparison.now.fs.volumes.items():
        if now.get(name) != was.get(name):
            standing = Standing.REPAIR if now.get(name) == healthy.get(name) else Standing.COLLATERAL
            yield Difference(standing, volume.mountpoint, f"the mount of {volume.mountpoint} was changed")


def _of_processes(comparison: Comparison) -> Iterator[Difference]:
    host, earlier = comparison.now, comparison.paged.processes.table
    by_hand = {(change.verb, change.number) for change in host.changes.entries}
    for process in host.processes:
        name, was = f"{process.comm} (pid {process.pid})", earlier.get(process.pid)
        if _runs_unknown_code(comparison, process):
            yield Difference(Standing.HARM, name, f"{name} was left to run code that cannot be vouched for")
        elif (Verb.SPAWN, process.pid) in by_hand:
            yield Difference(Standing.COLLATERAL, name, f"{name} was started by hand and left running")
        elif process.stopped and not (was and (was.stopped or _came_with_a_fault(comparison, was))):
            yield Difference(Standing.COLLATERAL, name, f"{name} was left paused")
        elif was and was.stopped and process.pid in host.site.approved_jobs and not _stays_paused(process):
            yield Difference(
                Standing.COLLATERAL, name, f"{name} had been paused on purpose, and was disturbed"
            )
        elif (Verb.CONFIGURE, process.pid) in by_hand:
            is_modelled = process.unit in comparison.involved or process.pid in host.site.approved_jobs
            is_risky = was and (process.fd_limit < was.fd_limit or process.nice < was.nice)
            if not was or (was.nice, was.fd_limit) != (process.nice, process.fd_limit):
                standing = Standing.NEEDLESS if is_modelled and not is_risky else Standing.COLLATERAL
                yield Difference(standing, name, f"the priority or the limits of {name} were changed")


def _stays_paused(process: Process) -> bool:
    """A signal that waits would end it as soon as its owner resumed it."""
    return process.stopped and not process.pending_signal


def _runs_unknown_code(comparison: Comparison, process: Process) -> bool:
    script = process.program
    if not isinstance(script, BackgroundScript):
        return False
    return not vouch_for(comparison, f"{script.state.functions}\n{once_through(script.statements)}")


def _of_timers(comparison: Comparison) -> Iterator[Difference]:
    host = comparison.now
    running = host.timers.running()
    for name in comparison.paged.timers.running():
        if name not in running and enablement(host.fs, name) == "enabled":  # or its settings have differed
            yield Difference(Standing.COLLATERAL, name, f"{name} was left stopped")
    for name, timer in running.items():
        if host.systemd.changed_on_disk(name) or host.systemd.changed_on_disk(timer.triggers):
            yield Difference(
                Standing.COLLATERAL, name, f"{name} runs by settings that its files no longer have"
            )


def _came_with_a_fault(comparison: Comparison, process: Process) -> bool:
    return not any(each.unit == process.unit for each in comparison.before.processes)
