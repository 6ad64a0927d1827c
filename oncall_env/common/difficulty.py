"""Difficulty: four presets, and the dials that change them."""

from typing import NamedTuple

from oncall_env.common.protocol import Dials


class Difficulty(NamedTuple):
    """Every dial with its value. `Dials` says what each means."""

    services: tuple[int, ...]
    noise: int
    cause_age_hours: int
    twins: float
    faults: tuple[int, ...]
    runtimes: tuple[str, ...] = ()  # or else any that the split has
    proxies: tuple[str, ...] = ()
    deep: bool = False  # no dial: the host has all that a deep incident can strike


PRESETS = (
    Difficulty((3,), 0, 0, 0.0, (1,), ("node",), ("nginx",)),
    Difficulty((2, 3, 4), 1, 2, 0.25, (1,)),
    Difficulty((2, 3, 4, 5, 6), 2, 72, 0.5, (1,)),
    Difficulty((3, 4, 5, 6), 3, 336, 0.8, (2, 3)),
)


def difficulty_of(preset: int, *dials: Dials | None) -> Difficulty:
    """Of several dials, the last that is set counts."""
    turned = {name: value for each in dials if each for name, value in each if value is not None}
    return PRESETS[preset]._replace(**turned)


def as_flags(difficulty: int, dials: Dials | None) -> str:
    """As a command line gives them."""
    flags = [f"--difficulty {difficulty}"]
    for name, value in dials.model_dump().items() if dials else ():
        flags.append(f"--dial {name}={','.join(map(str, value)) if isinstance(value, tuple) else value}")
    return " ".join(flags)
