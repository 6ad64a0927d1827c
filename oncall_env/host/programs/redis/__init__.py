"""Redis, used as a cache: it keeps nothing on disk."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from oncall_env.common.times import format_time
from oncall_env.common.units import MB
from oncall_env.host.inodes import WRITE
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash, Program
from oncall_env.host.programs.listening import covering, own_address
from oncall_env.host.programs.redis import config
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.signals import Signal
from oncall_env.host.workload import REQUESTS_PER_SECOND

PROTOCOL = "redis"
_MISCONF = (
    "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. "
    "Commands that may modify the data set are disabled, because this instance is configured to report "
    "errors during writes if RDB snapshotting fails (stop-writes-on-bgsave-error option). Please check the "
    "Redis logs for details about the RDB error."
)


def log_line(now: int, pid: int, mark: str, message: str) -> str:
    return f"{pid}:M {format_time(now, '%d %b %Y %H:%M:%S')}.{(now * 53 + pid) % 1000:03} {mark} {message}"


def is_cached(host: Host, database: int, key: str) -> bool:
    """Whether a key is one that the application reads."""
    return not database and key.startswith(f"{host.site.resource}:")


class Entry(NamedTuple):
    """A key's string, with the times at which it was stored and expires."""

    value: str
    stored: int
    expires: int | None = None
    unstored: int = 0  # bytes: as a large file does, a large value stores only a sample

    @property
    def size(self) -> int:
        return len(self.value.encode(errors="replace")) + self.unstored


