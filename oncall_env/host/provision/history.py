"""Old errors that never mattered. They are written only if somebody reads them."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from oncall_env.common.rng import Pool, Streams
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host import cron
from oncall_env.host.accounts import Accounts
from oncall_env.host.crontabs import crontab_paths, next_run, parse_line
from oncall_env.host.inodes import Deferred, Inode
from oncall_env.host.journal import KERNEL, JournalEntry, Priority
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres, redis
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.service.program import ServiceProgram
from oncall_env.host.site import Role

ROTATION_STATE = "/var/lib/logrotate/status"
_LINES_PER_UNIT = (1, 4, 10, 30)  # by noise
_LINE_SIZE = 900  # a file holds more of them than it stores

_KERNEL = Pool(
    (
        "TCP: request_sock_TCP: Possible SYN flooding on port 80. Sending cookies.",
        "hrtimer: interrupt took {n}000 ns",
        "convert[{n}]: segfault at 0 ip 00007f3a{n}c41e sp 00007ffd{n}9a10 error 4 in libc.so.6",
        "Memory cgroup out of memory: Killed process {n} (apt-get) total-vm:912440kB, anon-rss:52{n}kB",
    ),
    (
        "perf: interrupt took too long ({n} > 2500), lowering sample rate",
        "nf_conntrack: table full, dropping packet",
    ),
)
_SSH = Pool(
    (
        "Invalid user admin from 192.0.2.{octet} port {n}",
        "error: kex_exchange_identification: Connection closed by remote host",
        "banner exchange: Connection from 192.0.2.{octet} port {n}: invalid format",
    ),
    (
        "Connection reset by 192.0.2.{octet} port {n} [preauth]",
        "error: maximum authentication attempts exceeded [preauth]",
    ),
)
_DATABASE = Pool(
    (
        'duplicate key value violates unique constraint "idx_{n}"',
        "canceling statement due to statement timeout",
        "value too long for type character varying(64)",
    ),
    ("deadlock detected", "could not serialize access due to concurrent update"),
)
_CACHE = Pool(
    (
        "WARNING Memory overcommit must be enabled!",
        "WARNING: The TCP backlog setting of 511 cannot be enforced.",
    ),
    ("Client id={n} closed for overcoming of output buffer limits.",),
)
_SERVICE = Pool(
    (
        "request aborted by client after {n} ms",
        "ValidationError: body.quantity must be a positive integer",
        "webhook delivery timed out, retry {octet} succeeded",
        "rejected expired session cookie",
    ),
    (
        "payload of request {n} is not valid UTF-8",
        "rate limit hit for key {n}, throttling",
        "slow query took {n} ms",
    ),
)

Wording = Callable[[int, int, str], str]  # time, pid and message -> line


def _bare(time: int, pid: int, message: str) -> str:
    return message


def _entries(
    streams: Streams, template: JournalEntry, pool: Pool[str], wording: Wording, count: int, until: int
) -> list[JournalEntry]:
    draw = streams.named(f"noise of {template.unit}")
    entries = []
    for time in sorted(draw.randrange(template.time + 60, until) for _ in range(count)):
        message = draw.pick(pool).format(n=draw.randrange(1100, 9900), octet=draw.randrange(2, 250))
        entries.append(template._replace(time=time, message=wording(time, template.pid, message)))
    return entries


def _as_text(entries: Deferred[list[JournalEntry]]) -> str:
    return "".join(f"{entry.message}\n" for entry in entries.get())


def _in_style_of(service: ServiceProgram, time: int, pid: int, message: str) -> str:
    return service.build.style.line(time, "error", message)


def _past_jobs(
    crontabs: list[tuple[Inode, str | None]], accounts: Accounts, since: int, until: int, pid: int
) -> list[JournalEntry]:
    runs = []
    for node, owner in crontabs:
        for job in filter(None, (parse_line(line, owner) for line in node.data.decode().splitlines())):
            time = max(since, node.mtime)
            while (time := next_run(job.schedule, time)) <= until:
                runs.append((time, job))
    return [
        entry
        for time, at_once in groupby(sorted(runs), key=lambda run: run[0])
        for number, (_, job) in enumerate(at_once)
        for entry in cron.entries_of(
            job, accounts.uid(job.user), time, pid + (time - since) // 11 + 2 * number
        )
    ]


def add_cron_history(host: Host, until: int) -> None:
    """For the time since the boot, which is not simulated."""
    crontabs = [(host.fs.stat(path), owner) for path, owner in crontab_paths(host.fs).items()]
    pid = host.systemd.state(cron.UNIT).pid
    host.journal.history[cron.UNIT] = Deferred(_past_jobs, crontabs, host.accounts, host.booted, until, pid)


def _is_rotated_daily(host: Host, log: str) -> bool:
    proxy = proxy_of(host.site)
    return log in (proxy.service.log, proxy.access_log)


def _last_rotation(host: Host, log: str) -> int:
    """For a weekly log it is when logrotate first saw it, unless it would then be overdue."""
    now = host.clock.now
    is_due_today = _is_rotated_daily(host, log) or format_time(now, "%a") == "Sun"
    return (now // DAY if is_due_today else host.booted // DAY + 1) * DAY


def add_rotation_state(host: Host) -> None:
    """As logrotate left it at midnight."""
    midnight = host.clock.now - host.clock.now % DAY
    logs = {file.path for each in host.processes for file in each.files if file.path.startswith("/var/log/")}
    lines = (
        f'"{log}" {format_time(_last_rotation(host, log), "%Y-%m-%d-%H:%M:%S")}\n' for log in sorted(logs)
    )
    plant(
        host.fs,
        ROTATION_STATE,
        File("".join(["logrotate state -- version 2\n", *lines]), mode=0o640),
        mtime=midnight,
    )


def add_noise(host: Host, streams: Streams, noise: int, until: int) -> None:
    site, now, count = host.site, host.clock.now, _LINES_PER_UNIT[noise]
    kernel = JournalEntry(now, KERNEL, KERNEL, 0, "", Priority.WARNING)
    host.journal.history[KERNEL] = Deferred(_entries, streams, kernel, _KERNEL, _bare, count // 3, until)
    sources: dict[str, tuple[Pool[str], Wording]] = {
        "ssh.service": (_SSH, _bare),
        site[Role.PROXY].unit: (proxy_of(site).old_errors, proxy_of(site).log_line),
        site[Role.DATABASE].unit: (
            _DATABASE,
            lambda time, pid, text: postgres.log_line(time, pid, "ERROR", text),
        ),
        site[Role.CACHE].unit: (_CACHE, lambda time, pid, text: redis.log_line(time, pid, "#", text)),
    }
    for process in host.processes:
        identifier = process.comm
        if isinstance(process.program, ServiceProgram):
            identifier = process.program.build.name
            sources[process.unit] = _SERVICE, partial(_in_style_of, process.program)
        if process.unit in sources and process.pid == host.systemd.state(process.unit).pid:
            is_from_today = process.log and _is_rotated_daily(host, process.log.path)
            template = JournalEntry(
                until - until % DAY if is_from_today else now, process.unit, identifier, process.pid, ""
            )
            entries = Deferred(_entries, streams, template, *sources[process.unit], count, until)
            (host.log_files if process.detached else host.journal).history[process.unit] = entries
            if process.log:
                host.fs.log(process.log.inode, Deferred(_as_text, entries), count * _LINE_SIZE)
                host.fs.retag(process.log.path, mtime=until)
