"""tail"""

import re

from oncall_env.commands.human import parse_size
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.shell.pipe_payloads import Contents

FOLLOW_SECONDS = 5
_OPTIONS = "n|lines= c|bytes= f follow=? F q|quiet|silent v|verbose retry s|sleep-interval="


@command("tail", None, reports=True, as_caller=True)
def tail(run: Invocation) -> None:
    run.options = options = parse(_OPTIONS, _modernised(run.call.argv))
    names = run.operands or ["-"]
    headed = (len(names) > 1 or "v" in options) and "q" not in options
    seen: dict[str, bytes] = {}
    for name in names:
        try:
            contents = run.read(name)
        except IsADirectoryError as error:
            run.fail(f"error reading '{name}': {error.strerror}")
        except OSError as error:
            run.fail(f"cannot open '{name}' for reading: {error.strerror}")
        else:
            seen[name] = contents.data
            _show(run, name, _end_of(run, contents), headed)
    if options.last_of("f", "follow", "F") and names != ["-"]:
        _follow(run, seen, headed)


def _modernised(argv: list[str]) -> list[str]:
    """Rewrite the old forms `-20`, `-20f` and `+3`."""
    words: list[str] = []
    for word in argv:
        is_value = bool(words) and re.fullmatch(r"-[a-zA-Z]*[nc]|--lines|--bytes", words[-1])
        old = None if is_value else re.fullmatch(r"(?:-|(?=\+))(\+?\d+)(f?)", word)
        words += ["-n", old[1], *["-f"] * len(old[2])] if old else [word]
    return words


def _end_of(run: Invocation, contents: Contents) -> Contents:
    unit = run.options.last_of("n", "c") or "n"
    text = run.options.value(unit, "10")
    if (count := parse_size(text.lstrip("+-"))) is None:
        raise UsageError(f"invalid number of {'lines' if unit == 'n' else 'bytes'}: '{text}'")
    data = _cut(contents.data, unit, count, from_start=text.startswith("+"))
    if unit == "n":
        return Contents(data, len(data))
    size = contents.size - max(0, count - 1) if text.startswith("+") else min(count, contents.size)
    return Contents(data, max(len(data), size))


def _cut(data: bytes, unit: str, count: int, *, from_start: bool) -> bytes:
    count = min(count, len(data) + 2)
    if from_start:
        skipped = max(0, count - 1)
        return data[skipped:] if unit == "c" else b"".join(data.split(b"\n", skipped)[skipped:])
    if unit == "c" or not count:
        return data[max(0, len(data) - count) :]
    breaks = count + data.endswith(b"\n")
    return b"\n".join(data.rsplit(b"\n", breaks)[-breaks:])


def _show(run: Invocation, name: str, contents: Contents, headed: bool) -> None:
    if headed:
        run.print("\n" * bool(run.stdout) + f"==> {'standard input' if name == '-' else name} <==")
    run.write(run.caller.payloads.send(contents))


def _follow(run: Invocation, seen: dict[str, bytes], headed: bool) -> None:
    """Nobody can press Ctrl-C, so following ends by itself: soon, or when a `timeout` says."""
    if not seen:
        run.fail("no files remaining")
        return
    deadline = run.call.deadline
    run.wait(FOLLOW_SECONDS if deadline is None else deadline - run.host.clock.now)
    for name, before in seen.items():
        with run.attempt(f"'{name}' has become inaccessible"):
            after = run.read(name).data
            if not after.startswith(before):
                run.warn(f"tail: {name}: file truncated")
            if arrived := after.removeprefix(before):
                _show(run, name, Contents(arrived, len(arrived)), headed and len(seen) > 1)
