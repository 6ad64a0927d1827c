"""What the host's Redis says of itself: INFO and CONFIG GET."""

import re

from oncall_env.commands.options import UsageError
from oncall_env.common.globs import matches_glob
from oncall_env.common.units import DAY, KB, MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs.sockets import sockets
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.traffic import REQUESTS_PER_SECOND

_DEFAULTS = {
    "appendonly": "no",
    "bind": "* -::*",
    "databases": "16",
    "maxclients": "10000",
    "maxmemory": "0",
    "maxmemory-policy": "noeviction",
    "port": "6379",
    "protected-mode": "yes",
    "requirepass": "",
    "timeout": "0",
}
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "kb": KB, "mb": MB, "gb": KB * MB}
_KEY_SIZE = 2 * KB


def _settings(server: Redis) -> dict[str, str]:
    settings = {**_DEFAULTS, **server.settings}
    size = re.fullmatch(r"([0-9]{1,15})([kmg]b?|)", settings["maxmemory"].lower())
    return {**settings, "maxmemory": str(int(size[1]) * _UNITS[size[2]] if size else 0)}


def config(server: Redis, patterns: list[str]) -> str:
    settings = _settings(server)
    names = [name for name in sorted(settings) if any(matches_glob(name, pattern) for pattern in patterns)]
    if not names:
        raise UsageError(f"unsupported setting '{patterns[0]}'")
    return "\n".join(f"{name}\n{settings[name]}" for name in names)


def _used(host: Host, process: Process) -> int:
    return process.rss(host.clock.now) * 5 // 6


def keys(host: Host, process: Process) -> int:
    """It starts empty, and fills as users come."""
    return min((host.clock.now - process.started) * REQUESTS_PER_SECOND, _used(host, process) // _KEY_SIZE)


def _sizes(name: str, size: int) -> dict[str, object]:
    return {name: size, f"{name}_human": f"{size / MB:.2f}M" if size else "0B"}


def info(host: Host, process: Process, server: Redis, wanted: list[str]) -> str:
    settings, uptime, count = _settings(server), host.clock.now - process.started, keys(host, process)
    port, requests = process.listens[0].port, uptime * REQUESTS_PER_SECOND
    clients = 1 + sum(socket.peer_port == port for socket in sockets(host, leaked=False))
    sections: dict[str, dict[str, object]] = {
        "server": {
            "redis_version": "7.0.15",
            "redis_mode": "standalone",
            "process_id": process.pid,
            "tcp_port": port,
            "uptime_in_seconds": uptime,
            "uptime_in_days": uptime // DAY,
        },
        "clients": {"connected_clients": clients, "maxclients": settings["maxclients"], "blocked_clients": 0},
        "memory": {
            **_sizes("used_memory", _used(host, process)),
            **_sizes("used_memory_rss", process.rss(host.clock.now)),
            **_sizes("maxmemory", int(settings["maxmemory"])),
            "maxmemory_policy": settings["maxmemory-policy"],
            "mem_fragmentation_ratio": "1.20",
        },
        "persistence": {
            "loading": 0,
            "rdb_bgsave_in_progress": 0,
            "rdb_last_bgsave_status": "ok",
            "aof_enabled": 0,
        },
        "stats": {
            "total_commands_processed": requests * 10,
            "rejected_connections": 0,
            "expired_keys": requests - count,
            "evicted_keys": 0,
            "keyspace_hits": requests * 8,
            "keyspace_misses": requests,
        },
        "replication": {"role": "master", "connected_slaves": 0},
        "keyspace": {"db0": f"keys={count},expires={count},avg_ttl=1800000"} if count else {},
    }
    wanted = [name for name in wanted if name not in ("default", "all", "everything")]
    if unknown := [name for name in wanted if name not in sections]:
        raise UsageError(f"unsupported section '{unknown[0]}'")
    texts = [
        f"# {name.title()}\r\n" + "".join(f"{key}:{value}\r\n" for key, value in fields.items())
        for name, fields in sections.items()
        if name in (wanted or sections)
    ]
    return "\r\n".join(texts).removesuffix("\n")
