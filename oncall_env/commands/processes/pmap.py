"""pmap."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.mappings import Mapping, mappings

_NO_SUCH_PROCESS = 42


def _label(one: Mapping) -> str:
    names = {"": "  [ anon ]", "[heap]": "  [ anon ]", "[stack]": "  [ stack ]"}
    return f"{one.mode}-- {names.get(one.name) or one.name.rpartition('/')[2]}"


@command("pmap", "x|extended q|quiet", reports=True)
def pmap(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("argument missing")
    for word in run.operands:
        if not is_number(word):
            raise UsageError(f"invalid process ID '{word}'")
        if process := every_process(run.host).get(int(word)):
            run.print(f"{process.pid}:   {process.command_line}")
            (_extended if "x" in run.options else _plain)(run, mappings(process, run.host.clock.now))
        else:
            run.exit_code = _NO_SUCH_PROCESS


def _plain(run: Invocation, parts: list[Mapping]) -> None:
    for one in parts:
        run.print(f"{one.address:016x} {one.size:6}K {_label(one)}")
    if "q" not in run.options:
        run.print(f" total {sum(one.size for one in parts):16}K")


def _extended(run: Invocation, parts: list[Mapping]) -> None:
    if "q" not in run.options:
        run.print("Address           Kbytes     RSS   Dirty Mode  Mapping")
    for one in parts:
        run.print(f"{one.address:016x} {one.size:7} {one.resident:7} {one.dirty:7} {_label(one)}")
    if "q" not in run.options:
        size, resident = sum(one.size for one in parts), sum(one.resident for one in parts)
        run.print("---------------- ------- ------- ------- ")
        run.print(f"total kB         {size:7} {resident:7} {sum(one.dirty for one in parts):7}")
