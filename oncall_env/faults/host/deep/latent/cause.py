"""What the second causes share."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.faults.fault import Injection
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import notes
from oncall_env.host.site import Role

# It may strike only those roles, and raises Unfit before it changes anything.
SecondCause = Callable[[Host, Draw, list[Role]], Injection]

_LONGEST_ATTEMPT = 40 * MINUTE
_SHARE_NOTED = 0.4
_AFTER_A_BOOT = (
    "Errors after the reboot. All green again now.",
    "Had to help the host along after the reboot. Will tidy up tomorrow.",
    "Rough start after the maintenance, quiet since.",
)


def one_of(draw: Draw, free: list[Role], *wanted: Role) -> Role:
    """Raises Unfit."""
    if roles := [role for role in free if role in wanted]:
        return draw.choice(roles)
    raise Unfit


def uptime(host: Host, role: Role) -> int:
    return host.clock.now - host.systemd.state(host.site[role].unit).started


def unread(host: Host, draw: Draw, role: Role, trace: Trace | None = None) -> AbstractContextManager[None]:
    """Record an edit as made lately, and since its program started."""
    age = int(min(_LONGEST_ATTEMPT, uptime(host, role)) * draw.random() ** 2)
    return recorded(host, age=age, trace=trace or draw.choice([Trace.UNRECORDED, Trace.BUNDLED]))


def before_the_boot(host: Host, draw: Draw) -> AbstractContextManager[None]:
    """Record an edit as old, and as one hunk among others."""
    age = host.clock.now - host.booted + draw.randrange(HOUR, 3 * DAY)
    return recorded(host, age=age, trace=Trace.BUNDLED)


def note_a_rough_boot(host: Host, draw: Draw) -> None:
    """Or forget to."""
    if draw.random() < _SHARE_NOTED:
        age = host.clock.now - host.booted - draw.randrange(10 * MINUTE, HOUR)
        notes.add(host, draw, draw.choice(_AFTER_A_BOOT), age)
