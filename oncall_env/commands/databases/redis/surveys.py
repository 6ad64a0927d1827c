"""The modes in which redis-cli sends commands of its own, such as --scan."""

import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any, TypeAlias

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host.programs.redis.limits import LIFETIME

Ask: TypeAlias = Callable[..., Any]

_ROUNDS = 5
_OTHER_TYPES = {"list": "items", "hash": "fields", "stream": "entries", "set": "members", "zset": "members"}


def interval(run: Invocation, default: int) -> int:
    """The option -i, in whole seconds."""
    if not re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,6}", text := run.options.value("i", str(default))):
        raise UsageError(f"invalid number '{text}' for -i")
    return math.floor(float(text))


def rounds(run: Invocation) -> Iterator[int]:
    """Of what would go on for ever, unless a `timeout` ends it sooner."""
    deadline = run.call.deadline
    return takewhile(lambda _: deadline is None or run.host.clock.now < deadline, range(_ROUNDS))


def monitor(run: Invocation, ask: Ask) -> None:
    """Each request looks for its key, and stores it if it is missing."""
    client = re.findall(r" addr=(\S+)", ask("client", "list"))[0]
    run.print("OK")
    for _ in rounds(run):
        earlier = set(ask("keys", "*"))
        run.wait(1)
        for number, key in enumerate(key for key in ask("keys", "*") if key not in earlier):
            prefix = f"{run.host.clock.now}.{number * 333_017 % 10**6:06} [0 {client}]"
            stored = f'"SET" "{key}" {json.dumps(ask("get", key))} "EX" "{LIFETIME}"'
            run.print(f'{prefix} "GET" "{key}"\n{prefix} {stored}')


def _scan(run: Invocation, ask: Ask) -> None:
    run.write("".join(f"{key}\n" for key in ask("keys", run.options.value("pattern", "*"))))


def _largest(run: Invocation, ask: Ask) -> None:
    """A key holds a string or a list."""
    everything, in_memory = ask("keys", "*"), "memkeys" in run.options
    found = dict(zip(everything, ask("mget", *everything) if everything else [], strict=True))
    keys, count = [key for key, value in found.items() if value is not None], max(1, len(found))
    values, of_a_list = [found[key] for key in keys], ("memory", "usage") if in_memory else ("llen",)
    lists = {key: ask(*of_a_list, key) for key, value in found.items() if value is None}
    # Keys that look alike are as large, so it is enough to ask about one of them.
    looks = [(len(key), key.partition(":")[0], len(value)) for key, value in zip(keys, values, strict=True)]
    question = ("memory", "usage") if in_memory else ("strlen",)
    answers = {look: ask(*question, key) for look, key in dict(zip(looks, keys, strict=True)).items()}
    sizes = [answers[look] for look in looks]
    run.print("\n# Scanning the entire keyspace to find biggest keys as well as")
    run.print("# average sizes per key type.  You can use -i 0.1 to sleep 0.1 sec")
    run.print("# per 100 SCAN commands (not usually needed).\n")
    biggest, most = "", -1
    for number, (key, size) in enumerate(zip(keys, sizes, strict=True)):
        if size > most:
            biggest, most = f"'\"{key}\"'", size
            run.print(f"[{number / count:06.2%}] Biggest string found so far {biggest} with {size} bytes")
    length = sum(map(len, found))
    run.print(f"\n-------- summary -------\n\nSampled {len(found)} keys in the keyspace!")
    run.print(f"Total key length in bytes is {length} (avg len {length / count:.2f})\n")
    for key in sorted(lists, key=lists.__getitem__)[-1:]:
        run.print(f"Biggest   list found '\"{key}\"' has {lists[key]} {'bytes' if in_memory else 'items'}")
    run.print(f"Biggest string found {biggest} has {most} bytes\n" * bool(keys))
    share = f"{len(keys) / count:06.2%} of keys, avg size {sum(sizes) / max(1, len(keys)):.2f}"
    run.print(f"{len(keys)} strings with {sum(sizes)} bytes ({share})")
    for kind, unit in _OTHER_TYPES.items():
        number, total = (len(lists), sum(lists.values())) if kind == "list" else (0, 0)
        share = f"{number / count:06.2%} of keys, avg size {total / max(1, number):.2f}"
        run.print(f"{number} {kind}s with {total} {'bytes' if in_memory else unit} ({share})")


def _latency(run: Invocation, ask: Ask) -> None:
    """The least, most and mean milliseconds, and the number of samples. No command is slow."""
    ask("ping")
    run.wait(seconds := interval(run, 1))
    run.print(f"0 1 0.12 {97 * max(1, seconds)}")


def _stat(run: Invocation, ask: Ask) -> None:
    lines, earlier = [], None
    for _ in rounds(run):
        info = dict(re.findall(r"(\w+):(\S*)", ask("info")))
        if "used_memory" not in info:
            raise UsageError("unsupported option '--stat'")
        total = int(info["total_commands_processed"])
        lines.append(
            f"{ask('dbsize'):<10} {info['used_memory_human']:8} {info['connected_clients']:7} "
            f"{info['blocked_clients']:7} {f'{total} (+{total - (earlier or total)})':19} "
            f"{info['total_connections_received']}"
        )
        earlier = total
        run.wait(interval(run, 1))
    run.print("------- data ------ --------------------- load -------------------- - child -")
    run.print("\n".join(["keys       mem      clients blocked requests            connections", *lines]))


MODES: dict[str, Callable[[Invocation, Ask], None]] = {
    "scan": _scan,
    "bigkeys": _largest,
    "memkeys": _largest,
    "latency": _latency,
    "stat": _stat,
}
