"""The files of /proc/sys, which sysctl reads. The values are Debian's own."""

from collections.abc import Callable
from uuid import UUID

from oncall_env.common.rng import stream
from oncall_env.common.units import KB
from oncall_env.host.kernel import KERNEL_RELEASE, KERNEL_VERSION
from oncall_env.host.machine import Host
from oncall_env.host.processes import PID_MAX
from oncall_env.host.procfs.sockets import sockets

DROP_CACHES = "sys/vm/drop_caches"
TASKS_MAX = 4915  # of one unit
MOST_OPEN_FILES = 1_048_576  # of one process

_FIXED: dict[str, dict[str, object]] = {
    "fs": {
        "aio-max-nr": 65_536,
        "file-max": 2**63 - 1,
        "inotify/max_queued_events": 16_384,
        "inotify/max_user_instances": 128,
        "inotify/max_user_watches": 61_604,
        "nr_open": MOST_OPEN_FILES,
        "suid_dumpable": 0,
    },
    "kernel": {
        "core_pattern": "core",
        "dmesg_restrict": 1,
        "hung_task_timeout_secs": 120,
        "osrelease": KERNEL_RELEASE,
        "ostype": "Linux",
        "panic": 0,
        "pid_max": PID_MAX,
        "random/entropy_avail": 256,
        "randomize_va_space": 2,
        "shmall": 18_446_744_073_692_774_399,
        "shmmax": 18_446_744_073_692_774_399,
        "tainted": 0,
        "version": KERNEL_VERSION,
    },
    "net/core": {
        **dict.fromkeys(("rmem_default", "rmem_max", "wmem_default", "wmem_max"), 212_992),
        "netdev_max_backlog": 1000,
        "somaxconn": 4096,
    },
    "net/ipv4": {
        "conf/all/rp_filter": 0,
        "ip_forward": 0,
        "ip_local_port_range": "32768\t60999",
        "ip_local_reserved_ports": "",
        "ip_unprivileged_port_start": 1024,
        "tcp_abort_on_overflow": 0,
        "tcp_congestion_control": "cubic",
        "tcp_fin_timeout": 60,
        "tcp_keepalive_intvl": 75,
        "tcp_keepalive_probes": 9,
        "tcp_keepalive_time": 7200,
        "tcp_max_orphans": 32_768,
        "tcp_max_syn_backlog": 512,
        "tcp_max_tw_buckets": 32_768,
        "tcp_mem": "92853\t123804\t185706",
        "tcp_retries2": 15,
        "tcp_rmem": "4096\t131072\t6291456",
        "tcp_sack": 1,
        "tcp_slow_start_after_idle": 1,
        "tcp_syn_retries": 6,
        "tcp_synack_retries": 5,
        "tcp_syncookies": 1,
        "tcp_timestamps": 1,
        "tcp_tw_reuse": 2,
        "tcp_window_scaling": 1,
        "tcp_wmem": "4096\t16384\t4194304",
    },
    "net/ipv6": {"conf/all/disable_ipv6": 1},
    "net/netfilter": {"nf_conntrack_max": 262_144},
    "vm": {
        "dirty_background_bytes": 0,
        "dirty_background_ratio": 10,
        "dirty_bytes": 0,
        "dirty_expire_centisecs": 3000,
        "dirty_ratio": 20,
        "max_map_count": 65_530,
        "min_free_kbytes": 67_584,
        "nr_hugepages": 0,
        "oom_kill_allocating_task": 0,
        "overcommit_memory": 0,
        "overcommit_ratio": 50,
        "panic_on_oom": 0,
        "swappiness": 60,
        "vfs_cache_pressure": 100,
    },
}


def most_threads(host: Host) -> int:
    return host.hardware.memory // (128 * KB)


def _open_files(host: Host) -> str:
    held = sum(3 + len(process.files) for process in host.processes if process.argv) + len(sockets(host))
    return f"{held}\t0\t{2**63 - 1}\n"


def _uuid(*seeds: int) -> str:
    return f"{UUID(int=stream(*seeds).getrandbits(128), version=4)}\n"


def _new_uuid(host: Host) -> str:
    host.entropy += 1
    return _uuid(host.seed, host.entropy)


def _always(value: object) -> Callable[[Host], str]:
    return lambda host: f"{value}\n"


FILES: dict[str, Callable[[Host], str]] = {
    **{f"sys/{top}/{name}": _always(value) for top, below in _FIXED.items() for name, value in below.items()},
    "sys/fs/file-nr": _open_files,
    "sys/kernel/hostname": lambda host: f"{host.hostname}\n",
    "sys/kernel/random/boot_id": lambda host: _uuid(host.seed, host.booted),
    "sys/kernel/random/uuid": _new_uuid,
    "sys/kernel/threads-max": lambda host: f"{most_threads(host)}\n",
    "sys/net/netfilter/nf_conntrack_count": lambda host: f"{len(sockets(host))}\n",
    DROP_CACHES: lambda host: "",
}
