"""PostgreSQL."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from oncall_env.common.times import format_time
from oncall_env.common.units import GB, KB, MB
from oncall_env.host.change_log import Verb
from oncall_env.host.inodes import WRITE
from oncall_env.host.machine import Host
from oncall_env.host.network import ANY_ADDRESS, LOOPBACK
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.signals import Signal

PROTOCOL = "postgres"
VERSION = "15.10 (Debian 15.10-0+deb12u1)"
EXECUTABLE = "/usr/lib/postgresql/15/bin/postgres"
VERSION_FILE = "PG_VERSION"
CONTROL_FILE = "global/pg_control"
ROLES_FILE = "global/1260"
WAL_SEGMENT = "pg_wal/00000001000000A300000002"
TABLES = ("base/16384/16402", "base/16384/16407", "base/16384/16415")
SLOTS = "pg_replslot"
SEGMENT_SIZE = GB
NEXT_SEGMENT = "pg_wal/xlogtemp.1"
_WAL_BYTES_PER_SECOND = MB
_SIZE = re.compile(r"([0-9]{1,12})\s*(|kB|MB|GB|TB)")
_UNITS = {"": MB, "kB": KB, "MB": MB, "GB": GB, "TB": 1024 * GB}
_SAFE_SHARE = 0.8
_PAGES = re.compile(rb"\0{4}[a-z0-9]{3,7}[0-9a-f]{16}")  # what a data file stores of itself
_HELPERS = ("checkpointer", "background writer", "walwriter", "autovacuum launcher")
_NEED_A_RESTART = (
    "data_directory",
    "hba_file",
    "listen_addresses",
    "port",
    "max_connections",
    "shared_buffers",
)
_SETTING = re.compile(r"^[ \t]*(\w+)\s*+=?\s*+(?:'([^']*)'|([^\s#]+))", re.MULTILINE)
_HOST_RULE = re.compile(
    r"^\s*host\s+\S+\s+(\S+)\s+(?:127\.\S+|localhost|0\.0\.0\.0/0|all)\s+(\S+)", re.MULTILINE
)


def password_hash(user: str, password: str) -> str:
    return f"SCRAM-SHA-256${sha256(f'{user}:{password}'.encode()).hexdigest()}"


def log_line(now: int, pid: int, level: str, message: str) -> str:
    time = f"{format_time(now, '%Y-%m-%d %H:%M:%S')}.{(now * 37 + pid) % 1000:03}"
    return f"{time} UTC [{pid}] {level}:  {message}"


@dataclass(frozen=True)
class Postgres(Program):
    """PostgreSQL's main process, with the settings, roles and access rules that it has read."""

    volume: str
    hba_file: str
    rules: tuple[tuple[str, str], ...]  # user and method, for connections from this host
    roles: Mapping[str, str]
    config_file: str
    slots: tuple[str, ...]  # for replication. No replica ever connects, so each holds back all WAL.
    settings: Mapping[str, str]  # as they were last read
    keeps_wal: bool = False  # as of the last checkpoint
    damage: str | None = None  # what every query fails with, as of the last tick
    reloads = True

    def checkpoint(self, host: Host, process: Process) -> None:
        """Remove the WAL that nothing needs. A cap on it helps only if that much fits on the disk."""
        wal = host.fs.find(f"{process.cwd}/pg_wal")
        names = list(wal.entries) if wal else []
        room = host.fs.available(self.volume) + SEGMENT_SIZE * (len(names) - 1)
        cap = _SIZE.fullmatch(self.settings.get("max_slot_wal_keep_size", "-1"))
        keeps_wal = bool(self.slots) and not (cap and int(cap[1]) * _UNITS[cap[2]] < room * _SAFE_SHARE)
        host.processes.update(process.pid, program=replace(self, keeps_wal=keeps_wal))
        for name in () if keeps_wal else names:
            if f"pg_wal/{name}" != WAL_SEGMENT and re.fullmatch(r"[0-9A-F]{24}|xlogtemp.*", name):
                _remove(host, f"{process.cwd}/pg_wal/{name}")

    def drop_slot(self, host: Host, process: Process, name: str) -> None:
        host.changes.record(Verb.CONFIGURE, f"the replication slot {name}")
        _remove(host, f"{process.cwd}/{SLOTS}/{name}")
        self._become(host, process, slots=tuple(slot for slot in self.slots if slot != name))

    def _become(self, host: Host, process: Process, **changes: Any) -> None:
        replace(self, **changes).checkpoint(host, process)

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != PROTOCOL:
            return super().refusal(protocol, user, secret)
        method = next((method for who, method in self.rules if who in ("all", user)), "reject")
        if method not in ("trust", "scram-sha-256", "md5", "password"):
            return f'no pg_hba.conf entry for host "{LOOPBACK}", user "{user}"'
        if user in self.roles and (method == "trust" or self.roles[user] == password_hash(user, secret)):
            return self.damage
        return f'password authentication failed for user "{user}"'

    def problem(self, host: Host, process: Process) -> str | None:
        return _damage(host, process)

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if host.changes.entries and (damage := _damage(host, process)) != self.damage:
            host.processes.update(process.pid, program=replace(self, damage=damage))
            if damage:
                _log(host, process, "ERROR", damage)
        if self.keeps_wal:
            with suppress(OSError):
                user = host.accounts.users[process.user]
                _, segment = host.fs.open_for_writing(f"{process.cwd}/{NEXT_SEGMENT}", user, 0o600)
                host.fs.log(segment.number, b"", _WAL_BYTES_PER_SECOND * seconds)
        if not host.fs.available(self.volume):
            writer = process.pid + 3
            _log(
                host,
                process,
                "PANIC",
                f'could not write to file "pg_wal/xlogtemp.{writer}": No space left on device',
            )
            _log(
                host, process, "LOG", f"WAL writer process (PID {writer}) was terminated by signal 6: Aborted"
            )
            _log(host, process, "LOG", "database system is shut down")
            raise Crash("")

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal == Signal.HUP:
            _log(host, process, "LOG", "received SIGHUP, reloading configuration files")
            try:
                read = _settings(host, process, self.config_file)
                settings = {key: value for key, value in read.items() if key not in _NEED_A_RESTART}
                settings |= {key: value for key, value in self.settings.items() if key in _NEED_A_RESTART}
                self._become(host, process, rules=_rules(host, process, self.hba_file), settings=settings)
            except OSError:
                _log(host, process, "LOG", "pg_hba.conf was not reloaded")
        return signal in (Signal.HUP, Signal.USR1)

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        _log(host, process, "LOG", f"server process (PID {child.pid}) was terminated; reinitializing")
        _start_helper(host, process, child.argv[0])


