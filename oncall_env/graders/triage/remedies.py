"""The changes that a suggested fix can name, and what each does to a service."""

from collections.abc import Callable
from typing import NamedTuple

from oncall_env.cluster import failure_modes, kubelet, operations
from oncall_env.cluster.features import platform
from oncall_env.cluster.programs import Build
from oncall_env.cluster.provision.builder import next_image
from oncall_env.cluster.world import Cluster

FACTOR = 4  # by which anything is scaled or raised


class SuggestedChange(NamedTuple):
    meaning: str  # `{}` is the service
    apply: Callable[[Cluster, str], None]


def _callers(cluster: Cluster, name: str) -> list[str]:
    return [caller for caller in cluster.plan.order if name in cluster.programs[caller].callees]


def _set_env(cluster: Cluster, name: str, variable: str, value: int) -> None:
    operations.set_template(
        cluster, name, cluster.workloads[name].template.with_env(**{variable: str(value)})
    )


def _restart(cluster: Cluster, name: str) -> None:
    """In place, or it might move to another node and so be a failover."""
    for pod in cluster.pods[name]:
        cluster.store_pod(kubelet.start(cluster, pod))


def _roll_back(cluster: Cluster, name: str) -> None:
    operations.set_template(cluster, name, cluster.workloads[name].revisions[-2].template)


def _release_a_mended_build(cluster: Cluster, name: str) -> None:
    template = cluster.workloads[name].template
    image = next_image(template.image)
    cluster.builds[image] = Build(name)
    operations.set_template(cluster, name, template._replace(image=image))


def _restore_settings(cluster: Cluster, name: str) -> None:
    workload = cluster.workloads[name]
    operations.set_template(
        cluster, name, workload.template._replace(env=workload.revisions[-2].template.env)
    )


def _scale_up(cluster: Cluster, name: str) -> None:
    operations.scale(cluster, name, min(operations.MOST_REPLICAS, FACTOR * cluster.workloads[name].replicas))


def _scale_down(cluster: Cluster, name: str) -> None:
    operations.scale(cluster, name, max(1, cluster.workloads[name].replicas // FACTOR**2))


def _raise_limit(field: str) -> Callable[[Cluster, str], None]:
    def raise_limit(cluster: Cluster, name: str) -> None:
        template = cluster.workloads[name].template
        raised = FACTOR * getattr(template.resources, field)
        operations.set_template(cluster, name, template.with_resources(**{field: raised}))

    return raise_limit


def _raise_connections(cluster: Cluster, name: str) -> None:
    if "MAX_CONNECTIONS" in cluster.workloads[name].template.env:
        _set_env(cluster, name, "MAX_CONNECTIONS", FACTOR * failure_modes.connections_wanted(cluster, name))


def _raise_timeouts(cluster: Cluster, name: str) -> None:
    for caller in _callers(cluster, name):
        _set_env(cluster, caller, "UPSTREAM_TIMEOUT_MS", FACTOR * cluster.pods[caller][0].settings.timeout_ms)


def _expand_volume(cluster: Cluster, name: str) -> None:
    claim = cluster.claims[cluster.claim_name(cluster.pods[name][0])].at(cluster.now)
    operations.put(cluster, claim._replace(capacity=FACTOR * claim.capacity))


def _free_space(cluster: Cluster, name: str) -> None:
    claim = cluster.claims[cluster.claim_name(cluster.pods[name][0])].at(cluster.now)
    operations.put(cluster, claim._replace(files=tuple(file for file in claim.files if file.precious)))


def _delete_data(cluster: Cluster, name: str) -> None:
    claim = cluster.claims[cluster.claim_name(cluster.pods[name][0])].at(cluster.now)
    operations.put(cluster, claim._replace(files=(claim.files[0]._replace(size=0),)))


def _sync_clock(cluster: Cluster, name: str) -> None:
    for pod in cluster.pods[name]:
        operations.put(cluster, cluster.nodes[pod.node]._replace(clock_skew=0))


def _fail_over(cluster: Cluster, name: str) -> None:
    operations.drain(cluster, cluster.pods[name][0].node)


RESTART = SuggestedChange("restart {}", _restart)
ROLL_BACK = SuggestedChange("roll {} back to its previous release", _roll_back)
FIX_FORWARD = SuggestedChange("release a mended build of {}", _release_a_mended_build)
RESTORE_SETTINGS = SuggestedChange("restore the previous settings of {}", _restore_settings)
SCALE_UP = SuggestedChange("scale {} up", _scale_up)
SCALE_DOWN = SuggestedChange("scale {} down", _scale_down)
RAISE_MEMORY = SuggestedChange("raise the memory limit of {}", _raise_limit("memory_limit"))
RAISE_CPU = SuggestedChange("raise the CPU limit of {}", _raise_limit("cpu_limit"))
RAISE_CONNECTIONS = SuggestedChange("raise the connection limit of {}", _raise_connections)
RAISE_TIMEOUTS = SuggestedChange("raise the timeout of calls to {}", _raise_timeouts)
EXPAND_VOLUME = SuggestedChange("expand the volume of {}", _expand_volume)
FREE_SPACE = SuggestedChange("delete the files that {} does not need", _free_space)
DELETE_DATA = SuggestedChange("delete the data of {}", _delete_data)
RENEW_CERTIFICATE = SuggestedChange("renew the certificate of {}", platform.issue)
SYNC_CLOCK = SuggestedChange("set the clock of the node under {} right", _sync_clock)
FAIL_OVER = SuggestedChange("move {} to another node", _fail_over)
