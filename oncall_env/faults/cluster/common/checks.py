"""Whether a cause is gone. None of these depends on what else is wrong with the cluster."""

from collections.abc import Callable
from typing import TypeAlias

from oncall_env.cluster import flow
from oncall_env.cluster.failure_modes import SATURATED
from oncall_env.cluster.features import cache
from oncall_env.cluster.features.resolver import Resolver
from oncall_env.cluster.kubelet import memory_limit
from oncall_env.cluster.programs import Build
from oncall_env.cluster.world import Cluster

Check: TypeAlias = Callable[[Cluster], bool]


def stays_up(name: str) -> Check:
    def check(cluster: Cluster) -> bool:
        pods = cluster.pods.get(name, ())
        return bool(pods) and all(p.ready and p.footprint.peak <= memory_limit(cluster, p) for p in pods)

    return check


def runs_a_sound_build(name: str) -> Check:
    def check(cluster: Cluster) -> bool:
        builds = [cluster.builds[pod.template.image] for pod in cluster.ready_pods(name)]
        return bool(builds) and all(build == Build(name) for build in builds)

    return check


def has_no_failure_of_its_own(name: str) -> Check:
    """None that its program's features give it."""

    def check(cluster: Cluster) -> bool:
        pods, features = cluster.ready_pods(name), cluster.programs[name].features
        return bool(pods) and not any(any(f.failure_modes(cluster, pod)) for f in features for pod in pods)

    return check


def can_carry_its_usual_load(name: str) -> Check:
    def check(cluster: Cluster) -> bool:
        program, pods = cluster.programs[name], cluster.ready_pods(name)
        cost = flow.loads(cluster, flow.usual_ratios(cluster))[name].work * program.cpu_ms
        for feature in program.features if pods else ():
            cost *= feature.cpu_factor(cluster, pods[0])
        return cost < SATURATED * sum(
            p.template.resources.cpu_limit or cluster.nodes[p.node].cpu for p in pods
        )

    return check


def names_resolve(cluster: Cluster) -> bool:
    return not Resolver().problem(cluster, cluster.plan.resolver)


def is_stopped(cron_job: str) -> Check:
    return lambda cluster: cron_job not in cluster.cron_jobs or cluster.cron_jobs[cron_job].suspended


def is_warm(name: str) -> Check:
    return lambda cluster: cache.hit_ratio(cluster, name) > 0.9
