"""A shop of eleven services on Kubernetes, with the platform under it and other people's work beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from oncall_env.cluster.features import cache, database, edge, flags, platform, realtime, storage
from oncall_env.cluster.features.resolver import Resolver
from oncall_env.cluster.objects import GENERAL_POOL, SYSTEM_NAMESPACE, WorkloadKind
from oncall_env.cluster.programs import Level, PodProgram, Remark, ServiceCall, Style
from oncall_env.cluster.provision import builder, shop_config
from oncall_env.cluster.provision.builder import Blueprint
from oncall_env.cluster.world import Cluster
from oncall_env.common.names import RESOURCES, SERVICES
from oncall_env.common.rng import Draw, Streams, words
from oncall_env.common.units import GB, MB

RESOLVER, POD_NETWORK, TIME_SYNC, ISSUER = "coredns", "cni-agent", "chrony", "cert-manager"
BATCH_POOL, STANDBY_POOL = "batch", "standby"
JOB_NAMES = words(
    "reindex backfill export recompute recount import verify merge replay", "migrate archive rebuild"
)
_APPLICATION_STYLES = (Style.JSON, Style.LOGFMT, Style.JAVA)
_PORTS = (8080, 8080, 8000, 3000, 9000, 8443)


class ShopRole(Enum):
    """Callers come first. Each value holds the words that the service's name may end in."""

    EDGE = words("edge gateway proxy ingress", "doorway perimeter")
    WEB = words("storefront web frontend ui", "portal showroom")
    REALTIME = words("realtime notifier live push", "presence feedhub")
    CHECKOUT = words("checkout ordering basket purchase", "till fulfilment")
    PAYMENTS = words("payments billing charges pay", "settlement cashier")
    CATALOG = words("catalog products listings inventory", "assortment shelves")
    AUTH = words("auth identity accounts login", "passport gatekeeper")
    STORAGE = words("blobstore media assets objects", "depot filevault")
    INDEX = words("index metastore locator keymap", "registrar finder")
    CACHE = words("redis cache kv memo", "memstore quickkeys")
    DATABASE = words("postgres db maindb pg", "sqlcore recordsdb")


# The stateless programs that the shop's own teams release.
APPLICATIONS = (ShopRole.WEB, ShopRole.CHECKOUT, ShopRole.PAYMENTS, ShopRole.CATALOG, ShopRole.AUTH)


@dataclass(frozen=True)
class Shop:
    """A shop's cluster, and the name that each service has in it: `shop[ShopRole.WEB]`."""

    cluster: Cluster
    names: Mapping[ShopRole, str]

    def __getitem__(self, role: ShopRole) -> str:
        return self.names[role]


def build_shop(streams: Streams, difficulty: int) -> Shop:
    """A healthy shop, drawn from `streams`. With `difficulty`, more of its services log false alarms."""
    draw = streams.named("shop")
    stems = draw.sample(SERVICES.of(draw.split), len(ShopRole))
    names = {role: f"{stem}-{draw.pick(role.value)}" for role, stem in zip(ShopRole, stems, strict=True)}
    cluster = builder.empty_cluster(draw, list(names.values()), difficulty, RESOLVER)
    builder.add_nodes(cluster, draw, [*[GENERAL_POOL] * 4, BATCH_POOL, STANDBY_POOL])
    far = list(cluster.nodes.values())[-1]
    cluster.nodes[far.name] = far._replace(zone="west-2a", distance_ms=draw.randrange(62, 80))

    services = _services(names, draw)
    recreated, fixed = draw.sample(APPLICATIONS, 2), draw.sample(APPLICATIONS, 2)
    for role in APPLICATIONS:
        services[role] = services[role]._replace(recreates=role in recreated, just_fixed=role in fixed)
    for role in draw.sample([*APPLICATIONS, ShopRole.STORAGE, ShopRole.REALTIME], difficulty):
        noisy = services[role].program._replace(noise=(builder.alarm(draw, draw.randrange(20, 60)),))
        services[role] = services[role]._replace(program=noisy)

    shop_config.add_config(cluster, draw, names[ShopRole.EDGE], names[ShopRole.PAYMENTS])
    job = batch_job(cluster, draw)
    builder.install(
        cluster, draw, [*_platform(cluster), *(services[role] for role in reversed(ShopRole)), job]
    )
    name = job.program.name
    cluster.workloads[name] = cluster.workloads[name]._replace(annotations=shop_config.KEEP_RUNNING)
    shop_config.backdate_the_delegation(cluster)
    shop_config.add_upkeep(cluster, names[ShopRole.DATABASE], ISSUER)
    cluster.settle()
    return Shop(cluster, names)


