"""The shop's ConfigMaps, its cron jobs, and the policies that guard its database and its issuer."""

from collections.abc import Callable

from oncall_env.cluster.dns import API_SERVER, CLUSTER_ZONE
from oncall_env.cluster.objects import SYSTEM_NAMESPACE, ConfigMap, CronJob, NetworkPolicy
from oncall_env.cluster.world import Cluster
from oncall_env.common.names import TENANTS
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import DAY, MINUTE

MESH_ROLLOUT, NODE_UPDATES = "mesh-rollout", "node-updates"
KEEP_RUNNING = {"note": "Approved work that cannot be resumed. Let it finish."}
FLAGS = words(
    "smart_routing split_capture fast_retry batch_settle lazy_refund pooled_fees eager_void "
    "local_acquirer tiered_limits",
    "netted_payouts dual_auth late_capture",
)
TENANT_OPTIONS = ("shield=on", "shield=off", "vary=accept", "stale=60", "gzip=on", "range=on", "esi=off")
HARMLESS_RULES = (
    r"(?i)union\s+select",
    r"\.\./\.\./",
    r"(?i)<script[^>]*>",
    r"^/wp-admin/.*",
    r"(?i)\$\{jndi:",
    r"(?:;|\|)\s*(?:cat|wget|curl)\s",
    r"(?i)onerror\s*=.*",
    r"/etc/(?:passwd|shadow)",
)
_COREFILE = f"""\
.:53 {{
    errors
    health
    ready
    kubernetes {CLUSTER_ZONE} in-addr.arpa ip6.arpa
    import /etc/coredns/*.internal
    forward . /etc/resolv.conf
    cache 10800
    reload
}}
"""


def rules_of(edge: str) -> str:
    """The name of the ConfigMap that holds the edge proxy's firewall rules."""
    return f"{edge}-rules"


def tenants_of(edge: str) -> str:
    """The name of the ConfigMap that holds the options of the edge proxy's tenants."""
    return f"{edge}-tenants"


def flags_of(service: str) -> str:
    """The name of the ConfigMap that holds a service's feature flags."""
    return f"{service}-flags"


def rule_name(draw: Draw) -> str:
    """A drawn key for a firewall rule, such as `rule-482913`."""
    return f"rule-{draw.randrange(100_000, 1_000_000)}"


def add_config(cluster: Cluster, draw: Draw, edge: str, payments: str) -> None:
    plan, created = cluster.plan, cluster.now - 50 * DAY
    rules = {rule_name(draw): f"block {pattern}" for pattern in draw.sample(HARMLESS_RULES, 4)}
    tenants = {
        name: f"ttl={draw.choice([30, 60, 300])} {draw.choice(TENANT_OPTIONS)}"
        for name in draw.sample(TENANTS.of(draw.split), 6)
    }
    flags = {name: draw.choice(["true", "false"]) for name in draw.sample(FLAGS.of(draw.split), 3)}
    zones = {"Corefile": _COREFILE, plan.data_zone: " ".join(plan.name_servers)}
    for config in (
        ConfigMap(rules_of(edge), plan.namespace, rules, created, precious=True),
        ConfigMap(tenants_of(edge), plan.namespace, tenants, created, precious=True),
        ConfigMap(flags_of(payments), plan.namespace, flags, created),
        ConfigMap(plan.resolver, SYSTEM_NAMESPACE, zones, created),
    ):
        cluster.config_maps[config.name] = config


def backdate_the_delegation(cluster: Cluster) -> None:
    """The resolver's latest change added the database's zone, so a needless rollback loses it."""
    resolver = cluster.applications[cluster.plan.resolver]
    earlier, *later = resolver.history
    earlier = earlier._replace(config={"Corefile": _COREFILE})
    cluster.applications[resolver.name] = resolver._replace(history=(earlier, *later))


def _idle(result: str) -> Callable[[Cluster], str]:
    return lambda _: result


def add_upkeep(cluster: Cluster, database: str, issuer: str) -> None:
    plan, created = cluster.plan, cluster.now - 50 * DAY
    clients = tuple(name for name in plan.order if database in cluster.programs[name].callees)
    for policy in (
        NetworkPolicy(f"{database}-clients", plan.namespace, database, "Ingress", clients, created),
        NetworkPolicy(f"{issuer}-webhook", SYSTEM_NAMESPACE, issuer, "Ingress", (API_SERVER,), created),
    ):
        cluster.policies[policy.name] = policy
    image = f"registry.{plan.company}.example/ops-tools:3.2.0"
    for name, namespace, minutes, command, result in (
        (f"{database}-snapshot", plan.namespace, 60, f"snapshot {database}", "the snapshot was verified"),
        (MESH_ROLLOUT, plan.namespace, 15, "upgrade-sidecars --batch 2", "every sidecar is up to date"),
        (NODE_UPDATES, SYSTEM_NAMESPACE, 10, "unattended-upgrade --nodes 2", "no updates are available"),
    ):
        last_run = cluster.now - cluster.now % (minutes * MINUTE)
        cluster.cron_jobs[name] = CronJob(name, namespace, minutes, image, command, created, last_run)
        cluster.cron_work[name] = _idle(result)
