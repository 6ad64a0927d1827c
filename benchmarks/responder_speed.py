"""How long the responder takes, on the lines of a folder of logs repeated up to each size.

python -m benchmarks.responder_speed LOGS
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import httpx

from benchmarks.measuring import begin_table, median_ms, row, seconds
from benchmarks.serving import server

ALERT, LINES, MEGABYTES = "Errors are up", 5000, 100


def repeated(source: Path, count: int, target: Path) -> Path:
    lines = [
        (file.name, line) for file in sorted(source.iterdir()) for line in file.read_bytes().splitlines()
    ]
    by_file = defaultdict(list)
    for name, line in itertools.islice(itertools.cycle(lines), count):
        by_file[name].append(line)
    target.mkdir()
    for name, own in by_file.items():
        (target / name).write_bytes(b"\n".join(own))
    return target


def triage(logs: Path) -> None:
    command = [sys.executable, "-m", "oncall_env", "triage", "--alert", ALERT, str(logs)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def in_the_service(logs: Path) -> float:
    lines = [f"[{file.stem}] {line}" for file in logs.iterdir() for line in file.read_text().splitlines()]
    with server("oncall_env", "responder", "serve", "--port") as (address, _):
        url, body = f"http://{address}/api/incidents/triage", {"raw_alert": ALERT, "raw_logs": lines}
        return median_ms([lambda: httpx.post(url, json=body, timeout=60).raise_for_status()] * 5) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    source = parser.parse_args().logs
    begin_table()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"ONCALL_RESPONDER_HOME": str(folder / "home"), "DATABASE_URL": f"sqlite:///{name}/db"}
        small = repeated(source, LINES, folder / "small")
        row("5,000 lines, the first command, which builds the indexes", seconds(partial(triage, small)), "s")
        row("5,000 lines, a cold command", median_ms([partial(triage, small)] * 3) / 1000, "s")
        row("5,000 lines, in the service", in_the_service(small), "s")
        line_bytes = sum(file.stat().st_size for file in small.iterdir()) / LINES
        large = repeated(source, int(MEGABYTES * 1e6 / line_bytes), folder / "large")
        row("100 MB", seconds(partial(triage, large)), "s")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        row("The most memory that any of these took", peak, "MB")


if __name__ == "__main__":
    main()
