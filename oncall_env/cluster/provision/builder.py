"""From a list of programs to a cluster that has been running them for weeks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oncall_env.cluster import controllers, flow, kubelet, scheduler
from oncall_env.cluster.environment import LONGEST_TIMEOUT_MS, address_variable, read_settings
from oncall_env.cluster.features import platform
from oncall_env.cluster.objects import (
    EMPTY,
    GENERAL_POOL,
    Application,
    Claim,
    Node,
    Pod,
    PodPhase,
    PodTemplate,
    Resources,
    Revision,
    Service,
    StoredFile,
    Sync,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.programs import Build, FailureMode, PodProgram, Remark, Style
from oncall_env.cluster.provision import names
from oncall_env.cluster.state import Topology
from oncall_env.cluster.world import Cluster
from oncall_env.common.names import COMPANIES, MACHINES
from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, GB, HOUR, KB, MB, MINUTE

_FIRST_DAY = 20_094  # 2025-01-06, in days since the epoch
_SAMPLE_SECONDS = (8, 5, 3, 2)  # by difficulty
_LEAF_TIMEOUT_MS = 300
_TIMEOUT_GROWTH = 2.3  # per level, so that two attempts fit into the caller's own timeout


class Blueprint(NamedTuple):
    """A program, and how it is deployed."""

    program: PodProgram
    replicas: int = 1
    kind: WorkloadKind = WorkloadKind.DEPLOYMENT
    namespace: str = ""  # the shop's own, if empty
    cpu_limit: int = 1000
    memory_limit: int = 512 * MB
    utilisation: float = 0.3  # of its CPU limit, on an ordinary day
    env: Mapping[str, str] = EMPTY
    recreates: bool = False
    config_map: str = ""  # that Argo CD keeps with it
    just_fixed: bool = False  # its latest release is recent, and the one before it fails requests


def empty_cluster(draw: Draw, order: Sequence[str], difficulty: int, resolver: str = "") -> Cluster:
    plan = Topology(
        seed=draw.getrandbits(48),
        namespace=draw.pick(names.NAMESPACES),
        company=draw.pick(COMPANIES),
        network=f"10.{draw.randrange(1, 90)}",
        order=tuple(order),
        sample_seconds=_SAMPLE_SECONDS[difficulty],
        resolver=resolver,
    )
    now = (_FIRST_DAY + draw.randrange(500)) * DAY + draw.randrange(5 * HOUR, 21 * HOUR)
    return Cluster(plan, now, user_rate=draw.randrange(180, 300))


def add_nodes(cluster: Cluster, draw: Draw, pools: Sequence[str]) -> None:
    prefix, created = draw.pick(MACHINES), cluster.now - draw.randrange(60, 200) * DAY
    for number, pool in zip(draw.sample(range(10, 100), len(pools)), pools, strict=True):
        name, address = f"{prefix}-{number}", f"{cluster.plan.network}.1.{number}"
        cluster.nodes[name] = Node(name, address, f"east-1{'abc'[number % 3]}", pool, 8000, 32 * GB, created)


def alarm(draw: Draw, seconds: int) -> Remark:
    """A drawn log line that looks serious and fails no request, to be logged every `seconds`."""
    level, message = draw.pick(names.ALARMS)
    return Remark(level, message, seconds, routine=True)


def install(cluster: Cluster, draw: Draw, blueprints: Sequence[Blueprint]) -> None:
    """Blueprints come in the order that they start in: what is called before its callers. Then `settle`."""
    cluster.programs = {blueprint.program.name: blueprint.program for blueprint in blueprints}
    loads, heights = flow.loads(cluster, flow.usual_ratios(cluster)), dict[str, int]()
    for blueprint in blueprints:
        program = blueprint.program
        heights[program.name] = max([heights[call.callee] + 1 for call in program.calls], default=0)
        if program.name in loads:
            serving = 1 if program.pools else blueprint.replicas
            cpu_ms = blueprint.utilisation * blueprint.cpu_limit * serving / loads[program.name].work
            program = cluster.programs[program.name] = program._replace(cpu_ms=cpu_ms)
            address = f"10.96.{len(cluster.services) + 1}.{draw.randrange(2, 250)}"
            cluster.services[program.name] = Service(
                program.name,
                cluster.plan.namespace,
                address,
                program.port,
                program.name,
                cluster.now - 50 * DAY,
            )
            platform.issue(cluster, program.name, age=draw.randrange(DAY, 50 * DAY))
        _deploy(
            cluster,
            draw,
            blueprint,
            {**_client_env(cluster, program, heights[program.name]), **blueprint.env},
        )
    cluster.notes.clear()


def _client_env(cluster: Cluster, program: PodProgram, height: int) -> dict[str, str]:
    env = {"MAX_RPS": "0"} if program.port else {}
    for callee in program.callees:
        target = cluster.programs[callee]
        is_database = target.style is Style.POSTGRES
        host = f"{callee}.{cluster.plan.data_zone}" if is_database and cluster.plan.resolver else callee
        env[address_variable(callee)] = f"{host}:{target.port}"
        if is_database:
            env["DB_POOL_SIZE"] = "20"
    if program.calls:
        timeout = min(LONGEST_TIMEOUT_MS, round(_LEAF_TIMEOUT_MS * _TIMEOUT_GROWTH ** (height - 1), -2))
        env |= {"UPSTREAM_TIMEOUT_MS": f"{timeout:.0f}", "UPSTREAM_RETRIES": "1", "TLS_VERIFY": "true"}
    return env


def launch_job(cluster: Cluster, blueprint: Blueprint) -> None:
    """Add a Job to a running cluster, and start its one pod now."""
    name, memory = blueprint.program.name, blueprint.memory_limit
    image = f"registry.{cluster.plan.company}.example/{name}:1.0.0"
    template = PodTemplate(
        image, EMPTY, Resources(blueprint.cpu_limit // 4, blueprint.cpu_limit, memory // 2, memory)
    )
    revision = Revision(1, template, "", cluster.now)
    cluster.programs[name], cluster.builds[image] = blueprint.program, Build(name)
    cluster.workloads[name] = Workload(
        name, cluster.plan.namespace, WorkloadKind.JOB, 1, template, (revision,), cluster.now
    )
    scheduler.create_pod(cluster, cluster.workloads[name], revision)
    cluster.settle()


def next_image(image: str) -> str:
    """The image with the next patch version: `web:1.2.4` for `web:1.2.3`."""
    stem, _, patch = image.rpartition(".")
    return f"{stem}.{int(patch) + 1}"


def _deploy(cluster: Cluster, draw: Draw, blueprint: Blueprint, env: Mapping[str, str]) -> None:
    name, plan, memory = blueprint.program.name, cluster.plan, blueprint.memory_limit
    resources = Resources(blueprint.cpu_limit // 4, blueprint.cpu_limit, memory // 2, memory)
    version = f"{draw.randrange(1, 5)}.{draw.randrange(30)}.{draw.randrange(6)}"
    image = f"registry.{plan.company}.example/{name}:{version}"
    if blueprint.just_fixed or blueprint.kind is WorkloadKind.JOB:
        age = draw.randrange(10 * MINUTE, 3 * HOUR)
    else:
        age = draw.randrange(5 * HOUR, 9 * DAY)
    times = [cluster.now - age - draw.randrange(DAY, 20 * DAY), cluster.now - age]
    revisions, history, first = [], [], draw.randrange(3, 40)
    for number, time in enumerate(times[blueprint.kind is WorkloadKind.JOB :], start=first):
        image, message = next_image(image), draw.pick(names.CHANGES)
        template = PodTemplate(image, env, resources)
        cluster.builds[image] = Build(name)
        revisions.append(
            Revision(number, template, scheduler.suffix(10, plan.seed, name, number), time, message)
        )
        config = cluster.config(blueprint.config_map)
        history.append(
            Sync(
                number,
                time,
                draw.token(7),
                draw.pick(names.AUTHORS),
                message,
                template,
                blueprint.replicas,
                config,
            )
        )
    if blueprint.just_fixed:
        defect = FailureMode(draw.pick(names.DEFECTS), draw.uniform(0.3, 0.6), early=False)
        cluster.builds[revisions[0].template.image] = Build(name, defect)
    workload = cluster.workloads[name] = Workload(
        name,
        blueprint.namespace or plan.namespace,
        blueprint.kind,
        blueprint.replicas,
        template,
        tuple(revisions),
        created=time if blueprint.kind is WorkloadKind.JOB else cluster.now - 50 * DAY,
        recreates=blueprint.recreates,
    )
    if blueprint.kind is not WorkloadKind.JOB:
        cluster.applications[name] = Application(
            name, workload, blueprint.config_map, tuple(history), history[-1]
        )
    _start_pods(cluster, draw, workload)


def _start_pods(cluster: Cluster, draw: Draw, workload: Workload) -> None:
    program, revision = cluster.programs[workload.name], workload.revisions[-1]
    settings = read_settings(workload.template.env, program.callees)
    everywhere = workload.kind is WorkloadKind.DAEMON_SET
    pods: list[Pod] = []
    for index in range(len(cluster.nodes) if everywhere else workload.replicas):
        pool = program.pools[index] if program.pools else GENERAL_POOL
        nodes = [name for name, node in cluster.nodes.items() if everywhere or node.pool == pool]
        node = nodes[cluster.pods_made % len(nodes)]
        stateful = workload.kind is WorkloadKind.STATEFUL_SET
        name = f"{workload.name}-{index}" if stateful else scheduler.pod_name(cluster, workload, revision)
        address, started = scheduler.pod_address(cluster, node), revision.created
        pod = Pod(
            name, workload.name, revision, started, node, address, PodPhase.READY, started, settings=settings
        )
        if program.features:
            for feature in program.features:
                pod = feature.on_ready(cluster, pod)
            pod = controllers.warmed_up(cluster, pod)
        pods.append(kubelet.with_footprint(cluster, pod))
        if (claim := cluster.claim_name(pod)) and claim not in cluster.claims:
            cluster.claims[claim] = _claim(cluster, draw, claim, program)
    cluster.pods[workload.name] = tuple(pods)


def _claim(cluster: Cluster, draw: Draw, name: str, program: PodProgram) -> Claim:
    capacity, now = draw.choice([50, 80, 100, 200]) * GB, cluster.now
    files = (
        StoredFile(f"{program.resource}.wal", int(capacity * draw.uniform(0.04, 0.08)), now),
        StoredFile(f"{program.resource}.dat", int(capacity * draw.uniform(0.3, 0.45)), now),
        StoredFile(
            "backup/base.tar", int(capacity * draw.uniform(0.12, 0.2)), now - draw.randrange(HOUR, DAY)
        ),
    )
    return Claim(name, cluster.plan.namespace, capacity, files, now - 50 * DAY, now, growth=20 * KB)
