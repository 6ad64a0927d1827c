"""The tools that work on a cluster's files, also while its server is down."""

import posixpath
import re

from oncall_env.commands.databases.postgres.connection import shows_version
from oncall_env.commands.databases.sql.values import Lsn
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.rng import stable_hash
from oncall_env.common.times import format_time
from oncall_env.host.programs.postgres import config, wal
from oncall_env.host.programs.postgres.server import (
    CONTROL_FILE,
    EXECUTABLE,
    PAGES,
    Postgres,
    log_line,
)
from oncall_env.host.programs.postgres.startup import FIRST_LOG
from oncall_env.host.programs.postgres.values import SETTINGS
from oncall_env.host.site import Role

BINARIES = posixpath.dirname(EXECUTABLE)
ALSO_AMONG_BINARIES = ("psql", "pg_isready", "pg_dump", "pg_archivecleanup")  # /usr/bin has their wrappers
_NOTED_SETTINGS = ("wal_level", "wal_log_hints", "max_connections", "max_worker_processes", "max_wal_senders")


def _misuse(run: Invocation, message: str) -> UsageError:
    name = run.call.name
    return UsageError(f'error: {message}\n{name}: hint: Try "{name} --help" for more information.')


@command("pg_lsclusters", "h|no-header", reports=True)
def pg_lsclusters(run: Invocation) -> None:
    host, service = run.host, run.host.site[Role.DATABASE]
    rows = [["Ver", "Cluster", "Port", "Status", "Owner", "Data directory", "Log file"]] * (
        "h" not in run.options
    )
    if host.fs.find(service.config):
        values = config.lenient_values(host.fs, service.config)
        data, log = values.get("data_directory", ""), FIRST_LOG
        if values.get("logging_collector") == "on":
            log = "/".join(
                values.get(name, SETTINGS[name].default) for name in ("log_directory", "log_filename")
            )
        status, folder = (
            "online" if host.systemd.main_process(service.unit) else "down",
            host.fs.find(data or "\0"),
        )
        rows.append(
            [
                "15",
                "main",
                values.get("port", "5432"),
                status,
                folder.owner if folder else "<unknown>",
                data,
                log,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        run.print(" ".join(map(str.ljust, row, widths)).rstrip())


@command(f"{BINARIES}/pg_controldata", "D|pgdata= V|version", reports=True, as_caller=True)
def pg_controldata(run: Invocation) -> None:
    if shows_version(run):
        return
    host, data = run.host, run.options.value("D", "".join(run.operands[:1]) or run.call.env.get("PGDATA", ""))
    if not data:
        raise _misuse(run, "no data directory specified")
    try:
        control = host.fs.read(run.path(f"{data}/{CONTROL_FILE}"))
    except OSError as error:
        raise UsageError(
            f'error: could not open file "{data}/{CONTROL_FILE}" for reading: {error.strerror}'
        ) from None
    if not PAGES.fullmatch(control):
        raise UsageError(
            f'error: could not read file "{data}/{CONTROL_FILE}": read {min(len(control), 295)} of 296'
        )
    service = host.site[Role.DATABASE]
    process, state = host.systemd.main_process(service.unit), host.systemd.state(service.unit)
    settings = config.lenient_values(host.fs, service.config)
    checkpointed = host.fs.stat(run.path(f"{data}/{CONTROL_FILE}")).mtime
    if process and isinstance(process.program, Postgres):
        settings = dict(process.program.settings)
        period = int(process.program.setting("checkpoint_timeout"))
        checkpointed = host.clock.now - (host.clock.now - process.program.checkpointed) % period
    time = format_time(checkpointed, "%a %b %d %H:%M:%S %Y")
    fields = {
        "pg_control version number": 1300,
        "Catalog version number": 202209061,
        "Database system identifier": 7 * 10**18 + stable_hash(control.hex()) % 10**17,
        "Database cluster state": "shut down"
        if not process and state.stopped_by_operator
        else "in production",
        "pg_control last modified": time,
        "Latest checkpoint location": Lsn(wal.redo(host)),
        "Latest checkpoint's REDO location": Lsn(wal.redo(host)),
        "Latest checkpoint's REDO WAL file": wal.segment_at(wal.redo(host)),
        "Latest checkpoint's TimeLineID": 1,
        "Latest checkpoint's PrevTimeLineID": 1,
        "Latest checkpoint's full_page_writes": "on",
        "Time of latest checkpoint": time,
        "Minimum recovery ending location": "0/0",
        **{f"{name} setting": settings.get(name, SETTINGS[name].default) for name in _NOTED_SETTINGS},
        "Database block size": 8192,
        "WAL block size": 8192,
        "Bytes per WAL segment": wal.SEGMENT_SIZE,
        "Data page checksum version": 0,
    }
    for label, value in fields.items():
        run.print(f"{label + ':':38}{value}")


@command("pg_archivecleanup", "d n x= V|version", usage_status=2, as_caller=True)
def pg_archivecleanup(run: Invocation) -> None:
    if shows_version(run):
        return
    options, fs = run.options, run.host.fs
    if len(run.operands) != 2:
        lacking = {0: "must specify archive location", 1: "must specify oldest kept WAL file"}
        raise _misuse(run, lacking.get(len(run.operands), "too many command-line arguments"))
    (folder, given), extension = run.operands, options.value("x")
    if not fs.find(run.path(f"{folder}/")):
        raise UsageError(f'error: archive location "{folder}" does not exist')
    if not re.fullmatch(
        rf"{wal.SEGMENT_NAME}(\.partial|\.[0-9A-F]{{8}}\.backup)?", given.removesuffix(extension)
    ):
        raise _misuse(run, "invalid file name argument")
    if "d" in options:
        run.warn(f'pg_archivecleanup: keeping WAL file "{folder}/{given[:24]}" and later')
    with run.attempt(f'error: could not clean up archive location "{folder}"'):
        for name, _ in sorted(fs.listdir(run.path(folder))):
            is_a_segment = re.fullmatch(rf"{wal.SEGMENT_NAME}(\.partial)?", name.removesuffix(extension))
            if not is_a_segment or name[8:24] >= given[8:24]:  # the timeline does not count
                continue
            if "n" in options:
                run.print(f"{folder}/{name}")
                continue
            if "d" in options:
                run.warn(f'pg_archivecleanup: removing file "{folder}/{name}"')
            fs.remove(run.path(f"{folder}/{name}"))


@command(f"{BINARIES}/pg_ctl", "D|pgdata= V|version")
def pg_ctl(run: Invocation) -> None:
    if shows_version(run):
        return
    if run.call.user.name == "root":
        raise UsageError(
            'cannot be run as root\nPlease log in (using, e.g., "su") as the (unprivileged) user '
            "that will\nown the server process."
        )
    if run.operands not in (["status"], ["reload"]):
        raise UsageError("unsupported: anything but status and reload; use 'pg_ctlcluster 15 main start'")
    data = config.lenient_values(run.host.fs, run.host.site[Role.DATABASE].config).get("data_directory")
    if not (given := run.options.value("D", run.call.env.get("PGDATA", ""))):
        raise UsageError("no database directory specified and environment variable PGDATA unset")
    if posixpath.normpath(run.path(given)) not in (
        data,
        posixpath.dirname(run.host.site[Role.DATABASE].config),
    ):
        raise UsageError(f'directory "{given}" is not a database cluster directory')
    run.exit_code = run.execute(run.call._replace(name="pg_ctlcluster", argv=["15", "main", *run.operands]))
    run.write("server signaled\n" * (run.operands == ["reload"] and not run.exit_code))


@command(EXECUTABLE, "C= D= c= config-file|config_file= V|version")
def postgres_server(run: Invocation) -> None:
    """With -C it checks the config and prints one setting. Only systemd can start it."""
    if shows_version(run):
        return
    options, path = run.options, run.host.site[Role.DATABASE].config
    named = [
        options.value("config-file"),
        *(each.removeprefix("config_file=") for each in options.values("c")),
    ]
    if "C" not in options or {*named} - {"", path}:
        raise UsageError("unsupported: starting outside systemd; use 'systemctl start postgresql'")
    if not any(named) and options.value("D").rstrip("/") != posixpath.dirname(path):
        missing = f"{options.value('D', '.')}/postgresql.conf"
        raise UsageError(
            f'could not access the server configuration file "{missing}": No such file or directory',
        )
    read, name = config.load(run.host.fs, path), options.value("C").lower()
    now, pid = run.host.clock.now, run.host.processes.last_pid + 1
    if read.complaints or name not in SETTINGS:
        fatal = (
            f'configuration file "{path}" contains errors'
            if read.complaints
            else f'unrecognized configuration parameter "{name}"'
        )
        run.warn(
            "\n".join(
                [
                    *(log_line(now, pid, "LOG", each) for each in read.complaints),
                    log_line(now, pid, "FATAL", fatal),
                ]
            )
        )
        run.exit_code = 1
    else:
        run.print(read.values.get(name, SETTINGS[name].default))


@command(f"{BINARIES}/pg_resetwal {BINARIES}/pg_waldump", None)
def unsimulated(run: Invocation) -> None:
    raise UsageError("unsupported: not simulated; pg_controldata and pg_archivecleanup are")
