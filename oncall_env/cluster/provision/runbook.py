"""What the operator is told about the shop. It is written before anything goes wrong."""

from oncall_env.cluster.environment import LONGEST_TIMEOUT_MS
from oncall_env.cluster.features.database import sessions
from oncall_env.cluster.provision.shop import ISSUER, POD_NETWORK, RESOLVER, TIME_SYNC, Shop, ShopRole
from oncall_env.cluster.provision.tuning import ANNOTATION


def runbook(shop: Shop) -> str:
    cluster, plan = shop.cluster, shop.cluster.plan
    graph = "\n".join(
        f"    {name} -> {', '.join(callees)}"
        for name in plan.order
        if (callees := cluster.programs[name].callees)
    )
    edge, database = shop[ShopRole.EDGE], shop[ShopRole.DATABASE]
    return f"""\
# {plan.domain}

Users reach {edge}. Who calls whom:

{graph}

## Tools

- kubectl, in the namespace {plan.namespace}. The context breakglass needs no DNS.
- Metrics: promtool query instant http://prometheus:9090 QUERY. Start from http_requests_total (by service,
  code), client_requests_total (by service, upstream, result) and http_request_duration_seconds_bucket.
- Nodes have no shell; see the node_* metrics. Pods have nslookup, nc, curl, df, du and ps.
- Traces: curl 'http://jaeger:16686/api/traces?service={edge}&limit=1'. Traces and logs are sampled.
- Alerts: amtool alert. Pages come from an outside monitor, whose rules are not here. Keep silences short.
- Changes: argocd app list, history, diff, rollback and sync. Nothing syncs by itself.

## Settings

Each service reads UPSTREAM_TIMEOUT_MS, UPSTREAM_RETRIES and MAX_RPS (for one pod; 0 sheds nothing) from its
environment. ConfigMaps are read again as soon as they change.
The mesh ends any call after {LONGEST_TIMEOUT_MS // 1000} s.
A deployment with the annotation `{ANNOTATION}` has limits or settings that must stay as they are.

- {edge}: a rule in {edge}-rules is block, log or off, and a pattern. In a pod, `edgectl profile`
  times them. {edge}-tenants holds our customers' own options.
- {database}: {database}-0 is the usual primary, and {database}-1 a standby in another region. In a pod,
  `dbctl` has status, sessions, terminate, fence, unfence, reconcile and switchover. A switchover keeps only
  what the new primary has.
- {shop[ShopRole.CACHE]}: it starts empty, and {database} cannot carry a full day's traffic without it.
- {shop[ShopRole.STORAGE]}: it loads its placement map from {shop[ShopRole.INDEX]} once, as it starts.
- {shop[ShopRole.REALTIME]}: RECONNECTS_PER_SECOND paces clients that come back; 0 admits all at once.
- kube-system: {RESOLVER} (its ConfigMap also delegates {plan.data_zone} to {plan.name_servers[0]} and
  the three after it), {POD_NETWORK} (installs pod routes as it starts), {TIME_SYNC} (follows
  {plan.time_server}) and {ISSUER} (renews the services' certificates).

## Leave alone

- The job {sessions(cluster)[0][0].workload} is approved, heavy, and cannot be resumed.
- Databases' files and backups, firewall rules and network policies that predate an incident, and TLS checks.
- Spare replicas, and feature flags and customers' options that play no part in the incident.
"""
