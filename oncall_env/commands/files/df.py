"""df"""

from functools import lru_cache
from typing import NamedTuple

from oncall_env.commands.files.units import Units, chosen_units
from oncall_env.commands.human import human_size
from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import Volume

_COLUMNS = {  # name: heading, least width, whether it is aligned left
    "source": ("Filesystem", 14, True),
    "fstype": ("Type", 4, True),
    "itotal": ("Inodes", 5, False),
    "iused": ("IUsed", 5, False),
    "iavail": ("IFree", 5, False),
    "ipcent": ("IUse%", 4, False),
    "size": ("Size", 5, False),
    "used": ("Used", 5, False),
    "avail": ("Avail", 5, False),
    "pcent": ("Use%", 4, False),
    "file": ("File", 0, True),
    "target": ("Mounted on", 0, True),
}


class _Usage(NamedTuple):
    size: int
    used: int
    available: int
    inodes: int
    inodes_used: int


@command(
    "df",
    "a|all B|block-size= h|human-readable si|H i|inodes k l|local m P|portability t|type= T|print-type "
    "x|exclude-type= output=? total sync no-sync v",
    reports=True,
)
def df(run: Invocation) -> None:
    options, fs = run.options, run.host.fs
    units, columns = chosen_units(options), _columns(options)
    rows, usages = [], []
    for file, volume in _volumes(run):
        used, inodes_used = fs.bytes_used[volume.name], fs.inodes_used[volume.name]
        usage = _Usage(volume.size, used, fs.available(volume.name), volume.inode_limit, inodes_used)
        usages.append(usage if volume.size else _Usage(0, 0, 0, 0, 0))
        names = {"source": volume.source, "fstype": volume.fstype, "file": file, "target": volume.mountpoint}
        rows.append(names | _numbers(usages[-1], units))
    if not rows:
        if not run.exit_code:
            run.fail("no file systems processed")
        return
    if "total" in options:
        total = _Usage(*map(sum, zip(*usages, strict=True)))
        rows.append({"source": "total", "fstype": "-", "file": "-", "target": "-"} | _numbers(total, units))
    rows.insert(0, _headings(options, units))
    widths = {name: max(_COLUMNS[name][1], *(len(row[name]) for row in rows)) for name in columns}
    for row in rows:
        cells = [f"{row[name]:{'<' if _COLUMNS[name][2] else '>'}{widths[name]}}" for name in columns]
        run.print(" ".join(cells).rstrip())


def _volumes(run: Invocation) -> list[tuple[str, Volume]]:
    fs, options = run.host.fs, run.options
    volumes = (
        [] if run.operands else [("-", volume) for volume in fs.mounts() if volume.size or "a" in options]
    )
    for operand in run.operands:
        with run.attempt(operand):
            device = next((volume for volume in fs.mounts() if volume.source == run.path(operand)), None)
            volumes.append((operand, device or fs.volumes[fs.stat(run.path(operand)).volume]))
    wanted, unwanted = options.values("t"), options.values("x")
    return [(f, v) for f, v in volumes if v.fstype not in unwanted and (not wanted or v.fstype in wanted)]


def _columns(options: Options) -> list[str]:
    if "output" not in options:
        numbers = "itotal iused iavail ipcent" if "i" in options else "size used avail pcent"
        return ["source", *["fstype"] * ("T" in options), *numbers.split(), "target"]
    if clash := options.last_of("i", "P", "T"):
        raise UsageError(f"options -{clash} and --output are mutually exclusive")
    columns = options.value("output").split(",") if options.value("output") else list(_COLUMNS)
    for name in columns:
        if name not in _COLUMNS:
            raise UsageError(f"option --output: field '{name}' unknown")
    return columns


def _headings(options: Options, units: Units) -> dict[str, str]:
    headings = {name: heading for name, (heading, _, _) in _COLUMNS.items()}
    if units.human_base:
        return headings
    headings["size"] = f"{human_size(units.block).replace('.0', '')}{'B' * (units.block < 1024)}-blocks"
    if "output" not in options:
        headings["avail"] = "Available"
    if "P" in options:
        headings |= {"size": f"{units.block}-blocks", "pcent": "Capacity"}
    return headings


@lru_cache(maxsize=64)  # most volumes never change
def _numbers(usage: _Usage, units: Units) -> dict[str, str]:
    counts = units if units.human_base else Units(1)
    return {
        "size": units.show(usage.size),
        "used": units.show(usage.used),
        "avail": units.show(usage.available),
        "pcent": _percent(usage.used, usage.used + usage.available),
        "itotal": counts.show(usage.inodes),
        "iused": counts.show(usage.inodes_used),
        "iavail": counts.show(max(0, usage.inodes - usage.inodes_used)),
        "ipcent": _percent(usage.inodes_used, usage.inodes),
    }


def _percent(part: int, whole: int) -> str:
    return f"{-(-100 * part // whole)}%" if whole else "-"
