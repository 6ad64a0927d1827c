"""One client's session with the host's Redis."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from oncall_env.commands.databases.redis import info
from oncall_env.commands.databases.redis.keyspace import Keyspace, integer
from oncall_env.commands.databases.redis.lists import Lists
from oncall_env.commands.databases.redis.replies import OK, RedisError, Reply, Status, not_understood
from oncall_env.commands.options import UsageError
from oncall_env.common.globs import matches_glob
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.procfs.sockets import sockets
from oncall_env.host.programs.redis import PROTOCOL, Redis, config, limits
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.signals import Signal

_WITH_SUBCOMMANDS = (
    "acl",
    "client",
    "cluster",
    "config",
    "latency",
    "memory",
    "module",
    "object",
    "pubsub",
    "slowlog",
)
_FIXED = {"restart": "can't set immutable config", "protected": "can't set protected config"}
_BUFFERS = (
    "sub=0 psub=0 ssub=0 multi=-1 qbuf=0 qbuf-free=0 argv-mem=0 multi-mem=0 rbs=1024 rbp=0 obl=0 "
    "oll=0 omem=0 tot-mem=20480 events=r"
)
# No command is slow, no client subscribes, and there is no replica or module.
_CONSTANT: dict[str, Reply] = {
    **dict.fromkeys(("slowlog get", "latency latest", "latency history", "module list"), ()),
    **dict.fromkeys(("pubsub channels", "acl log"), ()),
    **dict.fromkeys(("slowlog len", "latency reset", "pubsub numpat"), 0),
    **dict.fromkeys(("slowlog reset", "memory purge"), OK),
    "acl whoami": "default",
    "memory doctor": Status(
        "Hi Sam, this instance is empty or is using very little memory, my issues detector can't be used in "
        "these conditions."
    ),
}
_ARITIES = {  # of the commands whose every form is known, so that any other is Redis's own error
    *("get", "type", "ttl", "pttl", "strlen", "keys", "scan", "dbsize", "exists", "mget", "set", "setex"),
    *("del", "unlink", "incr", "decr", "persist", "select", "config get", "config set", "echo", "time"),
}


class HostRedis:
    """A `RedisSession` with the server that has this pid."""

    def __init__(self, host: Host, pid: int) -> None:
        self._host, self._pid, self._database = host, pid, 0

    @property
    def _server(self) -> Redis:
        """Read each time, since a command may replace it."""
        program = self._host.processes[self._pid].program
        assert isinstance(program, Redis)
        return program

    def _become(self, **changes: Any) -> None:
        self._host.processes.update(self._pid, program=replace(self._server, **changes))

    def refusal(self, secret: str) -> str | None:
        if self._pid not in self._host.processes:
            return "Error: Server closed the connection"
        if len(self._clients()) > int(self._server.setting("maxclients")):
            return limits.TOO_MANY_CLIENTS
        return self._server.refusal(PROTOCOL, "", secret)

    def _keyspace(self, database: int) -> Keyspace:
        return Keyspace(self._host, self._pid, self._server, database, len(self._clients()) > 1)

    def info(self) -> dict[str, dict[str, object]]:
        numbers = sorted({0, *(database for database, _ in self._server.written)})
        databases = {number: self._keyspace(number).entries for number in numbers}
        process = self._host.processes[self._pid]
        return info.sections(self._host, process, self._server, len(self._clients()), databases)

    def execute(self, words: list[str]) -> Reply:
        length = 2 if words[0].lower() in _WITH_SUBCOMMANDS else 1
        name, arguments = " ".join(words[:length]).lower(), words[length:]
        if any(rule.lower().split()[:1] == [words[0].lower()] for rule in self._rules("rename-command")):
            raise RedisError(f"ERR unknown command '{words[0]}', with args beginning with: ")
        if name in _CONSTANT:
            return _CONSTANT[name]
        keys = self._keyspace(self._database)
        of_lists = [] if self._database else [Lists(self._host, keys).execute]
        for answer in (
            *of_lists,
            keys.read,
            keys.write,
            self._of_settings,
            self._of_clients,
            self._of_the_server,
        ):
            with suppress(LookupError):
                return answer([name, *arguments])
        if name in _ARITIES:
            raise RedisError(f"ERR wrong number of arguments for '{name.replace(' ', '|')}' command")
        raise not_understood(words)

    def _rules(self, name: str) -> list[str]:
        return self._server.settings.get(name, "").splitlines()

    def _of_the_server(self, words: list[str]) -> Reply:
        match words:
            case ["select", number]:
                if not 0 <= integer(number) < int(self._server.setting("databases")):
                    raise RedisError("ERR DB index is out of range")
                self._database = int(number)
                return OK
            case ["echo", text]:
                return text
            case ["time"]:
                return [str(self._host.clock.now), "0"]
            case ["lastsave"]:
                return self._host.processes[self._pid].started
            case ["memory stats"]:
                return self._memory_stats()
            case ["latency doctor"]:
                if self._server.setting("latency-monitor-threshold") == "0":
                    return Status("I'm sorry, Dave, I can't do that. Latency monitoring is disabled.")
                return Status(
                    "Dave, no latency spike was observed during the lifetime of this Redis instance."
                )
            case ["cluster info" | "cluster nodes" | "cluster slots"]:
                raise RedisError("ERR This instance has cluster support disabled")
            case ["shutdown", *mode] if "".join(mode).lower() in ("", "nosave"):
                self._host.processes.signal(self._pid, Signal.TERM)
                return None
        raise LookupError

    def _memory_stats(self) -> Reply:
        memory: dict[str, Any] = self.info()["memory"]
        return [
            *("peak.allocated", memory["used_memory_peak"], "total.allocated", memory["used_memory"]),
            *("startup.allocated", memory["used_memory_startup"], "replication.backlog", 0),
            *("clients.slaves", 0, "clients.normal", memory["mem_clients_normal"], "aof.buffer", 0),
            *("overhead.total", memory["used_memory_overhead"], "keys.count", len(self._keyspace(0).entries)),
            *("dataset.bytes", memory["used_memory_dataset"]),
            *("fragmentation", memory["mem_fragmentation_ratio"]),
            *("fragmentation.bytes", memory["mem_fragmentation_bytes"]),
        ]

    # Settings

    def _of_settings(self, words: list[str]) -> Reply:
        match words:
            case ["config get", *patterns] if patterns:
                names = (n for n in config.SETTINGS if any(matches_glob(n, p.lower()) for p in patterns[:50]))
                return [each for name in names for each in (name, self._server.setting(name))]
            case ["config set", *pairs] if len(pairs) > 1:
                if len(pairs) % 2:
                    raise RedisError("ERR syntax error")
                return self._override(dict(map(self._checked, pairs[::2], pairs[1::2])))
            case ["role"]:
                master = self._server.master
                return ["slave", master[0], int(master[1]), "connect", -1] if master else ["master", 0, []]
            case ["replicaof" | "slaveof", no, one] if f"{no} {one}".lower() == "no one":
                return self._override({"replicaof": "no one"}) if self._server.master else OK
            case ["config rewrite"]:
                return self._rewrite()
            case ["acl list" | "acl users" as name]:
                rules = self._rules("user")
                if not any(rule.startswith("default ") for rule in rules):
                    rules.append(config.default_user(self._server.setting("requirepass")))
                return [f"user {rule}" if name == "acl list" else rule.split(" ")[0] for rule in rules]
        raise LookupError

    def _override(self, values: dict[str, str]) -> Reply:
        self._host.changes.record(Verb.CONFIGURE, "the settings of Redis")
        self._become(overrides={**self._server.overrides, **values})
        return OK

    def _checked(self, name: str, text: str) -> tuple[str, str]:
        if not (setting := config.SETTINGS.get(name.lower())):
            raise RedisError(f"ERR Unknown option or number of arguments for CONFIG SET - '{name}'")
        try:
            if setting.context in _FIXED:
                raise InvalidSetting(_FIXED[setting.context])
            value = config.value_of(setting, [text])
        except InvalidSetting as error:
            raise RedisError(
                f"ERR CONFIG SET failed (possibly related to argument '{name}') - {error}"
            ) from None
        if setting.name in ("port", "bind") and value != self._server.setting(setting.name):
            raise UsageError(f"unsupported: changing '{setting.name}' without a restart")
        return setting.name, value

    def _rewrite(self) -> Reply:
        host, path = self._host, self._server.config_file
        if not path:
            raise RedisError("ERR The server is running without a config file")
        values = self._server.settings
        try:
            with host.fs.acting_as(host.accounts.users[host.processes[self._pid].user]):
                host.fs.write(path, config.rewritten(host.fs.text(path), values).encode(errors="replace"))
        except OSError as error:
            raise RedisError(f"ERR Rewriting config file: {error.strerror}") from None
        return OK

    # Clients

    def _clients(self) -> list[dict[str, str]]:
        """The last is this one."""
        host, server, process = self._host, self._server, self._host.processes[self._pid]
        now, port = host.clock.now, int(server.setting("port"))
        peers = [
            (socket.port, max(socket.owner.started, process.started, server.clients_killed), 0, "get")
            for socket in sockets(host, leaked=False)
            if socket.peer_port == port
        ]
        peers.append((40_000 + host.processes.last_pid % 20_000, now, self._database, "client|list"))
        return [
            {
                "id": str(3 + number + (since - process.started) // 15),
                "addr": f"{LOOPBACK}:{own_port}",
                "laddr": f"{LOOPBACK}:{port}",
                "rest": f"fd={8 + number} name= age={now - since} idle=0 flags=N db={database} {_BUFFERS} "
                f"cmd={command} user=default redir=-1 resp=2",
            }
            for number, (own_port, since, database, command) in enumerate(peers)
        ]

    def _of_clients(self, words: list[str]) -> Reply:
        *others, own = clients = self._clients()
        lines = ["id={id} addr={addr} laddr={laddr} {rest}".format_map(client) for client in clients]
        match [word.lower() for word in words]:
            case ["client list"] | ["client list", "type", "normal"]:
                return Status("\n".join(lines))
            case ["client list", "type", "master" | "replica" | "slave" | "pubsub"]:
                return Status()
            case ["client info"]:
                return Status(lines[-1].replace("client|list", "client|info"))
            case ["client id"]:
                return int(own["id"])
            case ["client kill", address]:
                if not self._kill([client for client in others if client["addr"] == address]):
                    raise RedisError("ERR No such client")
                return OK
            case ["client kill", "id" | "addr" | "laddr" | "type" | "user" as field, wanted]:
                alike = {"type": "normal", "user": "default"}
                return self._kill([client for client in others if (alike | client)[field] == wanted])
        raise LookupError

    def _kill(self, clients: list[dict[str, str]]) -> int:
        """They connect again at once, so it counts as a signal to the server."""
        if clients:
            self._host.changes.record(Verb.SIGNAL, self._host.processes[self._pid].unit, self._pid)
            self._become(clients_killed=self._host.clock.now)
        return len(clients)
