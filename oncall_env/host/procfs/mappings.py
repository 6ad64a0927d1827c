"""A process's memory mappings. They are a sketch, but they add up to the sizes that ps shows."""

from typing import NamedTuple

from oncall_env.common.rng import stable_hash
from oncall_env.common.units import KB
from oncall_env.host.memory import virtual_size
from oncall_env.host.processes import Process
from oncall_env.host.procfs.attributes import shared_memory

_STACK = 132


class Mapping(NamedTuple):
    """Sizes are in KiB."""

    address: int
    size: int
    resident: int
    mode: str
    name: str  # empty for anonymous memory

    @property
    def dirty(self) -> int:
        return self.resident if "w" in self.mode else 0

    def line(self) -> str:
        """As in /proc/PID/maps."""
        text = f"{self.address:x}-{self.address + self.size * KB:x} {self.mode}p 00000000 00:00 0"
        return f"{text:72} {self.name}\n" if self.name else f"{text} \n"


def mappings(process: Process, now: int) -> list[Mapping]:
    if not process.argv:
        return []
    size, rss = virtual_size(process, now) // KB, process.rss(now) // KB
    text = shared_memory(process, now) // KB
    stack = min(_STACK, rss - text)
    heap, shift = rss - text - stack, stable_hash(process.pid, process.started) % 2**20 * 4096
    return [
        Mapping(0x5600_0000_0000 + shift, text, text, "r-x", process.exe or process.comm),
        Mapping(0x5601_0000_0000 + shift, heap, heap, "rw-", "[heap]"),
        Mapping(0x7F00_0000_0000 + shift, size - rss, 0, "---", ""),
        Mapping(0x7FFC_0000_0000 + shift, stack, stack, "rw-", "[stack]"),
    ]


def _usage(parts: list[Mapping]) -> str:
    rss, own = sum(part.resident for part in parts), sum(part.dirty for part in parts)
    sizes = {"Rss": rss, "Pss": own + (rss - own) // 2, "Shared_Clean": rss - own, "Shared_Dirty": 0}
    sizes |= {"Private_Clean": 0, "Private_Dirty": own, "Referenced": rss, "Anonymous": own}
    sizes |= {"Swap": 0, "SwapPss": 0, "Locked": 0}
    return "".join(f"{name + ':':<16}{size:>8} kB\n" for name, size in sizes.items())


def in_detail(parts: list[Mapping]) -> str:
    """/proc/PID/smaps."""
    return "".join(f"{part.line()}{'Size:':<16}{part.size:>8} kB\n{_usage([part])}" for part in parts)


def rolled_up(parts: list[Mapping]) -> str:
    """/proc/PID/smaps_rollup."""
    if not parts:
        return ""
    start, end = parts[0].address, parts[-1].address
    return Mapping(start, (end - start) // KB + parts[-1].size, 0, "---", "[rollup]").line() + _usage(parts)