def _log(host: Host, process: Process, level: str, message: str) -> None:
    host.say(process, log_line(host.clock.now, process.pid, level, message))


def _damage(host: Host, process: Process) -> str | None:
    """Why a table cannot be used. The server starts all the same, as the real one does."""
    user = host.accounts.users[process.user]
    for table in TABLES:
        try:
            host.fs.access(f"{process.cwd}/{table}", user, WRITE)
            if not _PAGES.fullmatch(host.fs.read(f"{process.cwd}/{table}", user)):
                return f"invalid page in block 0 of relation {table}"
        except OSError as error:
            return f'could not open file "{table}": {error.strerror}'
    return None


def _read(host: Host, process: Process, path: str) -> str:
    return host.fs.text(path, host.accounts.users[process.user])


def _settings(host: Host, process: Process, path: str) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _SETTING.findall(_read(host, process, path))}


def _remove(host: Host, path: str) -> None:
    with host.changes.paused, suppress(OSError):
        host.fs.remove_tree(path)


def _rules(host: Host, process: Process, path: str) -> tuple[tuple[str, str], ...]:
    return tuple(_HOST_RULE.findall(_read(host, process, path)))


def _start_helper(host: Host, master: Process, title: str) -> None:
    host.processes.spawn_child(master, title, base_rss=9 * MB, cpu=0.0, listens=())


