"""dd"""

from oncall_env.commands.human import human_size, parse_size
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.units import MB
from oncall_env.host.inodes import BLOCK, FileType
from oncall_env.shell.pipe_payloads import Contents

_SPEED = 400 * MB
_FLAGS = {"conv": {"fsync", "fdatasync"}, "oflag": {"direct", "dsync", "sync"}, "iflag": {"fullblock"}}
_SETTINGS = ("if", "of", "bs", "count", "skip", "status", *_FLAGS)


@command("dd", as_caller=True)
def dd(run: Invocation) -> None:
    settings = _settings(run.operands)
    block = _number(settings, "bs", 512) or 512
    source, target = settings.get("if", "-"), settings.get("of")
    with run.attempt(f"failed to open '{source}'"):
        contents = _read(
            run, source, _number(settings, "skip", 0) * block, _number(settings, "count", -1) * block
        )
        if target is None:
            run.write(run.caller.payloads.send(contents))
            _summarise(run, settings, block, contents.size)
            return
        with run.attempt(f"failed to open '{target}'"):
            _summarise(run, settings, block, _write(run, target, contents))


def _settings(operands: list[str]) -> dict[str, str]:
    settings = {}
    for operand in operands:
        name, equals, value = operand.partition("=")
        if not equals or name not in _SETTINGS or (name in _FLAGS and set(value.split(",")) - _FLAGS[name]):
            raise UsageError(f"unsupported operand '{operand}'")
        settings[name] = value
    return settings


def _number(settings: dict[str, str], name: str, default: int) -> int:
    if (number := parse_size(settings[name]) if name in settings else default) is None:
        raise UsageError(f"invalid number: '{settings[name]}'")
    return number


def _read(run: Invocation, source: str, skipped: int, most: int) -> Contents:
    """`most` is negative where there is no limit."""
    data, size = run.read(source)
    node = run.host.fs.find(run.path(source))
    if data and node and node.kind is FileType.DEVICE:  # endless, so a sample stands for it
        size = most if most >= 0 else 2**50
        return Contents(data[: size if size <= len(data) else BLOCK], size)
    size = max(0, size - skipped) if most < 0 else min(most, max(0, size - skipped))
    return Contents(data[skipped : skipped + size], size)


def _write(run: Invocation, target: str, contents: Contents) -> int:
    fs, path = run.host.fs, run.path(target)
    fs.write(path, b"")
    node = fs.stat(path)
    room = (
        contents.size
        if node.kind is FileType.DEVICE
        else fs.available(node.volume, privileged=not fs.actor.uid)
    )
    written = min(contents.size, room if room >= contents.size else room // BLOCK * BLOCK)
    fs.write(path, contents.data[:written], size=written)
    if written < contents.size:
        run.fail(f"error writing '{target}': No space left on device")
    return written


def _summarise(run: Invocation, settings: dict[str, str], block: int, size: int) -> None:
    if settings.get("status") == "none":
        return
    records = f"{size // block}+{int(size % block > 0)} records"
    run.warn(f"{records} in\n{records} out")
    decimal, binary = human_size(size, 1000), human_size(size)
    sizes = f" ({decimal[:-1]} {decimal[-1]}B, {binary[:-1]} {binary[-1]}iB)" if size >= 1024 else ""
    run.warn(f"{size} bytes{sizes} copied, {size / _SPEED + 0.0001:.6g} s, {_SPEED // 10**6} MB/s")
