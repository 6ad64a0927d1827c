"""Drawing the shape of a host: its services, their runtimes, who calls whom, and its proxy."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from oncall_env.common.difficulty import Difficulty
from oncall_env.common.rng import Streams
from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.runtimes import RUNTIMES
from oncall_env.host.site import Role

_FIRST_ROLES = (Role.APP, Role.BACKEND, Role.WORKER)
_FURTHER_ROLES = (Role.CONSUMER, Role.SECOND_BACKEND, Role.THIRD_BACKEND)


class Blueprint(NamedTuple):
    """What kind of host it is, apart from names and sizes."""

    runtimes: Mapping[Role, str]  # of each of the site's own services
    proxy: str
    calls: Mapping[Role, tuple[Role, ...]]
    twins: float  # the share of the innocent twins that it has


class Needs(NamedTuple):
    """What a fault needs of a host. A field that is left empty accepts any."""

    runtimes: tuple[str, ...] = ()  # the application has one of these
    proxies: tuple[str, ...] = ()
    roles: tuple[Role, ...] = ()
    plain: bool = False  # three services of one runtime, and no innocent twins

    @classmethod
    def of_all(cls, several: Iterable["Needs"]) -> "Needs":
        """Of faults that strike together."""
        runtimes, proxies, roles, plain = zip(*several, strict=True)
        return cls(_shared(runtimes), _shared(proxies), tuple(chain(*roles)), any(plain))

    @property
    def are_held_out(self) -> bool:
        """Whether only the split `test` has such a host."""
        return bool(self.runtimes) and all(
            name in RUNTIMES and RUNTIMES[name].held_out for name in self.runtimes
        )

    def are_met_by(self, blueprint: Blueprint) -> bool:
        """Whether the fault can strike a host that was drawn without a thought of it."""
        return (
            (not self.runtimes or blueprint.runtimes[Role.APP] in self.runtimes)
            and (not self.proxies or blueprint.proxy in self.proxies)
            and all(role in blueprint.runtimes for role in self.roles)
        )


def _shared(choices: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    first, *others = [each for each in choices if each] or [()]
    return tuple(name for name in first if all(name in each for each in others))


ANY_HOST = Needs()
PLAIN_HOST = Needs(("node",), ("nginx",), plain=True)


def _runtimes_of(split: str) -> list[str]:
    """A plugin's is not among them, so that a seed draws the same host whatever is installed."""
    own = (each for each in RUNTIMES.values() if each.is_built_in)
    return sorted(each.name for each in own if split == "test" or not each.held_out)


def draw_blueprint(streams: Streams, difficulty: Difficulty, needs: Needs = ANY_HOST) -> Blueprint:
    """The seed's own, changed only where it does not meet the needs."""
    draw = streams.named("blueprint")
    if unknown := sorted({*needs.runtimes} - RUNTIMES.keys() | {*needs.proxies} - PROXIES.keys()):
        raise ValueError(f"The fault needs {unknown[0]!r}, which is no runtime or proxy.")
    if streams.split != "test":
        needs = needs._replace(runtimes=tuple(n for n in needs.runtimes if not RUNTIMES[n].held_out))

    def settled(drawn: str, needed: Sequence[str]) -> str:
        return drawn if drawn in needed or not needed else needed[0]

    roles = [*_FIRST_ROLES, *draw.sample(_FURTHER_ROLES, 3)][: draw.choice(difficulty.services)]
    roles = [*(_FIRST_ROLES if needs.plain else roles), *needs.roles]
    proxy = settled(draw.choice(difficulty.proxies or tuple(PROXIES)), needs.proxies)
    offered = difficulty.runtimes or _runtimes_of(streams.split)
    runtimes = {role: draw.choice(offered) for role in (*_FIRST_ROLES, *_FURTHER_ROLES)}
    # The worker comes in the application's releases.
    for role in _FIRST_ROLES if needs.plain else (Role.APP, Role.WORKER):
        runtimes[role] = settled(runtimes[Role.APP], needs.runtimes)

    calls: dict[Role, tuple[Role, ...]] = dict.fromkeys(runtimes, ())
    calls |= {
        Role.APP: (Role.DATABASE, Role.BACKEND),
        Role.WORKER: (Role.APP,),
        Role.CONSUMER: (Role.DATABASE, Role.CACHE),
    }
    for server in (Role.CACHE, Role.SECOND_BACKEND, Role.THIRD_BACKEND):
        caller = draw.choice([Role.APP, Role.BACKEND])
        calls[caller] += (server,) * (server is Role.CACHE or server in roles)
    present = [role for role in runtimes if role in roles]
    return Blueprint(
        {role: runtimes[role] for role in present},
        proxy,
        {role: calls[role] for role in present},
        0.0 if needs.plain else difficulty.twins,
    )
