"""Drawing what a host is: its names, ports, paths, secrets and hardware."""

from oncall_env.common.rng import Draw, Streams, words
from oncall_env.common.units import GB, MB
from oncall_env.host.accounts import SYSTEM_USERS, Accounts, User
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.machine import Hardware, Host
from oncall_env.host.outside import Outside
from oncall_env.host.programs import postgres, redis
from oncall_env.host.programs.nginx_syntax import MAIN_FILE
from oncall_env.host.programs.service_config import HTTP
from oncall_env.host.site import PUBLIC_PORT, Credential, Role, Service, Site
from oncall_env.host.software import DEBIAN

RESOURCES = words(
    "orders carts invoices bookings tickets parcels payments listings quotes reviews coupons profiles "
    "shipments refunds products accounts",
    "claims rentals permits visits courses trips leases donations",
)
APP_SUFFIXES = words("api web app server", "portal frontend")
BACKENDS = words(
    "inventory pricing identity catalog tax geo search ledger fraud ratings wallet stock",
    "tariffs directory scoring routing currency zoning",
)
BACKEND_SUFFIXES = words("svc service core", "engine hub")
WORKERS = words(
    "mailer dispatcher notifier indexer billing-worker webhook-sender", "courier archiver sms-relay"
)
COMPANIES = words("acme northwind globex initech umbra vertex", "fabrikam tailspin woodgrove")
PARTNERS = words("paylink shipfast postbird riskscan", "cardbridge mapwise textrelay")
HOST_PREFIXES = words("web app prod node srv", "edge box vm")
APP_ROOTS = words("/srv /opt /var/www /srv/apps /home/deploy", "/usr/local/apps /var/apps /opt/services")
CONFIG_ROOTS = words("/etc /etc/opt /usr/local/etc", "/etc/apps /opt/etc")
CONFIG_NAMES = words(
    "config.json settings.json production.json app.json", "service.json runtime.json live.json"
)
DATA_MOUNTS = words("/data /mnt/data /srv/data /mnt/vol1", "/storage /mnt/disk2 /vol")
JOB_ROOTS = words("/opt/jobs /srv/scripts /opt/tools", "/opt/adhoc /srv/batch")
SECRET_ROOTS = words("/etc/credstore /var/lib/vault-agent /etc/secrets", "/var/lib/keywhiz /etc/sealed")
HANDOVERS = words(
    "/root/HANDOVER.md /etc/ops/handover.md /root/oncall-notes.md", "/root/SHIFT.md /etc/runbook.md"
)
CHANGE_LOGS = words("/var/log/deploy.log /var/log/changes.log", "/var/log/rollout.log")
TEAMS = words("analytics dataeng qa support finance growth", "research compliance mobile platform")
PORTS = (3000, 3001, 3100, 4000, 4100, 4400, 5000, 5050, 7000, 7070, 8000, 8001, 8080, 8081, 8090, 8200, 9000)


def new_host(streams: Streams, image: Filesystem) -> Host:
    draw = streams.named("plan")
    company = draw.pick(COMPANIES)
    site = _site(draw, company)
    names = [site[Role.APP].user, site[Role.BACKEND].user]
    users = [User(name, 995 + index) for index, name in enumerate(names)]
    teams = ["deploy", *TEAMS.of(draw.split)]
    users += [User(name, 1000 + index, f"/home/{name}", "/bin/bash") for index, name in enumerate(teams)]
    network = f"10.{draw.randrange(1, 200)}"
    hardware = Hardware(
        cores=draw.choice([2, 4, 4, 8]),
        memory=draw.choice([8, 12, 16]) * GB - 232 * MB,
        address=f"{network}.{draw.randrange(1, 20)}.{draw.randrange(10, 250)}",
        bastion=f"{network}.0.{draw.randrange(4, 10)}",
    )
    hostname = f"{draw.pick(HOST_PREFIXES)}-{draw.randrange(1, 40):02}"
    accounts = Accounts([*SYSTEM_USERS, *users])
    host = Host(hostname, draw.getrandbits(48), hardware, accounts, site, image, DEBIAN)
    host.outside = Outside(company, network, draw.pick(PARTNERS))
    return host


def _site(draw: Draw, company: str) -> Site:
    resource, backend_user = draw.pick(RESOURCES), draw.pick(BACKENDS)
    app, backend = f"{resource}-{draw.pick(APP_SUFFIXES)}", f"{backend_user}-{draw.pick(BACKEND_SUFFIXES)}"
    config_root, config_name = draw.pick(CONFIG_ROOTS), draw.pick(CONFIG_NAMES)
    app_port, backend_port = draw.sample(PORTS, 2)

    def own(name: str, user: str, port: int) -> Service:
        return Service(name, user, port, f"{config_root}/{name}/{config_name}", f"/var/log/{name}/{name}.log")

    services = {
        Role.PROXY: Service("nginx", "root", PUBLIC_PORT, MAIN_FILE, "/var/log/nginx/error.log"),
        Role.APP: own(app, resource, app_port),
        Role.BACKEND: own(backend, backend_user, backend_port),
        Role.WORKER: own(draw.pick(WORKERS), resource, 0),
        Role.DATABASE: Service(
            "postgresql",
            "postgres",
            draw.choice([5432, 5432, 5433, 6432]),
            "/etc/postgresql/15/main/postgresql.conf",
            "/var/log/postgresql/postgresql-15-main.log",
            instance="15-main",
        ),
        Role.CACHE: Service(
            "redis-server",
            "redis",
            draw.choice([6379, 6379, 6380]),
            "/etc/redis/redis.conf",
            "/var/log/redis/redis-server.log",
        ),
    }
    needs = {Role.APP: (Role.DATABASE, Role.BACKEND), Role.BACKEND: (), Role.WORKER: (Role.APP,)}
    needs[draw.choice([Role.APP, Role.BACKEND])] += (Role.CACHE,)
    secrets, data_mount = draw.pick(SECRET_ROOTS), draw.pick(DATA_MOUNTS)

    def credential(protocol: str, user: str, file: str) -> Credential:
        return Credential(protocol, user, draw.token(24), draw.token(24), f"{secrets}/{file}")

    return Site(
        domain=f"{resource}.{company}.example",
        resource=resource,
        services=services,
        needs=needs,
        credentials={
            Role.DATABASE: credential(postgres.PROTOCOL, resource, "postgres_password"),
            Role.CACHE: credential(redis.PROTOCOL, "", "redis_password"),
            Role.BACKEND: credential(HTTP, "", f"{backend}_token"),
        },
        app_root=f"{draw.pick(APP_ROOTS)}/{app}",
        data_mount=data_mount,
        data_directory=f"{data_mount}/postgresql",
        jobs_root=draw.pick(JOB_ROOTS),
        handover=draw.pick(HANDOVERS),
        change_log=draw.pick(CHANGE_LOGS),
    )
