"""The cgroups that hold a guest and limit it. No other cgroup is ever written to."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from oncall_env.common.units import GB
from oncall_env.twin import TwinUnavailable

MEMORY, TASKS = GB, 1024
# A file for each guest lists its cgroups, and is locked for as long as its launcher lives.
RECORDS = Path("/run/oncall-env-twin")
_ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = {"memory", "pids"}
_NO_LIMITS = (
    "The twin cannot limit a guest's memory and processes here, so it starts none. It needs a writable "
    "/sys/fs/cgroup with cgroup2 and the controllers memory and pids, as a virtual machine has."
)


def parents(membership: str, root: Path = _ROOT) -> list[Path]:
    """Where to make them, from /proc/self/cgroup. The first is in the unified hierarchy."""
    rows = (line.split(":", 2) for line in membership.splitlines())
    own = {controller.removeprefix("name="): path.lstrip("/") for _, controller, path in rows}
    if (root / "cgroup.controllers").exists():
        # One that holds processes can hand down no controller, so this takes the nearest above that does.
        for folder in (root / own[""] / "child").parents:
            handed_down = folder / "cgroup.subtree_control"
            if handed_down.exists() and set(handed_down.read_text().split()) >= _CONTROLLERS:
                return [folder]
    elif own.keys() >= {"", "systemd", *_CONTROLLERS} and (root / "unified").is_dir():
        return [root / (name or "unified") / own[name] for name in ("", "systemd", *sorted(_CONTROLLERS))]
    raise TwinUnavailable(_NO_LIMITS)


class Cgroups:
    """One guest's, in each hierarchy. Making them removes those of launchers that were killed."""

    def __init__(self) -> None:
        name = f"oncall-twin-{uuid4().hex[:12]}"
        self.folders = [parent / name for parent in parents(Path("/proc/self/cgroup").read_text())]
        RECORDS.mkdir(0o700, exist_ok=True)
        with (RECORDS / "lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            _remove_abandoned()
            self._record = (RECORDS / name).open("w")
            fcntl.flock(self._record, fcntl.LOCK_EX)
            print(*self.folders, sep="\n", file=self._record, flush=True)
        try:
            for folder in self.folders:
                folder.mkdir()
            self._limit()
        except OSError as error:
            self.close()
            raise TwinUnavailable(f"{_NO_LIMITS} ({error})") from error

    def _limit(self) -> None:
        if len(self.folders) == 1:
            required, swap = {"memory.max": MEMORY, "pids.max": TASKS}, {"memory.swap.max": 0}
        else:
            required = {"memory.limit_in_bytes": MEMORY, "pids.max": TASKS}
            swap = {"memory.memsw.limit_in_bytes": MEMORY}
        required["cgroup.max.descendants"] = TASKS
        for name, value in (required | swap).items():
            files = [folder / name for folder in self.folders if (folder / name).exists()]
            if not files and name in required:
                raise FileNotFoundError(name)
            for file in files:
                file.write_text(str(value))

    def pids(self, below: str) -> list[int]:
        """The processes in one of the guest's own cgroups."""
        try:
            return [int(pid) for pid in (self.folders[0] / below / "cgroup.procs").read_text().split()]
        except OSError:
            return []

    def kill(self, below: str) -> None:
        _kill(self.folders[0] / below)

    def close(self) -> None:
        if not self._record.closed:
            _remove(Path(self._record.name))
            self._record.close()


def _kill(folder: Path) -> None:
    with suppress(OSError):
        (folder / "cgroup.kill").write_text("1")


def _remove_abandoned() -> None:
    for record in RECORDS.glob("oncall-twin-*"):
        with suppress(BlockingIOError, FileNotFoundError), record.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(record)


def _remove(record: Path) -> None:
    """A cgroup stays busy until its last process has ended. The record stays until all are gone."""
    folders, deadline = [Path(line) for line in record.read_text().splitlines()], time.monotonic() + 10
    while (left := [folder for folder in folders if folder.exists()]) and time.monotonic() < deadline:
        _kill(folders[0])
        try:
            for folder in left:
                for below, _, _ in os.walk(folder, topdown=False):
                    Path(below).rmdir()
        except OSError:
            time.sleep(0.02)
    if not left:
        record.unlink()
