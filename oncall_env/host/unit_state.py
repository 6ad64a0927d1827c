"""What systemd remembers of a unit, and how it words that."""

from enum import StrEnum
from typing import NamedTuple

from oncall_env.host.processes import Exit
from oncall_env.host.signals import SIGNAL_NAMES

EXIT_NAMES = {
    0: "SUCCESS",
    1: "FAILURE",
    2: "INVALIDARGUMENT",
    3: "NOTIMPLEMENTED",
    4: "NOPERMISSION",
    5: "NOTINSTALLED",
    6: "NOTCONFIGURED",
    7: "NOTRUNNING",
    200: "CHDIR",
    203: "EXEC",
    217: "USER",
}


class UnitPhase(StrEnum):
    """A unit's ActiveState, with the values that `systemctl is-active` prints."""

    INACTIVE = "inactive"
    ACTIVE = "active"
    RESTARTING = "activating"  # waiting out RestartSec
    FAILED = "failed"


class FinishedCommand(NamedTuple):
    """One of a unit's Exec lines that has run to its end."""

    key: str
    line: str
    pid: int
    exit: Exit


class UnitState(NamedTuple):
    """What systemd remembers of a unit's present or last run."""

    phase: UnitPhase = UnitPhase.INACTIVE
    result: str = "success"
    since: int = 0
    pid: int = 0  # of the main process, or of the last one
    exit: Exit | None = None
    restart_at: int = 0
    restarts: int = 0  # systemd's counter, which a manual start resets
    crashes: int = 0  # ever
    recent_starts: tuple[int, ...] = ()
    stopped_by_operator: bool = False
    started: int = 0  # when it was last asked to
    triggered: int = 0  # when a timer last elapsed
    commands: tuple[FinishedCommand, ...] = ()

    @property
    def is_up(self) -> bool:
        """Whether there is anything to stop."""
        return self.phase in (UnitPhase.ACTIVE, UnitPhase.RESTARTING)


class UnitError(Exception):
    """A job was refused or failed. The message is systemctl's."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def describe_exit(how: Exit) -> str:
    """As the journal words it: `code=exited, status=1/FAILURE`."""
    if how.signal:
        return f"code=killed, status={how.signal}/{SIGNAL_NAMES.get(how.signal, 'RTMIN')}"
    return f"code=exited, status={how.status}/{EXIT_NAMES.get(how.status, 'n/a')}"
