"""One client's session with the host's Redis."""

import re

from oncall_env.common.units import DAY, KB, MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs.sockets import sockets
from oncall_env.host.programs.redis import PROTOCOL, Redis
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


def _sizes(name: str, size: int) -> dict[str, object]:
    return {name: size, f"{name}_human": f"{size / MB:.2f}M" if size else "0B"}


class HostRedis:
    """A `RedisSession` with the server that this process runs."""

    def __init__(self, host: Host, process: Process, server: Redis) -> None:
        self._host, self._process, self._server = host, process, server

    def refusal(self, secret: str) -> str | None:
        return self._server.refusal(PROTOCOL, "", secret)

    def settings(self) -> dict[str, str]:
        settings = {**_DEFAULTS, **self._server.settings}
        size = re.fullmatch(r"([0-9]{1,15})([kmg]b?|)", settings["maxmemory"].lower())
        return {**settings, "maxmemory": str(int(size[1]) * _UNITS[size[2]] if size else 0)}

    def _used(self) -> int:
        return self._process.rss(self._host.clock.now) * 5 // 6

    def keys(self) -> int:
        """It starts empty, and fills as users come."""
        uptime = self._host.clock.now - self._process.started
        return min(uptime * REQUESTS_PER_SECOND, self._used() // _KEY_SIZE)

    def info(self) -> dict[str, dict[str, object]]:
        host, process = self._host, self._process
        settings, uptime, count = self.settings(), host.clock.now - process.started, self.keys()
        port, requests = process.listens[0].port, uptime * REQUESTS_PER_SECOND
        clients = 1 + sum(socket.peer_port == port for socket in sockets(host, leaked=False))
        return {
            "server": {
                "redis_version": "7.0.15",
                "redis_mode": "standalone",
                "process_id": process.pid,
                "tcp_port": port,
                "uptime_in_seconds": uptime,
                "uptime_in_days": uptime // DAY,
            },
            "clients": {
                "connected_clients": clients,
                "maxclients": settings["maxclients"],
                "blocked_clients": 0,
            },
            "memory": {
                **_sizes("used_memory", self._used()),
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
