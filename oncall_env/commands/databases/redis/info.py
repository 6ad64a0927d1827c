"""What INFO says of a host's Redis."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha1

from oncall_env.commands.databases.redis.keyspace import memory_usage
from oncall_env.common.units import DAY, GB, KB, MB, MINUTE
from oncall_env.host.kernel import KERNEL_RELEASE
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.redis import Entry, Redis, config, limits
from oncall_env.host.programs.service import cache
from oncall_env.host.workload import REQUESTS_PER_SECOND

_AT_START = 876_112  # bytes in use
_CLIENT_BUFFER = 20 * KB
_COMMANDS_PER_REQUEST = {"get": 9, "set": 1}  # of the reads, one misses and is then stored

Fields = dict[str, object]


def human(size: int) -> str:
    unit, letter = next(each for each in ((GB, "G"), (MB, "M"), (KB, "K"), (0, "B")) if size >= each[0])
    return f"{size / unit:.2f}{letter}" if unit else f"{size}B"


def _sizes(**sizes: int) -> Fields:
    return {k: v for name, size in sizes.items() for k, v in ((name, size), (f"{name}_human", human(size)))}


def _zeros(names: str) -> Fields:
    return dict.fromkeys(names.split(), 0)


def sections(
    host: Host, process: Process, server: Redis, clients: int, databases: Mapping[int, Mapping[str, Entry]]
) -> dict[str, Fields]:
    """`clients` counts the one that asks."""
    now, uptime = host.clock.now, host.clock.now - process.started
    requests, rate = uptime * REQUESTS_PER_SECOND, REQUESTS_PER_SECOND * (clients > 1)
    commands = sum(_COMMANDS_PER_REQUEST.values())
    data = sum(memory_usage(k, e) for keys in databases.values() for k, e in keys.items())
    gone, at_peak = (
        max(0, requests - len(databases[0])),
        cache.connections(host, host.site.workload.peak_concurrency),
    )
    is_full = limits.held_bytes(host, process, server) < limits.wanted_bytes(host, process, server)
    is_evicting = is_full and limits.evicts(server)
    hits = round(
        requests * (_COMMANDS_PER_REQUEST["get"] - 1) * limits.share_of_hot_keys(host, process, server)
    )
    run_id = sha1(f"{host.seed} {process.pid} {process.started}".encode()).hexdigest()
    return {
        "server": {
            "redis_version": config.VERSION,
            "redis_mode": "standalone",
            "os": f"Linux {KERNEL_RELEASE} x86_64",
            "arch_bits": 64,
            "multiplexing_api": "epoll",
            "process_id": process.pid,
            "process_supervised": server.setting("supervised"),
            "run_id": run_id,
            "tcp_port": server.setting("port"),
            "server_time_usec": now * 10**6,
            "uptime_in_seconds": uptime,
            "uptime_in_days": uptime // DAY,
            **dict.fromkeys(("hz", "configured_hz"), server.setting("hz")),
            "executable": process.argv[0],
            "config_file": server.config_file,
            "io_threads_active": 0,
        },
        "clients": {
            "connected_clients": clients,
            "cluster_connections": 0,
            "maxclients": server.setting("maxclients"),
            "client_recent_max_input_buffer": _CLIENT_BUFFER,
            **_zeros("client_recent_max_output_buffer blocked_clients tracking_clients"),
            "clients_in_timeout_table": 0,
        },
        "memory": _memory(host, process, server, clients, data),
        "persistence": {
            **_zeros("loading async_loading"),
            "rdb_changes_since_last_save": requests,
            "rdb_bgsave_in_progress": 0,
            "rdb_last_save_time": process.started,
            "rdb_last_bgsave_status": "err" if server.save_error(host, process) else "ok",
            **dict.fromkeys(("rdb_last_bgsave_time_sec", "rdb_current_bgsave_time_sec"), -1),
            **_zeros("rdb_saves rdb_last_cow_size rdb_last_load_keys_expired rdb_last_load_keys_loaded"),
            "aof_enabled": int(server.setting("appendonly") == "yes"),
            **_zeros("aof_rewrite_in_progress aof_rewrite_scheduled aof_rewrites"),
            **dict.fromkeys(("aof_last_rewrite_time_sec", "aof_current_rewrite_time_sec"), -1),
            **dict.fromkeys(("aof_last_bgrewrite_status", "aof_last_write_status"), "ok"),
        },
        "stats": {
            "total_connections_received": clients,
            "total_commands_processed": requests * commands,
            "instantaneous_ops_per_sec": rate * commands,
            "total_net_input_bytes": requests * commands * 36,
            "total_net_output_bytes": requests * commands * 18,
            "instantaneous_input_kbps": f"{rate * commands * 36 / KB:.2f}",
            "instantaneous_output_kbps": f"{rate * commands * 18 / KB:.2f}",
            "rejected_connections": max(0, at_peak - int(server.setting("maxclients"))) * (uptime // MINUTE),
            **_zeros("sync_full sync_partial_ok sync_partial_err"),
            "expired_keys": gone * (not is_evicting),
            "evicted_keys": gone * is_evicting,
            **_zeros("evicted_clients total_eviction_exceeded_time current_eviction_exceeded_time"),
            "keyspace_hits": hits,
            "keyspace_misses": requests * _COMMANDS_PER_REQUEST["get"] - hits,
            **_zeros("pubsub_channels pubsub_patterns latest_fork_usec total_forks total_error_replies"),
        },
        "replication": {
            "role": "slave" if server.master else "master",
            **dict(zip(("master_host", "master_port"), server.master, strict=False)),
            **({"master_link_status": "down"} if server.master else {}),
            "connected_slaves": 0,
            "master_failover_state": "no-failover",
            "master_replid": run_id[::-1],
            "master_replid2": "0" * 40,
            "master_repl_offset": 0,
            "second_repl_offset": -1,
            "repl_backlog_active": 0,
            "repl_backlog_size": server.setting("repl-backlog-size"),
            **_zeros("repl_backlog_first_byte_offset repl_backlog_histlen"),
        },
        "cpu": {
            **dict.fromkeys(("used_cpu_sys", "used_cpu_user"), f"{uptime * process.cpu / 200:.6f}"),
            **dict.fromkeys(("used_cpu_sys_children", "used_cpu_user_children"), "0.000000"),
        },
        "modules": {},
        "commandstats": {
            f"cmdstat_{name}": f"calls={requests * share},usec={requests * share * 3},usec_per_call=3.00,"
            "rejected_calls=0,failed_calls=0"
            for name, share in _COMMANDS_PER_REQUEST.items()
        },
        "errorstats": {},
        "latencystats": {
            f"latency_percentiles_usec_{name}": "p50=3.007,p99=11.007,p99.9=24.063"
            for name in _COMMANDS_PER_REQUEST
        },
        "cluster": {"cluster_enabled": 0},
        "keyspace": {f"db{number}": _summary(keys, now) for number, keys in databases.items() if keys},
    }


def _memory(host: Host, process: Process, server: Redis, clients: int, data: int) -> Fields:
    used, resident = _AT_START + clients * _CLIENT_BUFFER + data, process.rss(host.clock.now)
    peak = max(used, _AT_START + limits.held_bytes(host, process, replace(server, overrides={})))
    return {
        **_sizes(used_memory=used, used_memory_rss=resident, used_memory_peak=peak),
        "used_memory_peak_perc": f"{used / peak:.2%}",
        "used_memory_overhead": used - data,
        "used_memory_startup": _AT_START,
        "used_memory_dataset": data,
        "used_memory_dataset_perc": f"{data / (used - _AT_START):.2%}",
        "allocator_allocated": used,
        "allocator_active": used,
        "allocator_resident": resident,
        **_sizes(used_memory_lua=32 * KB, used_memory_scripts=0),
        **_sizes(total_system_memory=host.hardware.memory, maxmemory=int(server.setting("maxmemory"))),
        "maxmemory_policy": server.setting("maxmemory-policy"),
        "allocator_frag_ratio": "1.00",
        "allocator_rss_ratio": f"{resident / used:.2f}",
        "rss_overhead_ratio": "1.00",
        "mem_fragmentation_ratio": f"{resident / used:.2f}",
        "mem_fragmentation_bytes": resident - used,
        **_zeros("mem_not_counted_for_evict mem_replication_backlog mem_clients_slaves mem_aof_buffer"),
        "mem_clients_normal": clients * _CLIENT_BUFFER,
        "mem_allocator": "jemalloc-5.3.0",
        **_zeros("active_defrag_running lazyfree_pending_objects"),
    }


def _summary(keys: Mapping[str, Entry], now: int) -> str:
    lives = [entry.expires - now for entry in keys.values() if entry.expires is not None]
    return f"keys={len(keys)},expires={len(lives)},avg_ttl={sum(lives) * 1000 // max(1, len(lives))}"
