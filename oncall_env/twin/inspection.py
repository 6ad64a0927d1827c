"""What a guest's own tools say of its units, processes and journal."""

import re
from collections.abc import Iterable
from shlex import join
from typing import NamedTuple

from oncall_env.host.processes import INIT
from oncall_env.twin.guest.machine import Guest, GuestLost

_PROPERTIES = "Id,LoadState,UnitFileState,ActiveState,Result,MainPID,InvocationID,NRestarts,ExecReload"
_HAS_RUN = re.compile(r"^ExecReload=.* ; pid=([1-9]\d*)", re.MULTILINE)


class RealUnit(NamedTuple):
    enablement: str  # as `systemctl is-enabled` says it
    state: str
    result: str
    pid: int  # 0 without a main process
    invocation: str  # another for each start
    restarts: int
    last_reload: str  # the pid that did it, which daemon-reload forgets

    @property
    def is_active(self) -> bool:
        return self.state in ("active", "reloading")

    @property
    def was_ended(self) -> bool:
        """By a request or a signal, and not by a failure of its own."""
        return self.state in ("inactive", "failed") and self.result in ("success", "signal")


class RealProcess(NamedTuple):
    parent: int
    user: str
    is_stopped: bool
    started: str
    command: str


def unit_states(guest: Guest, units: Iterable[str]) -> dict[str, RealUnit]:
    names = list(units)
    if not names:
        return {}
    blocks = guest.run(f"systemctl show -p {_PROPERTIES} -- {join(names)}").split("\n\n")
    try:
        return {name: _unit(block) for name, block in zip(names, blocks, strict=True)}
    except (KeyError, ValueError) as error:
        raise GuestLost("systemctl does not work") from error


def _unit(block: str) -> RealUnit:
    values = dict(line.split("=", 1) for line in block.splitlines())
    return RealUnit(
        values["UnitFileState"] if values["LoadState"] == "loaded" else values["LoadState"],
        values["ActiveState"],
        values["Result"],
        int(values["MainPID"]),
        values["InvocationID"],
        int(values["NRestarts"]),
        "".join(_HAS_RUN.findall(block)),
    )


def processes(guest: Guest) -> dict[int, RealProcess]:
    """By pid."""
    rows = (
        line.split(maxsplit=9)
        for line in guest.run("ps -eww -o pid=,ppid=,user:32=,s=,lstart=,args=").splitlines()
    )
    try:
        found = {
            int(pid): RealProcess(int(parent), user, state == "T", " ".join(started), command)
            for pid, parent, user, state, *started, command in rows
        }
    except ValueError as error:
        raise GuestLost("ps does not work") from error
    if INIT not in found:
        raise GuestLost("ps does not work")
    return found


def oldest_entry(guest: Guest) -> str:
    """Of the journal."""
    return guest.run("journalctl -q -o short-unix | head -n 1")