def start(host: Host, process: Process) -> None:
    if process.user == "root":
        raise Crash('"root" execution of the PostgreSQL server is not permitted.')
    config_file = process.argv[-1].removeprefix("config_file=")
    try:
        settings = _settings(host, process, config_file)
        log = posixpath.join(
            settings.get("log_directory", "/tmp"), settings.get("log_filename", "postgresql.log")
        )
        process = host.processes.open_log(process.pid, log)
        _open_cluster(host, process, config_file, settings)
    except OSError as error:
        _fatal(host, process, f'could not open file "{error.filename}": {error.strerror}')


def _fatal(host: Host, process: Process, message: str) -> None:
    _log(host, process, "FATAL", message)
    raise Crash("")


def _check_recovery_files(host: Host, process: Process, data: str) -> None:
    complaints = {
        CONTROL_FILE: "incorrect checksum in control file",
        WAL_SEGMENT: "could not locate a valid checkpoint record",
    }
    for name, complaint in complaints.items():
        if not _PAGES.fullmatch(_read(host, process, f"{data}/{name}").encode()):
            _fatal(host, process, complaint)


def _open_cluster(host: Host, process: Process, config_file: str, settings: dict[str, str]) -> None:
    data, hba_file, port = (settings.get(key, "") for key in ("data_directory", "hba_file", "port"))
    directory = host.fs.find(data) if data else None
    if directory is None:
        return _fatal(host, process, f'data directory "{data}" does not exist')
    if directory.owner != process.user:
        _fatal(host, process, f'data directory "{data}" has wrong ownership')
    if directory.mode not in (0o700, 0o750):
        _fatal(host, process, f'data directory "{data}" has invalid permissions')
    if not host.fs.find(f"{data}/{VERSION_FILE}"):
        _fatal(host, process, f'"{data}" is not a valid data directory')
    _remove(host, f"{data}/{NEXT_SEGMENT}")  # as crash recovery does
    if not host.fs.available(directory.volume):
        _fatal(host, process, f'could not write lock file "{data}/postmaster.pid": No space left on device')
    _check_recovery_files(host, process, data)
    for name in (CONTROL_FILE, WAL_SEGMENT):
        host.fs.open_for_writing(f"{data}/{name}", host.accounts.users[process.user])
    if not re.fullmatch(r"[0-9]{1,5}", port := port or "5432"):
        _fatal(host, process, f'invalid value for parameter "port": "{port}"')
    address = ANY_ADDRESS if settings.get("listen_addresses") in ("*", ANY_ADDRESS) else LOOPBACK
    try:
        host.processes.bind(process.pid, address, int(port))
    except OSError as error:
        _fatal(host, process, f'could not bind IPv4 address "{address}": {error.strerror}')
    roles = dict(re.findall(r"(\S+) (\S+)", _read(host, process, f"{data}/{ROLES_FILE}")))
    rules, slots = _rules(host, process, hba_file), host.fs.find(f"{data}/{SLOTS}")
    program = Postgres(
        directory.volume,
        hba_file,
        rules,
        roles,
        config_file,
        tuple(slots.entries if slots else ()),
        settings,
    )
    host.processes.open_data(process.pid, f"{data}/{WAL_SEGMENT}")
    process = host.processes.update(process.pid, program=program, cwd=data, base_rss=290 * MB, cpu=1.8)
    program.checkpoint(host, process)
    for helper in _HELPERS:
        _start_helper(host, process, f"postgres: 15/main: {helper}")
    _log(host, process, "LOG", f'listening on IPv4 address "{address}", port {port}')
    _log(host, process, "LOG", "database system is ready to accept connections")
    return None