@dataclass(frozen=True)
class Redis(Program):
    """A running redis-server, with the settings in force and what an operator has done to it."""

    config_file: str
    loaded: Mapping[str, str]  # the settings that it started with
    overrides: Mapping[str, str] = field(default_factory=dict)  # by CONFIG SET
    written: Mapping[tuple[int, str], Entry] = field(default_factory=dict)  # by database and key
    deleted: Mapping[str, int] = field(default_factory=dict)  # when each of the application's keys was
    flushed: int = 0  # when all of them were
    clients_killed: int = 0  # when its clients last had to connect again

    @property
    def settings(self) -> dict[str, str]:
        """Those that were set, in a file or since."""
        values = {**self.loaded, **self.overrides}
        if "requirepass" in self.overrides and "user" in values:
            others = (rule for rule in values["user"].split("\n") if not rule.startswith("default "))
            values["user"] = "\n".join([config.default_user(values["requirepass"]), *others])
        return values

    def setting(self, name: str) -> str:
        return self.overrides.get(name, self.loaded.get(name, config.SETTINGS[name].default))

    @cached_property
    def passwords(self) -> frozenset[str] | None:
        """The hashes that let a client in, or None if it needs none. A `user default` line wins."""
        rules = re.findall(r"^default (.*)", self.settings.get("user", ""), re.MULTILINE)
        words = (rules[-1] if rules else config.default_user(self.setting("requirepass"))).split()
        if "on" not in words:
            return frozenset()
        hashes = (config.password_hash(w[1:]) if w[0] == ">" else w[1:] for w in words if w[0] in ">#")
        return None if "nopass" in words else frozenset(hashes)

    def refusal(self, protocol: str, user: str, secret: str) -> str | None:
        if protocol != PROTOCOL:
            return super().refusal(protocol, user, secret)
        if self.passwords is None or config.password_hash(secret) in self.passwords:
            return None
        return (
            "WRONGPASS invalid username-password pair or user is disabled."
            if secret
            else "NOAUTH Authentication required."
        )

    def refusal_of_client(self, host: Host, process: Process, database: int) -> str | None:
        """Why one that is logged in cannot store a key in that database."""
        if database >= int(self.setting("databases")):
            return "ERR DB index is out of range"
        return self.refusal_to_write(host, process)

    @property
    def master(self) -> list[str]:
        """The address and port of the server that it is a replica of, which it never reaches."""
        named = self.overrides.get("replicaof", self.setting("replicaof") or self.setting("slaveof"))
        return [] if named.lower() == "no one" else named.split()

    def refusal_to_write(self, host: Host, process: Process) -> str | None:
        """Apart from a lack of memory."""
        if self.setting("stop-writes-on-bgsave-error") == "yes" and self.save_error(host, process):
            return _MISCONF
        if self.master:
            is_read_only = self.setting("replica-read-only") == "yes"
            return "READONLY You can't write against a read only replica." if is_read_only else None
        needs_replicas = self.setting("min-replicas-to-write") != "0"
        return "NOREPLICAS Not enough good replicas to write." if needs_replicas else None

    def save_error(self, host: Host, process: Process) -> str | None:
        """Why its snapshots fail, from when the first was due. One that succeeds leaves no file here."""
        numbers = [int(each[:18]) for each in self.setting("save").split()]
        points = zip(numbers[::2], numbers[1::2], strict=False)
        due = [max(seconds, changes // REQUESTS_PER_SECOND) for seconds, changes in points]
        return (
            self.folder_error(host, process) if due and host.clock.now - process.started >= min(due) else None
        )

    def folder_error(self, host: Host, process: Process) -> str | None:
        """Why it cannot create a file in its `dir`."""
        try:
            host.fs.access(f"{self.setting('dir')}/", host.accounts.users[process.user], WRITE)
        except OSError as error:
            return error.strerror
        return None

    def tick(self, host: Host, process: Process, seconds: int) -> None:
        if error := self.save_error(host, process):
            file = f"temp-{host.processes.last_pid}.rdb (in server root dir {self.setting('dir') or '/'})"
            _log(host, process, "#", f"Failed opening the temp RDB file {file} for saving: {error}")
            _log(host, process, "#", "Background saving error")
        if self.master:
            _log(host, process, "*", "Connecting to MASTER {}:{}".format(*self.master))
            _log(host, process, "#", "Error condition on socket for SYNC: No route to host")

    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        return signal == Signal.HUP


def _log(host: Host, process: Process, mark: str, message: str) -> None:
    host.say(process, log_line(host.clock.now, process.pid, mark, message))


def _read_config(host: Host, process: Process) -> Redis:
    """Options such as `--port 1` follow the file's name, and count as its last lines."""
    path, *options = f" {' '.join(process.argv[1:])}".split(" --")
    path, user = path.strip(), host.accounts.users[process.user]
    try:
        return Redis(path, config.load(host.fs, path, user, "\n".join(["", *options])).values)
    except InvalidSetting as error:
        raise Crash(str(error)) from None
    except OSError as error:
        message = f"Fatal error, can't open config file '{error.filename}': {error.strerror}"
        raise Crash(log_line(host.clock.now, process.pid, "#", message)) from None


def _listen(host: Host, process: Process, names: list[str], port: int) -> None:
    """An address with a leading `-` may be missing."""
    addresses, name = list[str](), ""
    try:
        for name in names:
            try:
                addresses += filter(None, [own_address(host, name.removeprefix("-"))])
            except OSError:
                if not name.startswith("-"):
                    raise
        if addresses and port:
            host.processes.bind(process.pid, name := covering(addresses), port)
    except OSError as error:
        why = f"bind: {error.strerror}" if error.strerror else "Name or service not known"
        _log(
            host, process, "#", f"Warning: Could not create server TCP listening socket {name}:{port}: {why}"
        )
        _log(host, process, "#", f"Failed listening on port {port} (TCP), aborting.")
        raise Crash("") from None


def start(host: Host, process: Process) -> None:
    program = _read_config(host, process)
    port, names = int(program.setting("port")), program.setting("bind").split()
    try:
        if log := program.setting("logfile"):
            host.processes.open_log(process.pid, log)
            process = host.processes.update(process.pid, detached=True)
    except OSError as error:
        banner = f"*** FATAL CONFIG FILE ERROR (Redis {config.VERSION}) ***"
        raise Crash(f"\n{banner}\nCan't open the log file: {error.strerror}") from None
    if not (port and names) and not program.setting("unixsocket"):
        _log(host, process, "#", "Configured to not listen anywhere, exiting.")
        raise Crash("")
    if "loadmodule" in program.loaded:  # the host has none
        _log(host, process, "#", f"Can't load module from {program.loaded['loadmodule']}: server aborting")
        raise Crash("")
    _listen(host, process, names, port)
    if program.setting("appendonly") == "yes" and (why := program.folder_error(host, process)):
        folder = program.setting("appenddirname")
        _log(host, process, "#", f"Can't open or create append-only dir {folder}: {why}")
        raise Crash("")
    if program.setting("appendonly") != "yes" and not program.setting("save"):
        host.stored = host.stored._replace(lists={}, blobs={})
    argv = (process.argv[0], f"{''.join(names[:1])}:{port}")
    size = 14 * MB + host.site.workload.cache_bytes
    host.processes.update(process.pid, program=program, argv=argv, base_rss=size, cpu=0.5, threads=5)
    _log(host, process, "*", f"Running mode=standalone, port={port}.")
    _log(host, process, "*", "Ready to accept connections")
