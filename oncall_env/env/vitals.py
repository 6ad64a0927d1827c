"""The truth about a system at one moment, for showing to people. No agent is given it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from oncall_env.cluster import kubelet
from oncall_env.cluster.outcomes import failing, slower_than
from oncall_env.cluster.world import Cluster
from oncall_env.graders.cluster.health import SLOW_MS, TOLERATED_SHARE
from oncall_env.host import memory
from oncall_env.host.machine import Host
from oncall_env.host.site import Role


class Health(StrEnum):
    WELL = "well"
    AILING = "ailing"
    DOWN = "down"


class Vitals(NamedTuple):
    users: Health
    services: Mapping[str, Health]
    entry: str  # the service that users call
    calls: list[tuple[str, str]]
    # Shares, from 0 to 1
    errors: float  # of users' requests
    disk: float  # of the fullest disk or volume
    memory: float  # of the host's, or of the limit of the pod that is nearest to it


def of_host(original: Host) -> Vitals:
    host = original.fork()  # a probe must leave no trace
    site, usage = host.site, memory.usage(host)
    is_served = host.serves_users()
    needs = {Role.PROXY: (Role.APP,), **site.needs}
    disks = [volume for volume in host.fs.mounts() if volume.survives_reboot]
    return Vitals(
        users=Health.WELL if is_served else Health.DOWN,
        services={service.name: _of_unit(host, service.unit) for service in site.services.values()},
        entry=site[Role.PROXY].name,
        calls=[(site[caller].name, site[callee].name) for caller in needs for callee in needs[caller]],
        errors=float(not is_served),
        disk=max(1 - host.fs.available(disk.name) / disk.size for disk in disks),
        memory=min(1, usage.used / usage.total),
    )


def _of_unit(host: Host, unit: str) -> Health:
    process = host.systemd.main_process(unit)
    if process is None:
        return Health.DOWN
    return Health.AILING if process.stopped or process.program.problem(host, process) else Health.WELL


def of_cluster(cluster: Cluster) -> Vitals:
    flow, now, names = cluster.flow, cluster.now, cluster.plan.order
    running = [pod for pod in cluster.all_pods() if pod.running and pod.node in cluster.nodes]
    is_slow = slower_than(flow.users.outcomes, SLOW_MS) > TOLERATED_SHARE
    users = Health.AILING if is_slow or flow.users_failing > TOLERATED_SHARE else Health.WELL
    return Vitals(
        users=Health.DOWN if flow.users_failing > 1 - TOLERATED_SHARE else users,
        services={name: _of_workload(cluster, name) for name in names},
        entry=cluster.plan.entry,
        calls=[(name, call.callee) for name in names for call in cluster.programs[name].calls],
        errors=flow.users_failing,
        disk=max((claim.used(now) / claim.capacity for claim in cluster.claims.values()), default=0),
        memory=min(
            1, max((kubelet.memory_at(p, now) / kubelet.memory_limit(cluster, p) for p in running), default=0)
        ),
    )


def _of_workload(cluster: Cluster, name: str) -> Health:
    ready = [pod.ready for pod in cluster.pods.get(name, ())]
    if not any(ready):
        return Health.DOWN
    outcomes = cluster.flow.services[name].outcomes
    is_well = all(ready) and max(failing(outcomes), slower_than(outcomes, SLOW_MS)) <= TOLERATED_SHARE
    return Health.WELL if is_well else Health.AILING
