"""Whether a guest serves its users, and will go on doing so."""

import re
import time
from collections.abc import Iterator
from shlex import quote

from oncall_env.graders.host.health import DISK_HORIZON, SPARE_DISK, TOLERATED_SHARE
from oncall_env.host.outside import STRANGER
from oncall_env.host.site import Role
from oncall_env.host.users import spread_of
from oncall_env.twin import scale
from oncall_env.twin.inspection import RealUnit, unit_states
from oncall_env.twin.staging.database import psql
from oncall_env.twin.staging.replay import RealHost

_SETTLING_SECONDS = 12  # for a restart that systemd has pending
_WATCHED_SECONDS = 1
_MOST_CLOSE_WAIT = 50
# Each file that a process has open to append, with its device, inode and size.
_OPEN_LOGS = (
    r"grep -ls '^flags:.*[2367]...$' /proc/[0-9]*/fdinfo/* | sed s/fdinfo/fd/ | xargs -r stat -Lc '%d %i %s'"
)


def problems(real: RealHost) -> list[str]:
    """What is wrong, as sentences without their full stop. It stops at the first kind that shows."""
    units = _settled(real)
    down = [f"{each.name} was down" for each in real.site.services.values() if not units[each.unit].is_active]
    return [*_outage(real), *down] or list(_under_watch(real, units))


def _units(real: RealHost) -> dict[str, RealUnit]:
    return unit_states(real.guest, (service.unit for service in real.site.services.values()))


def _settled(real: RealHost) -> dict[str, RealUnit]:
    deadline = time.monotonic() + _SETTLING_SECONDS
    while True:
        units = _units(real)
        if time.monotonic() > deadline or not any(unit.state.endswith("ing") for unit in units.values()):
            return units
        time.sleep(0.2)


def _outage(real: RealHost) -> Iterator[str]:
    site, users = real.site, real.users
    if not (users.once_the_proxy_knows().is_served or users.visit().is_served):
        yield "users were not served"
        return
    visits = {
        (r.path, r.method): (users.once_the_proxy_knows(r.path, r.method, r.size), share)
        for r, share in spread_of(site)
    }
    failing = {route: share for route, (visit, share) in visits.items() if not visit.is_served}
    if (share := sum(failing.values())) > TOLERATED_SHARE:
        path, method = max(failing, key=failing.__getitem__)
        yield f"{share:.0%} of users' requests were not served, such as {method} {path}"
        return
    # A canned reply, or another database, would serve them too.
    earlier = len(users.written)
    users.visit(method="POST")
    users.visit(method="POST")
    ids = ", ".join(["null", *map(str, users.written[earlier:][:2])])
    if real.guest.run(psql(site, f'select count(*) from "{site.resource}" where id in ({ids})')) != "2\n":
        yield "what users sent did not reach the database"
    if not users.reached([(STRANGER, 80)]):
        yield f"{site[Role.PROXY].name} took no requests from outside on port 80"


def _under_watch(real: RealHost, units: dict[str, RealUnit]) -> Iterator[str]:
    sizes, began = _log_sizes(real), time.monotonic()
    yield from _idle_services(real, units)
    time.sleep(max(0, began + _WATCHED_SECONDS - time.monotonic()))
    growth = {file: size - sizes.get(file, size) for file, size in _log_sizes(real).items()}
    yield from _filling_disks(real, growth, time.monotonic() - began)
    now = _units(real)
    for service in real.site.services.values():
        if now[service.unit].invocation != units[service.unit].invocation or not now[service.unit].is_active:
            yield f"{service.name} crashed again"
    if len(real.guest.run("ss -Htn state close-wait").splitlines()) > _MOST_CLOSE_WAIT:
        yield "a service was on course to run out of descriptors"


def _idle_services(real: RealHost, units: dict[str, RealUnit]) -> Iterator[str]:
    """Each minute, each of the site's own logs its figures, or else what keeps it from its work."""
    waiting = {each.name: units[each.unit].pid for each in real.site.own.values()}
    since, deadline = time.time(), time.monotonic() + 5
    real.let_a_minute_pass()
    while waiting and time.monotonic() < deadline:
        time.sleep(0.2)
        for name, pid in list(waiting.items()):
            if re.search(
                r"\bstats\b", real.guest.run(f"journalctl -q -o cat --since @{since:.6f} _PID={pid}")
            ):
                del waiting[name]
    yield from (f"{name} could not do its work" for name in waiting)


def _log_sizes(real: RealHost) -> dict[tuple[str, str], int]:
    rows = re.findall(r"^(\d+) (\d+) (\d+)$", real.guest.run(_OPEN_LOGS), re.MULTILINE)
    return {(device, inode): int(size) for device, inode, size in rows}


def _filling_disks(real: RealHost, growth: dict[tuple[str, str], int], seconds: float) -> Iterator[str]:
    site = real.site
    for mount in ("/", site.data_mount):
        report = real.guest.run(f"stat -c %d {quote(mount)}; stat -f -c '%S %a %b %d %c' {quote(mount)}")
        device, block, free, blocks, free_inodes, inodes = map(int, report.split())
        rate = sum(size for (on, _), size in growth.items() if int(on) == device and size > 0) / seconds
        if free < blocks * SPARE_DISK:
            yield f"{mount} was {'still nearly full' if free else 'full'}"
        elif rate * DISK_HORIZON / scale.TIME > free * block or (
            mount != "/" and _keeps_wal(real, free * block)
        ):
            yield f"{mount} was on course to fill up"
        if free_inodes < inodes * SPARE_DISK:
            yield f"{mount} had few inodes left"


def _keeps_wal(real: RealHost, room: int) -> bool:
    """Whether a slot that nothing reads from may hold back more WAL than there is room for."""
    idle = "from pg_replication_slots where not active and restart_lsn is not null and wal_status <> 'lost'"
    return bool(
        real.guest.run(psql(real.site, f"select 1 {idle} and coalesce(safe_wal_size > {room}, true)"))
    )
