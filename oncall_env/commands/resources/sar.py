"""sar, on a host that collects no history."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import items
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.iostat import latency
from oncall_env.commands.resources.mpstat import chosen_cores
from oncall_env.commands.resources.sampling import intervals, sysstat_banner
from oncall_env.common.times import format_time
from oncall_env.common.units import KB
from oncall_env.host.load import Load
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.devices import disk_of
from oncall_env.host.procfs.interfaces import interfaces
from oncall_env.host.procfs.network_files import counters
from oncall_env.host.procfs.sockets import closed_sockets, sockets
from oncall_env.host.procfs.system import event_rates, meminfo

Rows = dict[str, list[float]]  # by what each is about; an int is printed without decimals


class Report(NamedTuple):
    subject: str  # the heading of its first column, if its rows have names
    columns: str
    measure: Callable[[Load], Rows]


def _processors(load: Load) -> Rows:
    cpu = load.cpu_shares()
    return {"all": [float(share) for share in (cpu.user, 0, cpu.system, cpu.iowait, 0, cpu.idle)]}


def _memory(load: Load) -> Rows:
    info = meminfo(load.host)
    used, committed, percent = (
        info["MemTotal"] - info["MemAvailable"],
        info["Committed_AS"],
        info["MemTotal"] / 100,
    )
    usage = [info["MemFree"], info["MemAvailable"], used, used / percent, info["Buffers"], info["Cached"]]
    return {"": [*usage, committed, committed / percent, info["Active"], info["Inactive"], info["Dirty"]]}


def _queue(load: Load) -> Rows:
    tasks = sum(process.threads for process in every_process(load.host).values())
    return {"": [load.count("R"), tasks, *load.averages(), load.count("D")]}


def _transfers(load: Load) -> Rows:
    disks = load.disks().values()
    reads, writes = sum(disk.reads for disk in disks), sum(disk.writes for disk in disks)
    read, written = sum(disk.read for disk in disks), sum(disk.written for disk in disks)
    return {"": [reads + writes, reads, writes, 0.0, read / 512, written / 512, 0.0]}


def _disks(load: Load) -> Rows:
    return {
        disk_of(volume.source).removeprefix("/dev/"): [
            *(disk.reads + disk.writes, disk.read / KB, disk.written / KB, 0.0, 32.0 * any(disk)),
            *((disk.reads + disk.writes) * latency(disk) / 1000, latency(disk) * any(disk), disk.utilization),
        ]
        for volume, disk in load.disks().items()
    }


def _interfaces(load: Load) -> Rows:
    return {
        one.name: [
            float(one.receives.packets),
            float(one.sends.packets),
            one.receives.size / KB,
            one.sends.size / KB,
        ]
        + [0.0] * 4
        for one in interfaces(load.host)
    }


def _tcp_rates(*names: str) -> Callable[[Load], Rows]:
    def measure(load: Load) -> Rows:
        totals, up = counters(load.host)["Tcp"], max(1, load.now - load.host.booted)
        return {"": [totals[name] / up for name in names]}

    return measure


def _sockets(load: Load) -> Rows:
    count = len(sockets(load.host))
    return {"": [count, count, 0, 0, 0, len(closed_sockets(load.host))]}


_REPORTS = {
    "u": Report("CPU", "%user %nice %system %iowait %steal %idle", _processors),
    "w": Report("", "proc/s cswch/s", lambda load: {"": [0.09, float(event_rates(load)[1])]}),
    "W": Report("", "pswpin/s pswpout/s", lambda load: {"": [0.0, 0.0]}),
    "b": Report("", "tps rtps wtps dtps bread/s bwrtn/s bdscd/s", _transfers),
    "r": Report(
        "",
        "kbmemfree kbavail kbmemused %memused kbbuffers kbcached kbcommit %commit kbactive kbinact kbdirty",
        _memory,
    ),
    "S": Report("", "kbswpfree kbswpused %swpused kbswpcad %swpcad", lambda load: {"": [0, 0, 0.0, 0, 0.0]}),
    "q": Report("", "runq-sz plist-sz ldavg-1 ldavg-5 ldavg-15 blocked", _queue),
    "d": Report("DEV", "tps rkB/s wkB/s dkB/s areq-sz aqu-sz await %util", _disks),
}
_OF_THE_NETWORK = {
    "DEV": Report("IFACE", "rxpck/s txpck/s rxkB/s txkB/s rxcmp/s txcmp/s rxmcst/s %ifutil", _interfaces),
    "EDEV": Report(
        "IFACE",
        "rxerr/s txerr/s coll/s rxdrop/s txdrop/s txcarr/s rxfram/s rxfifo/s txfifo/s",
        lambda load: {one.name: [0.0] * 9 for one in interfaces(load.host)},
    ),
    "SOCK": Report("", "totsck tcpsck udpsck rawsck ip-frag tcp-tw", _sockets),
    "TCP": Report(
        "", "active/s passive/s iseg/s oseg/s", _tcp_rates("ActiveOpens", "PassiveOpens", "InSegs", "OutSegs")
    ),
    "ETCP": Report(
        "",
        "atmptf/s estres/s retrans/s isegerr/s orsts/s",
        _tcp_rates("AttemptFails", "EstabResets", "RetransSegs", "InErrs", "OutRsts"),
    ),
}


@command("sar", f"{' '.join(_REPORTS)} n= p P=", reports=True)
def sar(run: Invocation) -> None:
    asked = items(run.options.values("n"))
    if unknown := [name for name in asked if name not in _OF_THE_NETWORK]:
        raise UsageError(f"unsupported keyword '{unknown[0]}' for -n")
    if not run.operands:  # Debian ships it with collection switched off
        day = format_time(run.host.clock.now, "%d")
        run.warn(f"Cannot open /var/log/sysstat/sa{day}: No such file or directory")
        run.warn("Please check if data collecting is enabled")
        run.exit_code = 2
        return
    reports = [report for key, report in _REPORTS.items() if key in run.options]
    if "P" in run.options:
        reports = [_for_each_core(run), *(report for report in reports if report.subject != "CPU")]
    reports += [report for name, report in _OF_THE_NETWORK.items() if name in asked]
    _report(run, reports or [_REPORTS["u"]])


def _for_each_core(run: Invocation) -> Report:
    """Work is spread evenly, as mpstat shows it."""
    cores = chosen_cores(run)
    return _REPORTS["u"]._replace(measure=lambda load: dict.fromkeys(cores, _processors(load)["all"]))


def _report(run: Invocation, reports: list[Report]) -> None:
    history: list[list[Rows]] = [[] for _ in reports]
    spans = intervals(run, run.operands)
    is_one_table = len(reports) == 1 and reports[0].subject in ("", "CPU") and "P" not in run.options
    run.print(sysstat_banner(run.host))
    for start, end in spans:
        for report, earlier in zip(reports, history, strict=True):
            if not (is_one_table and earlier):
                _print_header(run, start, report)
            earlier.append(report.measure(Load(run.host)))
            _print_rows(run, end, earlier[-1])
    for report, earlier in zip(reports, history, strict=True):
        if not is_one_table:
            _print_header(run, "Average:", report)
        means = {
            name: [
                type(column[0])(fmean(column))
                for column in zip(*(rows[name] for rows in earlier), strict=True)
            ]
            for name in (earlier[0] if earlier else ())
        }
        _print_rows(run, "Average:", means)


def _print_header(run: Invocation, label: str, report: Report) -> None:
    run.print(
        f"\n{label:11}" + "".join(f"{name:>10}" for name in f"{report.subject} {report.columns}".split())
    )


def _print_rows(run: Invocation, label: str, rows: Rows) -> None:
    for name, figures in rows.items():
        cells = [name] * bool(name) + [f"{one:{'d' if isinstance(one, int) else '.2f'}}" for one in figures]
        run.print(f"{label:11}" + "".join(f"{cell:>10}" for cell in cells))
