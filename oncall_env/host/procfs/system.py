"""The files of /proc that describe the whole host."""

from collections.abc import Callable

from oncall_env.common.units import KB
from oncall_env.host import memory
from oncall_env.host.journal import KERNEL
from oncall_env.host.kernel import KERNEL_ARGUMENTS, KERNEL_BANNER
from oncall_env.host.load import Load, LoadSinceBoot
from oncall_env.host.machine import Host
from oncall_env.host.procfs import disks, kernel_settings, network_files
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.devices import disk_of

TICKS_PER_SECOND = 100
CPU_MODEL = "Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz"
CPU_FLAGS = "fpu tsc msr pae cx8 apic sep cmov mmx fxsr sse sse2 ht syscall nx lm aes avx avx2 hypervisor"
SWAPS_HEADER = "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"


def meminfo(host: Host) -> dict[str, int]:
    """In KiB."""
    usage = memory.usage(host)
    total, available, cache = usage.total // KB, usage.available // KB, usage.cache // KB
    buffers, reclaimable = cache // 25, cache // 16
    cached = cache - buffers - reclaimable
    in_tmpfs = sum(host.fs.bytes_used[volume.name] for volume in host.fs.mounts() if volume.fstype == "tmpfs")
    anonymous = (usage.used - memory.KERNEL_MEMORY) // KB
    unreclaimable = memory.KERNEL_MEMORY // KB // 3
    return {
        "MemTotal": total,
        "MemFree": available - cache,
        "MemAvailable": available,
        "Buffers": buffers,
        "Cached": cached,
        "SwapCached": 0,
        "Active": anonymous + cached // 2,
        "Inactive": buffers + cached - cached // 2,
        "Active(anon)": anonymous,
        "Inactive(anon)": 0,
        "Active(file)": cached // 2,
        "Inactive(file)": buffers + cached - cached // 2,
        "Unevictable": 0,
        "Mlocked": 0,
        "SwapTotal": 0,
        "SwapFree": 0,
        "Dirty": min(cached, 412),
        "Writeback": 0,
        "AnonPages": anonymous,
        "Mapped": cached // 9,
        "Shmem": min(cached, in_tmpfs // KB),
        "KReclaimable": reclaimable,
        "Slab": reclaimable + unreclaimable,
        "SReclaimable": reclaimable,
        "SUnreclaim": unreclaimable,
        "KernelStack": 16 * sum(process.threads for process in host.processes),
        "PageTables": anonymous // 400,
        "CommitLimit": total // 2,
        "Committed_AS": sum(memory.virtual_size(p, host.clock.now) for p in host.processes) // KB,
        "AnonHugePages": 0,
    }


def event_rates(load: Load) -> tuple[int, int]:
    """Interrupts and context switches per second."""
    busy_cores = (100 - load.cpu_shares().idle) * load.host.hardware.cores / 100
    return int(140 + 310 * busy_cores), int(260 + (2900 if load.thrashing else 420) * busy_cores)


def _meminfo(host: Host) -> str:
    sizes = [f"{name + ':':<16}{size:>8} kB\n" for name, size in meminfo(host).items()]
    huge = [f"{f'HugePages_{name}:':<16}{0:>8}\n" for name in ("Total", "Free", "Rsvd", "Surp")]
    return "".join([*sizes, *huge, "Hugepagesize:       2048 kB\n"])


def _loadavg(host: Host) -> str:
    load = Load(host)
    averages = " ".join(f"{average:.2f}" for average in load.averages())
    threads = sum(process.threads for process in every_process(host).values())
    return f"{averages} {load.count('R') + 1}/{threads} {host.processes.last_pid}\n"


def _uptime(host: Host) -> str:
    up = host.clock.now - host.booted
    return f"{up:.2f} {up * host.hardware.cores * LoadSinceBoot(host).cpu_shares().idle / 100:.2f}\n"


def _cpuinfo(host: Host) -> str:
    cores = host.hardware.cores
    return "".join(
        f"processor\t: {core}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
        f"model name\t: {CPU_MODEL}\nstepping\t: 7\ncpu MHz\t\t: 2499.998\ncache size\t: 36608 KB\n"
        f"physical id\t: 0\nsiblings\t: {cores}\ncore id\t\t: {core}\ncpu cores\t: {cores}\n"
        f"flags\t\t: {CPU_FLAGS}\nbogomips\t: 4999.99\n\n"
        for core in range(cores)
    )


def _stat(host: Host) -> str:
    load, cores, up = LoadSinceBoot(host), host.hardware.cores, host.clock.now - host.booted
    shares = load.cpu_shares()
    percents = (shares.user, 0, shares.system, shares.idle, shares.iowait, 0, 0, 0, 0, 0)
    ticks = [int(percent / 100 * up * TICKS_PER_SECOND) for percent in percents]
    interrupts, switches = event_rates(load)
    lines = [
        f"cpu  {' '.join(str(count * cores) for count in ticks)}",
        *(f"cpu{core} {' '.join(map(str, ticks))}" for core in range(cores)),
        f"intr {interrupts * up}",
        f"ctxt {switches * up}",
        f"btime {host.booted}",
        f"processes {host.processes.last_pid}",
        f"procs_running {Load(host).count('R') + 1}",
        f"procs_blocked {Load(host).count('D')}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _pressure(some: float, full: float) -> str:
    return "".join(
        f"{kind} avg10={share:.2f} avg60={share * 0.96:.2f} avg300={share * 0.8:.2f} "
        f"total={int(18_204 + share * 4_000_000)}\n"
        for kind, share in (("some", some), ("full", full))
    )


def _cpu_pressure(host: Host) -> str:
    shares = Load(host).cpu_shares()
    return _pressure((shares.user + shares.system) ** 2 / 400, 0)


def _io_pressure(host: Host) -> str:
    """A task waits for a busy disk whether or not others keep the processors busy, which hides iowait."""
    load = Load(host)
    busiest = max(traffic.utilization for traffic in load.disks().values())
    return _pressure(busiest * 0.9, load.cpu_shares().iowait * 0.7)


def _memory_pressure(host: Host) -> str:
    return _pressure(78.41, 52.17) if memory.usage(host).thrashing else _pressure(0, 0)


def _virtual_memory(host: Host) -> str:
    info, totals = meminfo(host), disks.disk_totals(host)
    on_disks = [figures for device, figures in totals.items() if device == disk_of(device)]
    kills = (entry for entry in host.journal.written if entry.unit == KERNEL and entry.time >= host.booted)
    figures = {
        "nr_free_pages": info["MemFree"] // 4,
        "nr_anon_pages": info["AnonPages"] // 4,
        "nr_file_pages": (info["Buffers"] + info["Cached"]) // 4,
        "nr_dirty": info["Dirty"] // 4,
        "nr_writeback": 0,
        "pgpgin": sum(one.sectors_read for one in on_disks) // 2,
        "pgpgout": sum(one.sectors_written for one in on_disks) // 2,
        "pswpin": 0,
        "pswpout": 0,
        "pgfault": 190 * (host.clock.now - host.booted) + info["AnonPages"] // 4,
        "pgmajfault": sum(one.reads for one in on_disks) // 8,
        "oom_kill": sum(entry.message.startswith("oom-kill:") for entry in kills),
    }
    return "".join(f"{name} {value}\n" for name, value in figures.items())


FILES: dict[str, Callable[[Host], str]] = {
    "cmdline": lambda host: f"{KERNEL_ARGUMENTS}\n",
    "cpuinfo": _cpuinfo,
    "loadavg": _loadavg,
    "locks": lambda host: "",  # no program here takes one
    "meminfo": _meminfo,
    **disks.FILES,
    **kernel_settings.FILES,
    **network_files.FILES,
    "pressure/cpu": _cpu_pressure,
    "pressure/io": _io_pressure,
    "pressure/memory": _memory_pressure,
    "stat": _stat,
    "swaps": lambda host: SWAPS_HEADER,
    "uptime": _uptime,
    "vmstat": _virtual_memory,
    "version": lambda host: f"{KERNEL_BANNER}\n",
}
