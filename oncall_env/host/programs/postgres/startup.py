"""What PostgreSQL checks as it starts, in the order in which the real one does."""

import posixpath
import re
from contextlib import suppress
from typing import NoReturn

from oncall_env.common.times import format_time
from oncall_env.common.units import KB, MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs.listening import covering, own_address
from oncall_env.host.programs.postgres import config, wal
from oncall_env.host.programs.postgres.server import (
    CONTROL_FILE,
    PAGES,
    PID_FILE,
    ROLES_FILE,
    VERSION_FILE,
    Postgres,
    log,
    read_rules,
    start_helper,
)
from oncall_env.host.programs.postgres.values import SETTINGS
from oncall_env.host.programs.settings_table import InvalidSetting

FIRST_LOG = "/var/log/postgresql/postgresql-15-main.log"  # where Debian sends its stderr
_HELPERS = (
    "checkpointer",
    "background writer",
    "walwriter",
    "autovacuum launcher",
    "logical replication launcher",
)
_IN_THE_PID_FILE = ("port", "unix_socket_directories", "listen_addresses")
_LIBRARIES = ("auto_explain", "passwordcheck", "pg_prewarm", "pg_stat_statements", "plpgsql")


def start(host: Host, process: Process) -> None:
    if process.user == "root":
        raise Crash('"root" execution of the PostgreSQL server is not permitted.')
    try:
        process = host.processes.open_log(process.pid, FIRST_LOG)
        server = _configured(host, process, process.argv[-1].removeprefix("config_file="))
        _check_combinations(host, process, server)
        _listen(host, process, server)
        process = _open_own_log(host, process, server)
        _open_cluster(host, process, server)
    except OSError as error:
        _fatal(host, process, f'could not open file "{error.filename}": {error.strerror}')


def _fatal(host: Host, process: Process, message: str) -> NoReturn:
    log(host, process, "FATAL", message)
    raise Crash("")


def _configured(host: Host, process: Process, path: str) -> Postgres:
    """With its settings, and as yet no rules, roles or slots."""
    read = config.load(host.fs, path, host.accounts.users[process.user])
    for complaint in read.complaints:
        log(host, process, "LOG", complaint)
    if read.complaints:
        _fatal(host, process, f'configuration file "{path}" contains errors')
    data = read.values.get("data_directory", "")
    directory = host.fs.find(data) if data else None
    if directory is None:
        _fatal(host, process, f'data directory "{data}" does not exist')
    if directory.owner != process.user:
        _fatal(host, process, f'data directory "{data}" has wrong ownership')
    if directory.mode not in (0o700, 0o750):
        _fatal(host, process, f'data directory "{data}" has invalid permissions')
    if not host.fs.find(f"{data}/{VERSION_FILE}"):
        _fatal(host, process, f'"{data}" is not a valid data directory')
    hba_file = read.values.get("hba_file", f"{data}/pg_hba.conf")
    return Postgres(
        directory.volume,
        host.site.database,
        path,
        hba_file,
        read.values,
        (),
        {},
        {},
        host.clock.now,
        table=host.site.resource,
    )


def _check_combinations(host: Host, process: Process, server: Postgres) -> None:
    """What no one setting decides."""
    setting, is_minimal = server.setting, server.setting("wal_level") == "minimal"
    reserved, most = int(setting("superuser_reserved_connections")), int(setting("max_connections"))
    if reserved >= most:
        rule = f"superuser_reserved_connections ({reserved}) must be less than max_connections ({most})"
        host.say(process, f"postgres: {rule}")
        raise Crash("")
    if is_minimal and setting("archive_mode") != "off":
        _fatal(host, process, 'WAL archival cannot be enabled when wal_level is "minimal"')
    if is_minimal and int(setting("max_wal_senders")):
        _fatal(host, process, 'WAL streaming (max_wal_senders > 0) requires wal_level "replica" or "logical"')
    for library in re.findall(r'[^\s,"]+', setting("shared_preload_libraries")):
        if library not in _LIBRARIES:
            _fatal(host, process, f'could not access file "{library}": No such file or directory')
    for name, what in (("ssl_cert_file", "load server certificate"), ("ssl_key_file", "access private key")):
        try:
            if setting("ssl") == "on":
                path = posixpath.join(setting("data_directory"), setting(name))
                host.fs.read(path, host.accounts.users[process.user])
        except OSError as error:
            _fatal(host, process, f'could not {what} file "{setting(name)}": {error.strerror}')
    if int(setting("shared_buffers")) * 8 * KB + most * 50 * KB > host.hardware.memory:
        _fatal(host, process, "could not map anonymous shared memory: Cannot allocate memory")


