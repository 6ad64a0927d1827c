"""Linux's signal numbers, whatever system we run on."""

from enum import IntEnum

_NAMES = (
    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT "
    "CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
)
SIGNAL_NAMES = dict(enumerate(_NAMES.split(), start=1))


class Signal(IntEnum):
    """The ones that the host gives a meaning to."""

    HUP = 1
    INT = 2
    QUIT = 3
    ABRT = 6
    KILL = 9
    USR1 = 10
    USR2 = 12
    PIPE = 13
    TERM = 15
    CHLD = 17
    CONT = 18
    STOP = 19
    TSTP = 20
    TTIN = 21
    TTOU = 22
    URG = 23
    WINCH = 28


IGNORED_BY_DEFAULT = frozenset({Signal.CHLD, Signal.URG, Signal.WINCH})
STOPPING = frozenset({Signal.STOP, Signal.TSTP, Signal.TTIN, Signal.TTOU})
