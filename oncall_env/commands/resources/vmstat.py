"""vmstat."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import samples_from_operands
from oncall_env.common.times import format_time
from oncall_env.common.units import KB, MB
from oncall_env.host.load import Load, LoadSinceBoot
from oncall_env.host.procfs.devices import disk_of
from oncall_env.host.procfs.disks import disk_totals
from oncall_env.host.procfs.system import FILES, event_rates, meminfo

_UNITS = {"k": 1000, "K": KB, "m": 1_000_000, "M": MB}
_GROUPS = "procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----"
_WIDTHS = (2, 2, 6, 6, 6, 6, 4, 4, 5, 5, 4, 4, 2, 2, 2, 2, 2)
_WIDE_GROUPS = (
    "--procs-- -----------------------memory---------------------- ---swap-- -----io---- -system-- "
    "--------cpu--------"
)
_WIDE_WIDTHS = (4, 4, 12, 12, 12, 12, 4, 4, 5, 5, 4, 4, 3, 3, 3, 3, 3)


@command("vmstat", "a|active d|disk n|one-header s|stats S|unit= t|timestamp w|wide", reports=True)
def vmstat(run: Invocation) -> None:
    options = run.options
    unit = options.value("S", "K")[:1]
    if unit not in _UNITS:
        raise UsageError("-S requires k, K, m or M (default is KiB)")
    if "s" in options:
        _print_totals(run, unit)
        return
    if "d" in options:
        _print_disks(run)
        return
    groups, widths = (_WIDE_GROUPS, _WIDE_WIDTHS) if "w" in options else (_GROUPS, _WIDTHS)
    template = " ".join(f"%{width}s" for width in widths)
    stamped = "t" in options
    for sample in samples_from_operands(run, run.operands):
        figures = _figures(
            (Load if sample else LoadSinceBoot)(run.host), _UNITS[unit], by_activity="a" in options
        )
        if not sample:
            run.print(groups + " -----timestamp-----" * stamped)
            run.print(template % tuple(figures) + f"{'UTC':>20}" * stamped)
        stamp = format_time(run.host.clock.now, " %Y-%m-%d %H:%M:%S")
        run.print(template % tuple(figures.values()) + stamp * stamped)


def _figures(load: Load, unit: int, *, by_activity: bool) -> dict[str, int]:
    info, cpu, disks = meminfo(load.host), load.cpu_shares(), load.disks().values()
    sizes = {"swpd": 0, "free": info["MemFree"]}
    if by_activity:
        sizes |= {"inact": info["Inactive"], "active": info["Active"]}
    else:
        sizes |= {"buff": info["Buffers"], "cache": info["Cached"] + info["SReclaimable"]}
    interrupts, switches = event_rates(load)
    return {
        "r": Load(load.host).count("R"),
        "b": Load(load.host).count("D"),
        **{name: size * KB // unit for name, size in sizes.items()},
        "si": 0,
        "so": 0,
        "bi": sum(disk.read for disk in disks) // KB,
        "bo": sum(disk.written for disk in disks) // KB,
        "in": interrupts,
        "cs": switches,
        "us": round(cpu.user),
        "sy": round(cpu.system),
        "id": round(cpu.idle),
        "wa": round(cpu.iowait),
        "st": 0,
    }


def _print_totals(run: Invocation, unit: str) -> None:
    info = meminfo(run.host)
    sizes = {
        "total memory": info["MemTotal"],
        "used memory": info["MemTotal"] - info["MemAvailable"],
        "active memory": info["Active"],
        "inactive memory": info["Inactive"],
        "free memory": info["MemFree"],
        "buffer memory": info["Buffers"],
        "swap cache": info["Cached"] + info["SReclaimable"],
        "total swap": 0,
        "used swap": 0,
        "free swap": 0,
    }
    for name, size in sizes.items():
        run.print(f"{size * KB // _UNITS[unit]:13} {unit} {name}")
    _, user, nice, system, idle, waiting, *_ = FILES["stat"](run.host).split()
    paging = dict(line.split() for line in FILES["vmstat"](run.host).splitlines())
    up, (interrupts, switches) = run.host.clock.now - run.host.booted, event_rates(LoadSinceBoot(run.host))
    ticks = {"non-nice user": user, "nice user": nice, "system": system, "idle": idle, "IO-wait": waiting}
    counts = {
        **{f"{name} cpu ticks": ticks.get(name, 0) for name in (*ticks, "IRQ", "softirq", "stolen")},
        "K paged in": paging["pgpgin"],
        "K paged out": paging["pgpgout"],
        "pages swapped in": 0,
        "pages swapped out": 0,
        "interrupts": interrupts * up,
        "CPU context switches": switches * up,
        "boot time": run.host.booted,
        "forks": run.host.processes.last_pid,
    }
    for name, count in counts.items():
        run.print(f"{count:>13} {name}")


def _print_disks(run: Invocation) -> None:
    run.print("disk- ------------reads------------ ------------writes----------- -----IO------")
    run.print("       total merged sectors      ms  total merged sectors      ms    cur    sec")
    for _ in samples_from_operands(run, run.operands):
        for device, one in disk_totals(run.host).items():
            if device == disk_of(device):
                run.print(
                    f"{device.removeprefix('/dev/'):5} {one.reads:6}      0 {one.sectors_read:7} "
                    f"{one.reading_ms:7} {one.writes:6}      0 {one.sectors_written:7} {one.writing_ms:7}"
                    f"      0 {(one.reading_ms + one.writing_ms) // 1000:6}"
                )
