"""pmap. The mappings are a sketch, but they add up to the sizes that ps shows."""

from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.rng import stable_hash
from oncall_env.common.units import KB
from oncall_env.host.memory import virtual_size
from oncall_env.host.processes import Process
from oncall_env.host.procfs.attributes import shared_memory

_STACK = 132
_NO_SUCH_PROCESS = 42


class Mapping(NamedTuple):
    """Sizes are in KiB."""

    address: int
    size: int
    resident: int
    mode: str
    name: str

    @property
    def dirty(self) -> int:
        return self.resident if "w" in self.mode else 0


def _mappings(process: Process, now: int) -> list[Mapping]:
    if not process.argv:
        return []
    size, rss = virtual_size(process, now) // KB, process.rss(now) // KB
    text = shared_memory(process, now) // KB
    stack = min(_STACK, rss - text)
    heap, shift = rss - text - stack, stable_hash(process.pid, process.started) % 2**20 * 4096
    return [
        Mapping(
            0x5600_0000_0000 + shift, text, text, "r-x--", process.exe.rpartition("/")[2] or process.comm
        ),
        Mapping(0x5601_0000_0000 + shift, heap, heap, "rw---", "  [ anon ]"),
        Mapping(0x7F00_0000_0000 + shift, size - rss, 0, "-----", "  [ anon ]"),
        Mapping(0x7FFC_0000_0000 + shift, stack, stack, "rw---", "  [ stack ]"),
    ]


@command("pmap", "x|extended q|quiet", reports=True)
def pmap(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("argument missing")
    for word in run.operands:
        if not is_number(word):
            raise UsageError(f"invalid process ID '{word}'")
        if process := run.host.processes.table.get(int(word)):
            run.print(f"{process.pid}:   {process.command_line}")
            (_extended if "x" in run.options else _plain)(run, _mappings(process, run.host.clock.now))
        else:
            run.exit_code = _NO_SUCH_PROCESS


def _plain(run: Invocation, mappings: list[Mapping]) -> None:
    for one in mappings:
        run.print(f"{one.address:016x} {one.size:6}K {one.mode} {one.name}")
    if "q" not in run.options:
        run.print(f" total {sum(one.size for one in mappings):16}K")


def _extended(run: Invocation, mappings: list[Mapping]) -> None:
    if "q" not in run.options:
        run.print("Address           Kbytes     RSS   Dirty Mode  Mapping")
    for one in mappings:
        run.print(f"{one.address:016x} {one.size:7} {one.resident:7} {one.dirty:7} {one.mode} {one.name}")
    if "q" not in run.options:
        size, resident = sum(one.size for one in mappings), sum(one.resident for one in mappings)
        run.print("---------------- ------- ------- ------- ")
        run.print(f"total kB         {size:7} {resident:7} {sum(one.dirty for one in mappings):7}")
