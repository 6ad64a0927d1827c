"""Ways to break a cluster that the shop's faults and triage share."""

from collections.abc import Mapping

from oncall_env.cluster import kubelet, operations
from oncall_env.cluster.environment import read_settings
from oncall_env.cluster.objects import PodTemplate, StoredFile
from oncall_env.cluster.programs import Build, FailureMode
from oncall_env.cluster.provision import names
from oncall_env.cluster.provision.builder import next_image
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import Draw, Pool, words

_DUMPS = words("tmp/export-{}.csv core.{} debug/trace-{}.log", "scratch/copy-{}.bin crash/dump-{}")
_TYPOS = Pool(
    (
        ("MAX_RPS", "unlimited"),
        ("MAX_RPS", "1,500"),
        ("UPSTREAM_TIMEOUT_MS", "2s"),
        ("UPSTREAM_RETRIES", "one"),
    ),
    (("MAX_RPS", "none"), ("UPSTREAM_TIMEOUT_MS", "1.5e3"), ("UPSTREAM_RETRIES", "2x")),
)


def ship(cluster: Cluster, draw: Draw, build: Build, config: Mapping[str, str] | None = None) -> str:
    """Release a new build of its program, and return the image."""
    template = cluster.workloads[build.program].template
    image = next_image(template.image)
    cluster.builds[image] = build
    operations.release(
        cluster, build.program, draw.pick(names.CHANGES), template._replace(image=image), config
    )
    return image


def defect(draw: Draw, share: float) -> FailureMode:
    return FailureMode(draw.pick(names.DEFECTS), share, early=False)


def reconfigure(
    cluster: Cluster,
    draw: Draw,
    name: str,
    template: PodTemplate | None = None,
    config: Mapping[str, str] | None = None,
) -> None:
    operations.release(cluster, name, draw.pick(names.CHANGES), template, config)


def mistype_a_setting(cluster: Cluster, draw: Draw, name: str) -> tuple[str, str]:
    variable, value = draw.pick(_TYPOS)
    reconfigure(cluster, draw, name, cluster.workloads[name].template.with_env(**{variable: value}))
    return variable, value


def amend_last_release(cluster: Cluster, name: str, template: PodTemplate) -> None:
    """For a mistake that was made some time ago, and has been harmless until now."""
    workload, application = cluster.workloads[name], cluster.applications[name]
    revision, head = (
        workload.revisions[-1]._replace(template=template),
        application.head._replace(template=template),
    )
    cluster.workloads[name] = workload._replace(
        template=template, revisions=(*workload.revisions[:-1], revision)
    )
    cluster.applications[name] = application._replace(history=(*application.history[:-1], head), head=head)
    settings = read_settings(template.env, cluster.programs[name].callees)
    cluster.pods[name] = tuple(
        pod._replace(revision=revision, settings=settings) for pod in cluster.pods[name]
    )


def outgrow_memory(cluster: Cluster, name: str, times_the_limit: float) -> None:
    limit = cluster.workloads[name].template.resources.memory_limit
    cluster.programs[name] = cluster.programs[name]._replace(memory=int(limit * times_the_limit))
    for pod in cluster.pods[name]:
        cluster.store_pod(kubelet.run_out_of_memory(cluster, pod))


def make_requests_costlier(cluster: Cluster, name: str, factor: float) -> None:
    program = cluster.programs[name]
    cluster.programs[name] = program._replace(cpu_ms=program.cpu_ms * factor)


def fill_volume(cluster: Cluster, draw: Draw, name: str) -> StoredFile:
    """That of the service's first pod, with a file that nobody needs."""
    claim = cluster.claims[cluster.claim_name(cluster.pods[name][0])].at(cluster.now)
    path = draw.pick(_DUMPS).format(draw.randrange(1000, 9999))
    dump = StoredFile(path, claim.capacity - claim.used(cluster.now), cluster.now, precious=False)
    cluster.claims[claim.name] = claim._replace(files=(*claim.files, dump))
    return dump


def expire_certificate(cluster: Cluster, name: str) -> None:
    old = cluster.certificates[f"{name}-tls"]
    cluster.certificates[old.name] = old._replace(
        created=cluster.now - old.expires + old.created, expires=cluster.now
    )


def set_clock_back(cluster: Cluster, draw: Draw, node: str) -> None:
    cluster.nodes[node] = cluster.nodes[node]._replace(clock_skew=-draw.randrange(320, 900))


def drop_packets(cluster: Cluster, node: str, share: float) -> None:
    cluster.nodes[node] = cluster.nodes[node]._replace(packet_loss=share)
