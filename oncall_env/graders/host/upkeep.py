"""Whether the nightly jobs still do their work. Without it, a host runs well for weeks and then fails."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product

from oncall_env.common.units import DAY, GB
from oncall_env.graders.host.differences.comparison import open_logs
from oncall_env.graders.host.logs import is_held, logs_of, rotation_config
from oncall_env.host import network
from oncall_env.host.certificates import Certificate
from oncall_env.host.cron import Runner
from oncall_env.host.inodes import READ, WRITE, Inode
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.programs.service.program import ServiceProgram, running_services
from oncall_env.host.provision.system_files import ROTATE_SYSLOG
from oncall_env.host.site import PUBLIC_PORT, Role
from oncall_env.host.unit_files import sources_of

# By the first of these nights any certificate is due for renewal, and by the second any log for rotation.
_UNTIL_RENEWAL, _UNTIL_ROTATION = 65 * DAY, 35 * DAY
LONGEST_WAIT = 17 * DAY  # between the runs of a job that keeps things in order: twice a month
LARGE_LOG = 8 * GB  # enough for a rule that goes by size
_READ_AT_NIGHT = (
    "/etc/logrotate.conf",
    "/etc/logrotate.d",
    "/var/lib/logrotate",
    *(proxy.folder for proxy in PROXIES.values()),
    "/etc/letsencrypt",
    *(f"/etc/cron.{period}" for period in ("hourly", "daily", "weekly", "monthly")),
    ROTATE_SYSLOG,
    network.HOSTS,
    network.RESOLV_CONF,
)


def nights_differ(before: Host, host: Host) -> bool:
    """Whether the jobs and timers might do anything else than before the fault. To run them is slow."""
    return _nightly_inputs(host) != _nightly_inputs(before)


def _nightly_inputs(host: Host) -> tuple[object, ...]:
    host.cron.next_due()  # which reads the crontabs again
    trees = [path for path in _READ_AT_NIGHT if host.fs.find(path)]
    texts = [node.data for path in trees for _, node in host.fs.walk(path)]
    places = {(service.config.log_file, service.config.sessions) for service in running_services(host)}
    timers = [(each.settings, sources_of(host.fs, each.triggers)) for each in host.timers.running().values()]
    return host.cron.due.keys(), timers, texts, places, host.firewall.rules, host.firewall.policies


def neglected(before: Host, host: Host, runner: Runner) -> Iterator[str]:
    """Found by running the regular jobs and timers on a copy, on two nights far ahead."""
    later = host.fork()
    with later.changes.paused:
        certificate, session = _served_certificate(later), _new_session(later)
    _run_jobs_after(later, _UNTIL_RENEWAL, runner)
    # Only now, or the reload after a renewal would hide a rotation that leaves the proxy on its old log.
    with later.changes.paused:
        logs = _grown_logs(before, later)
    grown = {path: log for path in chain(*logs) if (log := later.fs.find(path))}
    _run_jobs_after(later, _UNTIL_ROTATION, runner)
    if _served_certificate(later) == certificate:
        yield f"nothing would renew the certificate that {host.site[Role.PROXY].name} serves"
    if session and later.fs.find(session):
        yield "nothing would prune old sessions"
    for paths in logs:
        if not any(_was_rotated(grown[path], later.fs.find(path)) for path in paths if path in grown):
            yield f"nothing would rotate {paths[0]}"
    for path in grown:
        if is_held(host, path) and not is_held(later, path):
            yield f"after a rotation, its program would no longer write to {path}"
        if gained := _granted(later, path) - _granted(host, path) - _granted(before, path):
            yield f"a rotation would open {path} to {min(gained)[0]}"


def _run_jobs_after(host: Host, seconds: int, runner: Runner) -> None:
    host.clock.now += seconds
    host.cron.queue_every_job(LONGEST_WAIT)
    host.timers.run_every_timer(LONGEST_WAIT)
    host.cron.run_queue(runner)


def _granted(host: Host, path: str) -> set[tuple[str, int]]:
    """Each account that can read or write the file, and which."""
    granted = set()
    for user, access in product(host.accounts.users.values(), (READ, WRITE)):
        with suppress(OSError):
            host.fs.access(path, user, access)
            granted.add((user.name, access))
    return granted


def _served_certificate(host: Host) -> Certificate | None:
    proxy = host.systemd.main_process(host.site[Role.PROXY].unit)
    return proxy.program.certificate(PUBLIC_PORT) if proxy else None


def _new_session(host: Host) -> str | None:
    app = host.systemd.main_process(host.site[Role.APP].unit)
    if app and isinstance(app.program, ServiceProgram):
        with suppress(OSError):
            return host.fs.open_for_writing(f"{app.program.config.sessions}/sess_{host.seed:012x}")[0]
    return None


def _grown_logs(before: Host, host: Host) -> list[tuple[str, ...]]:
    """Where each service logs, and where it used to: a rule for either will do. Then the system's logs."""
    moved = {service.build.name: service.config.log_file for service in running_services(host)}
    logs = [tuple({moved.get(each.name, each.log): 0, each.log: 0}) for each in host.site.services.values()]
    rotated = set().union(*(logs_of(before, rule) for rule in rotation_config(before).rules))
    logs += [(path,) for path in sorted(rotated & open_logs(before) - set(chain(*logs)))]
    for name, volume in host.fs.volumes.items():
        host.fs.volumes[name] = volume._replace(size=volume.size + 100 * LARGE_LOG)
    for path in chain(*logs):
        with suppress(OSError):
            host.fs.log(host.fs.open_for_writing(path)[1].number, b"", LARGE_LOG)
    return logs


def _was_rotated(grown: Inode, now: Inode | None) -> bool:
    """Told by the log itself, since a rule may give the copy any name and place."""
    return now is None or now.number != grown.number or now.size < grown.size