def batch_job(cluster: Cluster, draw: Draw, holds: bool = False) -> Blueprint:
    """Work of another team's, on the batch pool: heavy, or else idle while it `holds` a lock."""
    taken = {part for name in cluster.programs for part in name.split("-")}
    verb = draw.choice([verb for verb in JOB_NAMES.of(draw.split) if verb not in taken])
    subject = draw.pick(RESOURCES)
    query = "ALTER TABLE orders ADD COLUMN region text" if holds else f"SELECT * FROM {subject} ORDER BY id"
    progress = "waiting for confirmation on stdin" if holds else f"batch {{n}} of {subject} is done"
    program = PodProgram(
        f"{verb}-{subject}",
        Style.LOGFMT,
        idle_cpu=3 if holds else draw.randrange(2500, 3900),
        memory=draw.randrange(3, 7) * GB // (40 if holds else 1),
        pools=(BATCH_POOL,),
        features=(database.DatabaseSession(query, holds),),
        noise=(Remark(Level.INFO, progress, 60, routine=True),),
    )
    return Blueprint(program, kind=WorkloadKind.JOB, cpu_limit=4000, memory_limit=8 * GB)


def _platform(cluster: Cluster) -> list[Blueprint]:
    def system(program: PodProgram, kind: WorkloadKind, replicas: int = 1) -> Blueprint:
        return Blueprint(program._replace(memory=40 * MB), replicas, kind, SYSTEM_NAMESPACE, 200, 128 * MB)

    resolver = PodProgram(RESOLVER, Style.LOGFMT, config_maps=(RESOLVER,), features=(Resolver(),))
    nodes, time_source = len(cluster.nodes), {"NTP_SERVER": cluster.plan.time_server}
    return [
        system(
            PodProgram(POD_NETWORK, Style.LOGFMT, features=(platform.PodNetwork(),)),
            WorkloadKind.DAEMON_SET,
            nodes,
        ),
        system(
            PodProgram(TIME_SYNC, Style.LOGFMT, features=(platform.NodeTimeSync(),)),
            WorkloadKind.DAEMON_SET,
            nodes,
        )._replace(env=time_source),
        system(resolver, WorkloadKind.DEPLOYMENT, 2)._replace(config_map=RESOLVER),
        system(PodProgram(ISSUER, Style.LOGFMT, features=(platform.Issuer(),)), WorkloadKind.DEPLOYMENT),
    ]


