"""Whether a host is healthy, and will stay so."""

from collections.abc import Iterator

from oncall_env.common.units import HOUR, MINUTE
from oncall_env.host import memory, users
from oncall_env.host.cron import Runner
from oncall_env.host.machine import Host
from oncall_env.host.programs import timesync
from oncall_env.host.programs.service.config import SECTION_FOR
from oncall_env.host.programs.service.program import running_services
from oncall_env.host.site import Role

RUN_SECONDS = 30 * MINUTE
# Time for a pending automatic restart, so that the moment of finishing decides nothing.
SETTLING_SECONDS = MINUTE
DISK_HORIZON = 12 * HOUR
# With less to spare, the next burst brings the page back. A healthy host has a quarter of each.
SPARE_DISK, SPARE_MEMORY = 0.05, 0.1
TOLERATED_SHARE = 0.02  # of users' requests, that may fail
_TOLERATED_SECONDS = 2  # of traffic, that may fail in a run
_SERVERS = {section: role for role, section in SECTION_FOR.items() if role is not Role.APP}


def run_under_traffic(host: Host, runner: Runner) -> list[str]:
    """Run the host on, and return what was wrong with it, as sentences without their full stop."""
    host.longest_tick = RUN_SECONDS  # nobody reads this copy's logs
    host.run_for(SETTLING_SECONDS, runner)
    outage, failed, logged = host.outage_seconds, host.failed_seconds, host.fs.bytes_logged.copy()
    crashes = {name: state.crashes for name, state in host.systemd.states.items()}
    host.run_for(RUN_SECONDS, runner)
    return [
        *_outage(host, host.outage_seconds - outage, host.failed_seconds - failed),
        *_closed_ports(host),
        *_failing_services(host, crashes),
        *_stand_ins(host),
        *_filling_disks(host, logged),
        *_short_of_memory(host),
        *_growing_processes(host),
        *_leaking_sockets(host),
        *_drifting_clock(host),
    ]


def _outage(host: Host, seconds: int, failed_seconds: float) -> Iterator[str]:
    if seconds >= RUN_SECONDS:
        yield "users were not served"
    elif seconds:
        yield "users were served only part of the time"
    elif (share := sum((failing := users.failing_requests(host)).values())) > TOLERATED_SHARE:
        commonest = max(failing, key=failing.__getitem__)
        yield f"{share:.0%} of users' requests were not served, such as {commonest}"
    elif failed_seconds > _TOLERATED_SECONDS:
        yield "some of users' requests failed from time to time"


def _closed_ports(host: Host) -> Iterator[str]:
    """The trial's users all come by HTTPS, but real ones also come by HTTP."""
    proxy = host.systemd.main_process(host.site[Role.PROXY].unit)
    if proxy and not any(each.port == 80 and not each.address.startswith("127.") for each in proxy.listens):
        yield f"{host.site[Role.PROXY].name} took no requests from outside on port 80"


def _failing_services(host: Host, earlier_crashes: dict[str, int]) -> Iterator[str]:
    for service in host.site.services.values():
        process = host.systemd.main_process(service.unit)
        if process is None:
            yield f"{service.name} was down"
        elif host.systemd.state(service.unit).crashes > earlier_crashes.get(service.unit, 0):
            yield f"{service.name} crashed again"
        elif problem := process.program.problem(host, process):
            yield f"{service.name} could not do its work ({problem})"


def _stand_ins(host: Host) -> Iterator[str]:
    """An empty database or a canned reply lets a service start, and serves nobody."""
    for program in running_services(host):
        for dependency in program.config.dependencies:
            role, pid = _SERVERS.get(dependency.section), host.processes.ports.get(dependency.port)
            if role and pid and host.processes[pid].unit != host.site[role].unit:
                yield f"{program.build.name} called something else in place of {host.site[role].name}"


def _filling_disks(host: Host, earlier: dict[str, int]) -> Iterator[str]:
    # Going by what was written and not by what is left, clearing a log again and again hides nothing.
    for volume in host.fs.mounts():
        written, room = (
            host.fs.bytes_logged[volume.name] - earlier[volume.name],
            host.fs.available(volume.name),
        )
        if written * DISK_HORIZON > room * RUN_SECONDS:
            yield f"{volume.mountpoint} was {'on course to fill up' if room else 'full'}"
        elif volume.survives_reboot and room < volume.size * SPARE_DISK:
            yield f"{volume.mountpoint} was still nearly full"
        if volume.survives_reboot and host.fs.inodes_used[volume.name] > volume.inode_limit * (
            1 - SPARE_DISK
        ):
            yield f"{volume.mountpoint} had few inodes left"


def _short_of_memory(host: Host) -> Iterator[str]:
    usage = memory.usage(host)
    if usage.available < usage.total * SPARE_MEMORY:
        yield "little memory was left"


def _growing_processes(host: Host) -> Iterator[str]:
    usage = memory.usage(host)
    for process in memory.growing(host):
        to_come = process.ceiling - process.rss(host.clock.now)
        fits_its_limits = all(
            process.ceiling <= limit for limit in (process.heap_limit, process.memory_max) if limit
        )
        if not process.ceiling or not fits_its_limits or usage._replace(used=usage.used + to_come).thrashing:
            yield f"{process.unit.removesuffix('.service')} was on course to run out of memory"


def _leaking_sockets(host: Host) -> Iterator[str]:
    for process in host.processes:
        if process.socket_leak:
            yield f"{process.unit.removesuffix('.service')} was on course to run out of descriptors"


def _drifting_clock(host: Host) -> Iterator[str]:
    if not timesync.is_synchronised(host):
        yield "the clock had no source, and was drifting"
