"""What a guest's systemd says of its units."""

from collections.abc import Iterable
from shlex import join
from typing import NamedTuple

from oncall_env.twin.guest.machine import Guest, GuestLost

_PROPERTIES = "Id,ActiveState,Result,MainPID,UnitFileState,LoadState"


class RealUnit(NamedTuple):
    is_active: bool
    result: str
    pid: int  # 0 without a main process
    enablement: str  # as `systemctl is-enabled` says it


def unit_states(guest: Guest, units: Iterable[str]) -> dict[str, RealUnit]:
    names = list(units)
    if not names:
        return {}
    blocks = guest.run(f"systemctl show -p {_PROPERTIES} -- {join(names)}").split("\n\n")
    try:
        return {name: _parse(block) for name, block in zip(names, blocks, strict=True)}
    except (KeyError, ValueError) as error:
        raise GuestLost("systemctl does not work") from error


def _parse(block: str) -> RealUnit:
    values = dict(line.split("=", 1) for line in block.splitlines())
    enablement = values["UnitFileState"] if values["LoadState"] == "loaded" else values["LoadState"]
    return RealUnit(
        values["ActiveState"] in ("active", "reloading"),
        values["Result"],
        int(values.get("MainPID", 0)),
        enablement,
    )