def _services(names: Mapping[ShopRole, str], draw: Draw) -> dict[ShopRole, Blueprint]:
    def calls(**shares: float) -> tuple[ServiceCall, ...]:
        return tuple(ServiceCall(names[ShopRole[role]], share) for role, share in shares.items() if share)

    def application(
        role: ShopRole, resource: str, made: tuple[ServiceCall, ...], **more: object
    ) -> Blueprint:
        limit = draw.choice([512, 768, 1024]) * MB
        program = PodProgram(
            names[role],
            draw.choice(_APPLICATION_STYLES),
            draw.choice(_PORTS),
            resource,
            made,
            work_ms=draw.uniform(4, 12),
            memory=int(limit * draw.uniform(0.4, 0.55)),
            **more,  # type: ignore[arg-type]
        )
        cpu_limit, busy = draw.choice([500, 800, 1000]), draw.uniform(0.25, 0.32)
        env = {"JWT_LEEWAY_SECONDS": "60"}
        return Blueprint(
            program, draw.randrange(2, 4), cpu_limit=cpu_limit, memory_limit=limit, utilisation=busy, env=env
        )

    def maybe(share: float) -> float:
        return share * draw.randrange(2)

    db, shards, edge_name = names[ShopRole.DATABASE], names[ShopRole.CACHE], names[ShopRole.EDGE]
    rules, tenants = shop_config.rules_of(edge_name), shop_config.tenants_of(edge_name)
    flag_map = shop_config.flags_of(names[ShopRole.PAYMENTS])
    # A miss scans every shard of the table, so it costs the database far more than another query.
    reads = (
        ServiceCall(shards, 1, essential=False),
        ServiceCall(db, cache.USUAL_MISSES, weight=14),
        *calls(STORAGE=0.4),
    )
    proxy = PodProgram(
        edge_name,
        Style.NGINX,
        8080,
        "pages",
        calls(WEB=0.75, REALTIME=0.25),
        routes=True,
        work_ms=1,
        memory=150 * MB,
        config_maps=(rules, tenants),
        features=(edge.WebFirewall(rules), edge.Tenants(tenants)),
    )
    gateway = application(ShopRole.REALTIME, "sessions", calls(AUTH=0.5), features=(realtime.Clients(4),))
    index = application(ShopRole.INDEX, "keys", (), startup_seconds=120, features=(storage.Quorum(3),))
    redis = PodProgram(
        shards,
        Style.REDIS,
        6379,
        work_ms=0.4,
        memory=600 * MB,
        features=(cache.Shards(names[ShopRole.CATALOG], db),),
    )
    postgres = PodProgram(
        db,
        Style.POSTGRES,
        5432,
        "orders",
        work_ms=3,
        memory=3 * GB,
        startup_seconds=20,
        volume="/var/lib/postgresql/data",
        pools=(GENERAL_POOL, STANDBY_POOL),
        features=(database.Database(),),
    )
    return {
        ShopRole.EDGE: Blueprint(proxy, 3, utilisation=0.2, env={"WAF_ENABLED": "true"}, config_map=rules),
        ShopRole.WEB: application(ShopRole.WEB, "pages", calls(AUTH=0.6, CATALOG=0.8, CHECKOUT=0.4)),
        ShopRole.REALTIME: gateway._replace(
            program=gateway.program._replace(memory=300 * MB),
            replicas=4,
            memory_limit=768 * MB,
            env={**gateway.env, "RECONNECTS_PER_SECOND": "500"},
        ),
        ShopRole.CHECKOUT: application(
            ShopRole.CHECKOUT, "orders", calls(AUTH=maybe(0.4), PAYMENTS=0.8, DATABASE=0.9)
        ),
        ShopRole.PAYMENTS: application(
            ShopRole.PAYMENTS,
            "charges",
            calls(AUTH=maybe(0.4), DATABASE=0.6),
            config_maps=(flag_map,),
            features=(flags.Flags(flag_map),),
        )._replace(replicas=4),
        ShopRole.CATALOG: application(
            ShopRole.CATALOG,
            "products",
            reads,
            features=(cache.ReadsThrough(shards, db), storage.LocalCopies(names[ShopRole.STORAGE])),
        ),
        ShopRole.AUTH: application(ShopRole.AUTH, "tokens", calls(DATABASE=0.2)),
        ShopRole.STORAGE: application(
            ShopRole.STORAGE,
            "objects",
            calls(INDEX=1),
            features=(storage.PlacementMap(names[ShopRole.INDEX]),),
        ),
        ShopRole.INDEX: index._replace(replicas=4, kind=WorkloadKind.STATEFUL_SET),
        ShopRole.CACHE: Blueprint(
            redis, 3, WorkloadKind.STATEFUL_SET, cpu_limit=500, memory_limit=GB, utilisation=0.1
        ),
        ShopRole.DATABASE: Blueprint(
            postgres,
            2,
            WorkloadKind.STATEFUL_SET,
            cpu_limit=2000,
            memory_limit=6 * GB,
            utilisation=0.26,
            env={"MAX_CONNECTIONS": "600"},
        ),
    }
