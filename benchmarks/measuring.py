"""What the benchmarks share: the mix of commands, a stopwatch, and the table that they print."""

import itertools
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

TASK = "cascade"
MIX = ("df -h", "ps aux", "ls /var/log", "tail -n 20 /var/log/dpkg.log", "systemctl status nginx")
SIMULATED_MIX = tuple(command.replace("dpkg.log", "nginx/access.log") for command in MIX)
STEPS_PER_EPISODE = 15


def episode_commands() -> Iterator[str]:
    return itertools.islice(itertools.cycle(SIMULATED_MIX), STEPS_PER_EPISODE)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_ms(works: Iterable[Callable[[], object]]) -> float:
    return 1000 * statistics.median(map(seconds, works))


def resident_kb() -> int:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])


def open_descriptors() -> int:
    return len(list(Path("/proc/self/fd").iterdir()))


def begin_table() -> None:
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t: ")
    print(f"Python {platform.python_version()}, {processor}\n")
    print("| Measure | Figure |\n|---|---|")


def row(measure: str, figure: float, unit: str) -> None:
    digits = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
    print(f"| {measure} | {digits} {unit} |", flush=True)
