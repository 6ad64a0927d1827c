"""A seeded graph of services, for triage. A service's name and kind say nothing of its place in it."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from oncall_env.cluster.objects import GENERAL_POOL
from oncall_env.cluster.programs import PodProgram, ServiceCall, Style
from oncall_env.cluster.provision import builder, names
from oncall_env.cluster.provision.builder import Blueprint
from oncall_env.cluster.world import Cluster
from oncall_env.common.names import RESOURCES
from oncall_env.common.rng import Draw
from oncall_env.common.units import MB

# For each service, the later ones that it calls. The first is the one that users call.
Shape: TypeAlias = Sequence[Sequence[int]]

_DEEPEST = 3
_FRONT_STYLES = (Style.JSON, Style.LOGFMT, Style.JAVA, Style.NGINX)
_SUFFIXES = {Style.POSTGRES: names.DATABASE_SUFFIXES, Style.NGINX: names.PROXY_SUFFIXES}


def draw_shape(draw: Draw, size: int) -> Shape:
    """A shallow tree, and a few services that two others call."""
    callees: list[list[int]] = [[] for _ in range(size)]
    depths = [0]
    for index in range(1, size):
        caller = draw.choice([other for other in range(index) if depths[other] < _DEEPEST])
        callees[caller].append(index)
        depths.append(depths[caller] + 1)
        second = draw.randrange(index)
        if second != caller and depths[second] < depths[index] and draw.random() < 0.3:
            callees[second].append(index)
    return callees


def callers_of(shape: Shape, index: int) -> set[int]:
    """Direct or not."""
    direct = {caller for caller, callees in enumerate(shape) if index in callees}
    return direct.union(*(callers_of(shape, caller) for caller in direct))


def draw_blueprints(draw: Draw, shape: Shape, fixed: Mapping[int, tuple[str, Style]]) -> list[Blueprint]:
    """`fixed` gives the name and the style of some of them."""
    topics, identities = draw.sample(RESOURCES.of(draw.split), len(shape)), []
    for index, topic in enumerate(topics):
        style = draw.choice([*_FRONT_STYLES, Style.POSTGRES] if index else _FRONT_STYLES)
        identities.append(
            fixed.get(index, (f"{topic}-{draw.pick(_SUFFIXES.get(style, names.SUFFIXES))}", style))
        )
    programs = [
        PodProgram(
            name,
            style,
            5432 if style is Style.POSTGRES else draw.choice([8080, 8000, 3000, 9000]),
            topic,
            tuple(ServiceCall(identities[callee][0], round(draw.uniform(0.85, 1), 2)) for callee in callees),
            work_ms=draw.uniform(2, 8) * min(1, 10 / len(shape)),  # a request may visit them all
            memory=draw.randrange(200, 300) * MB,
            volume=f"/var/lib/{topic}",
            harmless_error_share=draw.uniform(0.04, 0.1),
        )
        for (name, style), topic, callees in zip(identities, topics, shape, strict=True)
    ]
    return [Blueprint(program, recreates=True, just_fixed=draw.random() < 0.5) for program in programs]


def build_graph(draw: Draw, blueprints: Sequence[Blueprint], difficulty: int) -> Cluster:
    """Each service has one pod, on a node of its own, and there is a node to spare."""
    cluster = builder.empty_cluster(draw, [blueprint.program.name for blueprint in blueprints], difficulty)
    cluster.user_rate /= 10
    builder.add_nodes(cluster, draw, [GENERAL_POOL] * (len(blueprints) + 1))
    builder.install(cluster, draw, blueprints[::-1])
    cluster.settle()
    return cluster
