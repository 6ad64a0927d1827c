"""iostat."""

from collections.abc import Mapping

from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import samples_from_operands, sysstat_banner
from oncall_env.common.times import format_time
from oncall_env.common.units import KB, MB
from oncall_env.host.load import DiskTraffic, Load, LoadSinceBoot
from oncall_env.host.procfs.devices import disk_of

_IDLE_LATENCY, _SATURATED_LATENCY = 0.6, 24.0  # milliseconds


@command("iostat", "c d x k m t y z N compact", reports=True)
def iostat(run: Invocation) -> None:
    host, options = run.host, run.options
    devices = [word.removeprefix("/dev/") for word in run.operands if not word[:1].isdigit()]
    timing = [word for word in run.operands if word[:1].isdigit()]
    reports = samples_from_operands(run, timing)
    run.print(f"{sysstat_banner(host)}\n")
    since = host.booted
    if "y" in options and timing:  # no report of the time since boot
        since = host.clock.now
        run.wait(int(float(timing[0])))
    for _ in reports:
        load = LoadSinceBoot(host) if since == host.booted else Load(host)
        if "t" in options:
            run.print(format_time(load.now, "%m/%d/%y %H:%M:%S"))
        if "c" in options or "d" not in options:
            cpu = load.cpu_shares()
            shares = (cpu.user, 0, cpu.system, cpu.iowait, 0, cpu.idle)
            run.print("avg-cpu:  %user   %nice %system %iowait  %steal   %idle")
            run.print(f"{'':7}{''.join(f'{share:8.2f}' for share in shares)}\n")
        if "d" in options or "x" in options or "c" not in options:
            _print_disks(run, load, devices, load.now - since)
        run.print()
        since = load.now


def _print_disks(run: Invocation, load: Load, devices: list[str], seconds: int) -> None:
    unit = ("MB", MB) if run.options.last_of("k", "m") == "m" else ("kB", KB)

    def cells(traffic: DiskTraffic) -> Mapping[tuple[str, int], float]:
        return _extended(traffic, *unit) if "x" in run.options else _basic(traffic, *unit, seconds)

    run.print(f"{'Device':13}" + "".join(f" {name:>{width}}" for name, width in cells(DiskTraffic(0, 0))))
    for volume, traffic in load.disks().items():
        device = disk_of(volume.source).removeprefix("/dev/")
        if (devices and device not in devices and "ALL" not in devices) or (
            "z" in run.options and not any(traffic)
        ):
            continue
        texts = (
            f" {value:{width}{'d' if isinstance(value, int) else '.2f'}}"
            for (_, width), value in cells(traffic).items()
        )
        run.print(f"{device:13}{''.join(texts)}")
    run.print()


def _basic(traffic: DiskTraffic, unit: str, size: int, seconds: int) -> dict[tuple[str, int], float]:
    """Each column's name and width, and its value."""
    rates = {"read": traffic.read, "wrtn": traffic.written, "dscd": 0}
    return {
        ("tps", 8): traffic.reads + traffic.writes,
        **{(f"{unit}_{name}/s", 12): rate / size for name, rate in rates.items()},
        **{(f"{unit}_{name}", 10): rate * seconds // size for name, rate in rates.items()},
    }


def latency(traffic: DiskTraffic) -> float:
    """Of one request, in milliseconds."""
    return _IDLE_LATENCY + _SATURATED_LATENCY * (traffic.utilization / 100) ** 2


def _extended(traffic: DiskTraffic, unit: str, size: int) -> dict[tuple[str, int], float]:
    cells: dict[tuple[str, int], float] = {}
    for kind, requests, rate in (
        ("r", traffic.reads, traffic.read),
        ("w", traffic.writes, traffic.written),
        ("d", 0.0, 0),
    ):
        cells |= {
            (f"{kind}/s", 7): requests,
            (f"{kind}{unit}/s", 9): rate / size,
            (f"{kind}rqm/s", 8): 0.0,
            (f"%{kind}rqm", 6): 0.0,
            (f"{kind}_await", 7): latency(traffic) if rate else 0.0,
            (f"{kind}areq-sz", 8): rate / requests / KB if rate else 0.0,
        }
    queued = (traffic.reads + traffic.writes) * latency(traffic) / 1000
    return cells | {
        ("f/s", 7): 0.0,
        ("f_await", 7): 0.0,
        ("aqu-sz", 7): queued,
        ("%util", 6): traffic.utilization,
    }
