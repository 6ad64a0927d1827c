"""PostgreSQL while it runs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from oncall_env.common.times import format_time
from oncall_env.common.units import MB
from oncall_env.host.change_log import Verb
from oncall_env.host.inodes import WRITE
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.programs.postgres import config, hba, wal
from oncall_env.host.programs.postgres.values import setting_named
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.signals import Signal

PROTOCOL = "postgres"
SUPERUSER = "postgres"
VERSION = "15.10 (Debian 15.10-0+deb12u1)"
EXECUTABLE = "/usr/lib/postgresql/15/bin/postgres"
VERSION_FILE = "PG_VERSION"
CONTROL_FILE = "global/pg_control"
PID_FILE = "postmaster.pid"
ROLES_FILE = "global/1260"
TABLES = ("base/16384/16402", "base/16384/16407", "base/16384/16415")
PAGES = re.compile(rb"\0{4}[a-z0-9]{3,7}[0-9a-f]{16}")  # what a data file stores of itself
_WAL_BYTES_PER_SECOND = MB
_SHUTDOWNS: dict[int, str] = {Signal.TERM: "smart", Signal.INT: "fast", Signal.QUIT: "immediate"}


def password_hash(user: str, password: str) -> str:
    return f"SCRAM-SHA-256${sha256(f'{user}:{password}'.encode()).hexdigest()}"


def log_line(now: int, pid: int, level: str, message: str) -> str:
    """A HINT or a CONTEXT that follows the message gets a line of its own."""
    time = f"{format_time(now, '%Y-%m-%d %H:%M:%S')}.{(now * 37 + pid) % 1000:03}"
    return "\n".join(f"{time} UTC [{pid}] {line}" for line in f"{level}:  {message}".split("\n"))


def log(host: Host, process: Process, level: str, message: str) -> None:
    host.say(process, log_line(host.clock.now, process.pid, level, message))


def read_rules(host: Host, process: Process, path: str) -> tuple[hba.Rule, ...]:
    """Raises InvalidSetting."""
    try:
        return hba.parse(host.fs.text(path, host.accounts.users[process.user]), path)
    except OSError as error:
        raise InvalidSetting(f'could not open configuration file "{path}": {error.strerror}') from None


def start_helper(host: Host, master: Process, title: str) -> None:
    host.processes.spawn_child(master, title, base_rss=9 * MB, cpu=0.0, listens=())


@dataclass(frozen=True)
class Postgres(Program):
    """PostgreSQL's main process, with the settings, roles and access rules that it has read."""

    volume: str
    database: str  # the application's
    config_file: str
    hba_file: str
    settings: Mapping[str, str]  # in force, of those that the files name
    rules: tuple[hba.Rule, ...]
    roles: Mapping[str, str]
    # For replication, each with the position that it needs, until it is lost. No replica ever connects.
    slots: Mapping[str, int | None]
    loaded: int  # when it last read its settings
    pending_restart: frozenset[str] = frozenset()
    checkpointed: int = 0
    has_spare_wal: bool = False  # which the next checkpoint removes
    damage: str | None = None  # what every query fails with, as of the last tick
    reconnected: int = 0  # when an operator last ended the application's sessions
    vacuumed: tuple[int, ...] = ()  # when an operator did
    analyzed: tuple[int, ...] = ()
    table: str = field(kw_only=True)  # the application's
    reloads = True

    def setting(self, name: str) -> str:
        return self.settings[name] if name in self.settings else setting_named(name).default

    def become(self, host: Host, process: Process, **changes: Any) -> "Postgres":
        host.processes.update(process.pid, program=(changed := replace(self, **changes)))
        return changed

    # The write-ahead log

    @property
    def keeps_wal(self) -> bool:
        return any(self.slots.values())

    def checkpoint(self, host: Host, process: Process) -> None:
        """Give up on the slots that are further behind than the cap, and remove the WAL that none needs."""
        cap, end = int(self.setting("max_slot_wal_keep_size")) * MB, wal.end(host, process.cwd)
        lost = [name for name, needed in self.slots.items() if needed and 0 <= cap < end - needed]
        for name in lost:
            why = "because its restart_lsn exceeds max_slot_wal_keep_size"
            log(host, process, "LOG", f'invalidating slot "{name}" {why}')
        slots = {**self.slots, **dict.fromkeys(lost)}
        self.become(host, process, slots=slots, checkpointed=host.clock.now, has_spare_wal=False)
        wal.remove_unneeded(host, process.cwd, min(filter(None, slots.values()), default=None))

    def drop_slot(self, host: Host, process: Process, name: str) -> None:
        host.changes.record(Verb.CONFIGURE, f"the replication slot {name}")
        wal.remove(host, f"{process.cwd}/{wal.SLOTS}/{name}")
        slots = {other: needed for other, needed in self.slots.items() if other != name}
        self.become(host, process, slots=slots, has_spare_wal=True)

    def _write_wal(self, host: Host, process: Process, seconds: int) -> None:
        if self.keeps_wal:
            with suppress(OSError):
                user = host.accounts.users[process.user]
                _, segment = host.fs.open_for_writing(f"{process.cwd}/{wal.NEXT_SEGMENT}", user, 0o600)
                host.fs.log(segment.number, b"", _WAL_BYTES_PER_SECOND * seconds)
        if host.clock.now - self.checkpointed >= int(self.setting("checkpoint_timeout")):
            self.checkpoint(host, process)

    # Clients

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != PROTOCOL:
            return super().refusal(protocol, user, secret)
        return self.refusal_of_client(self.database, user, secret)

    def refusal_of_client(self, database: str, user: str, secret: str) -> str | None:
        """Why one on this host cannot read the application's table in that database."""
        if refusal := self.login_refusal(LOOPBACK, database, user, secret):
            return refusal
        if database in ("postgres", "template1"):
            return f'relation "{self.table}" does not exist'
        return self.damage if database == self.database else f'database "{database}" does not exist'

    def login_refusal(
        self, address: str, database: str, user: str, secret: str, account: str = ""
    ) -> str | None:
        """No address means the local socket, over which the kernel tells the client's account."""
        method = hba.method_for(self.rules, address, database, user)
        if method in hba.BY_PASSWORD:
            is_right = self.roles.get(user) == password_hash(user, secret)
            return None if is_right else f'password authentication failed for user "{user}"'
        if method in (None, "reject"):
            verdict = "pg_hba.conf rejects connection" if method else "no pg_hba.conf entry"
            client = f'host "{address or "[local]"}", user "{user}", database "{database}"'
            return f"{verdict} for {client}, no encryption"
        if method != "trust" and (method, account) != ("peer", user):
            return f'{str(method).title()} authentication failed for user "{user}"'
        return None if user in (*self.roles, SUPERUSER) else f'role "{user}" does not exist'

    def problem(self, host: Host, process: Process) -> str | None:
        """Why a table cannot be used. The server starts all the same, as the real one does."""
        user = host.accounts.users[process.user]
        for table in TABLES:
            try:
                host.fs.access(f"{process.cwd}/{table}", user, WRITE)
                if not PAGES.fullmatch(host.fs.read(f"{process.cwd}/{table}", user)):
                    return f"invalid page in block 0 of relation {table}"
            except OSError as error:
                return f'could not open file "{table}": {error.strerror}'
        return None

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        server, data = self, process.cwd
        if (
            host.changes.entries
            and host.fs.find(f"{data}/{CONTROL_FILE}")
            and not host.fs.find(f"{data}/{PID_FILE}")
        ):
            log(
                host,
                process,
                "LOG",
                "performing immediate shutdown because data directory lock file is invalid",
            )
            raise Crash("")
        if host.changes.entries and (damage := self.problem(host, process)) != self.damage:
            server = self.become(host, process, damage=damage)
            if damage:
                log(host, process, "ERROR", damage)
        if self.keeps_wal or self.has_spare_wal:
            server._write_wal(host, process, seconds)
        if not host.fs.available(self.volume):
            writer = process.pid + 4
            full = f'could not write to file "pg_wal/xlogtemp.{writer}": No space left on device'
            log(host, process, "PANIC", full)
            log(
                host, process, "LOG", f"WAL writer process (PID {writer}) was terminated by signal 6: Aborted"
            )
            log(host, process, "LOG", "database system is shut down")
            raise Crash("")

    # Signals

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal == Signal.HUP:
            log(host, process, "LOG", "received SIGHUP, reloading configuration files")
            server = self._reload_settings(host, process)
            try:
                server.become(host, process, rules=read_rules(host, process, self.hba_file))
            except InvalidSetting as error:
                log(host, process, "LOG", str(error))
                log(host, process, "LOG", "pg_hba.conf was not reloaded")
        elif signal in _SHUTDOWNS:
            log(host, process, "LOG", f"received {_SHUTDOWNS[signal]} shutdown request")
            log(host, process, "LOG", "database system is shut down")
            wal.remove(host, f"{process.cwd}/{PID_FILE}")
        return signal in (Signal.HUP, Signal.USR1)

    def _reload_settings(self, host: Host, process: Process) -> "Postgres":
        """A wrong value leaves its setting as it was. Any other error leaves them all."""
        read = config.load(host.fs, self.config_file, host.accounts.users[process.user])
        settings, pending, notes = dict(self.settings), set(), list(read.complaints)
        invalid = {each.name for each in read.assignments} - read.values.keys()
        for name in sorted({*settings, *read.values} - invalid) if read.is_readable else ():
            setting = setting_named(name)
            if read.values.get(name, setting.default) == self.setting(name):
                continue
            if setting.context == "postmaster":
                pending.add(name)
                notes.append(f'parameter "{name}" cannot be changed without restarting the server')
            elif name in read.values:
                settings[name] = read.values[name]
                text = [each.text for each in read.assignments if each.name == name][-1]
                notes.append(f'parameter "{setting.name}" changed to "{text}"')
            else:
                del settings[name]
                notes.append(f'parameter "{setting.name}" removed from configuration file, reset to default')
        if read.complaints or pending:
            applied = "unaffected changes" if read.is_readable else "no changes"
            notes.append(f'configuration file "{self.config_file}" contains errors; {applied} were applied')
        for note in notes:
            log(host, process, "LOG", note)
        return self.become(
            host, process, settings=settings, pending_restart=frozenset(pending), loaded=host.clock.now
        )

    def child_exited(self, host: Host, process: Process, child: Process) -> None:
        log(host, process, "LOG", f"server process (PID {child.pid}) was terminated; reinitializing")
        start_helper(host, process, child.argv[0])
