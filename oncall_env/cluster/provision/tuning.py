"""Two services of each shop are tuned, and say so. No one value of a setting then suits every service."""

from collections.abc import Mapping, Sequence

from oncall_env.cluster.environment import read_settings
from oncall_env.cluster.features.tuning import Needs
from oncall_env.cluster.objects import EMPTY, NEVER, PodTemplate, Sync
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import Draw

ANNOTATION = "tuning"
_HEADROOM = 1.25  # times a tuned limit


def size_from_limits(cluster: Cluster, name: str) -> None:
    """Its runtime takes whatever it is given. A limit of 0 is none, which gives it the whole node."""
    limits = cluster.workloads[name].template.resources
    needs = (
        Needs(
            "template.resources.memory_limit",
            range(1, int(limits.memory_limit * _HEADROOM)),
            "request dropped in a long GC pause: the heap is sized from the memory limit, and is too large",
        ),
        Needs(
            "template.resources.cpu_limit",
            range(1, int(limits.cpu_limit * _HEADROOM)),
            "request dropped waiting for a mutex: threads are sized from the CPU limit, and are too many",
        ),
        Needs(
            "settings.retries",
            range(1, NEVER),
            "a kept-alive connection had been closed, and UPSTREAM_RETRIES allows no second try",
        ),
    )
    note = (
        "Its heap and threads are sized from its limits, so add replicas instead of raising them. "
        "It needs a retry, for connections that have been closed."
    )
    _tune(cluster, name, note, needs)


def bind_to_a_partner(cluster: Cluster, draw: Draw, name: str) -> None:
    """Its cap is far above its usual load, since only bursts meet it."""
    cap = draw.randrange(2000, 4000, 100)
    needs = (
        Needs(
            "settings.max_rps",
            range(1, cap + 1),
            f"the partner's API has throttled us after a burst: MAX_RPS must be from 1 to {cap}",
        ),
        Needs(
            "settings.retries",
            range(1),
            "the partner's API refused a duplicate: UPSTREAM_RETRIES repeats calls that must be made once",
        ),
    )
    note = "A partner's API throttles bursts and refuses duplicates, so keep MAX_RPS, and never retry."
    _tune(cluster, name, note, needs, {"MAX_RPS": str(cap), "UPSTREAM_RETRIES": "0"})


def _tune(
    cluster: Cluster, name: str, note: str, needs: Sequence[Needs], env: Mapping[str, str] = EMPTY
) -> None:
    program, workload, application = (
        cluster.programs[name],
        cluster.workloads[name],
        cluster.applications[name],
    )
    annotations = {**workload.annotations, ANNOTATION: note}
    cluster.programs[name] = program._replace(features=(*program.features, *needs))
    cluster.workloads[name] = workload._replace(annotations=annotations)
    original = application.original._replace(annotations=annotations)
    cluster.applications[name] = application._replace(original=original)
    if env:
        _backdate(cluster, name, env)


def _backdate(cluster: Cluster, name: str, env: Mapping[str, str]) -> None:
    """Give it variables that it has always had, so that no rollback loses them."""

    def tuned(template: PodTemplate) -> PodTemplate:
        return template.with_env(**env)

    def synced(sync: Sync) -> Sync:
        return sync._replace(template=tuned(sync.template))

    workload, application = cluster.workloads[name], cluster.applications[name]
    revisions = {old.hash: old._replace(template=tuned(old.template)) for old in workload.revisions}
    workload = workload._replace(template=tuned(workload.template), revisions=tuple(revisions.values()))
    cluster.workloads[name] = workload
    cluster.applications[name] = application._replace(
        original=workload, history=tuple(map(synced, application.history)), head=synced(application.head)
    )
    settings = read_settings(workload.template.env, cluster.programs[name].callees)
    cluster.pods[name] = tuple(
        pod._replace(revision=revisions[pod.revision.hash], settings=settings) for pod in cluster.pods[name]
    )