def _listen(host: Host, process: Process, server: Postgres) -> None:
    """One address of those named is enough."""
    port, names = server.setting("port"), re.findall(r"[^\s,]+", server.setting("listen_addresses"))
    addresses: list[str] = []
    for name in names:
        try:
            addresses += filter(None, [own_address(host, name)])
        except OSError as error:
            unknown = f'could not translate host name "{name}", service "{port}" to address'
            log(
                host,
                process,
                "LOG",
                f'could not bind IPv4 address "{name}": {error.strerror}' if error.strerror else unknown,
            )
    try:
        if addresses:
            host.processes.bind(process.pid, covering(addresses), int(port))
            log(host, process, "LOG", f'listening on IPv4 address "{covering(addresses)}", port {port}')
    except OSError as error:
        log(host, process, "LOG", f'could not bind IPv4 address "{covering(addresses)}": {error.strerror}')
    if names and not host.processes[process.pid].listens:
        _fatal(host, process, "could not create any TCP/IP sockets")
    for folder in re.findall(r'[^\s,"]+', server.setting("unix_socket_directories")):
        is_debians = folder.removeprefix("/var") == SETTINGS["unix_socket_directories"].default.removeprefix(
            "/var"
        )
        if not (is_debians or host.fs.find(f"{folder}/")):
            lock = f"{folder}/.s.PGSQL.{port}.lock"
            _fatal(host, process, f'could not create lock file "{lock}": No such file or directory')


def _open_own_log(host: Host, process: Process, server: Postgres) -> Process:
    folder = posixpath.join(server.setting("data_directory"), server.setting("log_directory"))
    name = re.sub(
        r"%[YmdHMSa]", lambda part: format_time(host.clock.now, part[0]), server.setting("log_filename")
    )
    if server.setting("logging_collector") == "off" or f"{folder}/{name}" == FIRST_LOG:
        return process
    user = host.accounts.users[process.user]
    try:
        with host.fs.acting_as(user), suppress(FileExistsError):
            host.fs.mkdir(folder, mode=0o700)
        host.fs.open_for_writing(f"{folder}/{name}", user, 0o600)
    except OSError as error:
        _fatal(host, process, f'could not open log file "{folder}/{name}": {error.strerror}')
    log(host, process, "LOG", "redirecting log output to logging collector process")
    host.processes.close_files(process.pid)
    return host.processes.open_log(process.pid, f"{folder}/{name}")


def _recover(host: Host, process: Process, server: Postgres) -> None:
    """It ends with a checkpoint, which needs room for a new segment before it can remove any."""
    data, user = server.setting("data_directory"), host.accounts.users[process.user]
    complaints = {
        CONTROL_FILE: "incorrect checksum in control file",
        wal.redo_file(host): "could not locate a valid checkpoint record",
    }
    for name, complaint in complaints.items():
        try:
            is_sound = PAGES.fullmatch(host.fs.read(f"{data}/{name}", user))
        except FileNotFoundError:
            if name == CONTROL_FILE:
                raise
            is_sound = None
        if not is_sound:
            _fatal(host, process, complaint)
        host.fs.open_for_writing(f"{data}/{name}", user)
    if host.fs.available(server.volume) < wal.SEGMENT_SIZE:
        temporary = f"pg_wal/xlogtemp.{process.pid + 4}"
        _fatal(host, process, f'could not write to file "{temporary}": No space left on device')


def _open_cluster(host: Host, process: Process, server: Postgres) -> None:
    data = server.setting("data_directory")
    try:
        rules = read_rules(host, process, server.hba_file)
    except InvalidSetting as error:
        log(host, process, "LOG", str(error))
        _fatal(host, process, "could not load pg_hba.conf")
    slots = wal.read_slots(host, data)
    if len(slots) > int(server.setting("max_replication_slots")) > 0:
        _fatal(host, process, "too many replication slots active before shutdown")
    if slots and server.setting("wal_level") == "minimal":
        _fatal(host, process, f'physical replication slot "{min(slots)}" exists, but wal_level < replica')
    _recover(host, process, server)
    roles = dict(
        re.findall(r"(\S+) (\S+)", host.fs.text(f"{data}/{ROLES_FILE}", host.accounts.users[process.user]))
    )
    lock = (process.pid, data, host.clock.now, *map(server.setting, _IN_THE_PID_FILE), "", "ready")
    with host.fs.acting_as(host.accounts.users[process.user]):
        host.fs.open_for_writing(f"{data}/{PID_FILE}", mode=0o600)
        host.fs.write(f"{data}/{PID_FILE}", "".join(f"{line}\n" for line in lock).encode(errors="replace"))
    host.processes.open_data(process.pid, f"{data}/{wal.redo_file(host)}")
    process = host.processes.update(process.pid, cwd=data, base_rss=290 * MB, cpu=1.8)
    server.become(host, process, rules=rules, roles=roles, slots=slots).checkpoint(host, process)
    for helper in ("logger",) * (server.setting("logging_collector") == "on") + _HELPERS:
        start_helper(host, process, f"postgres: 15/main: {helper}")
    log(host, process, "LOG", "database system is ready to accept connections")
