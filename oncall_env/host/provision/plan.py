"""Drawing what a host is: its names, ports, paths, secrets and hardware."""

import math
from dataclasses import replace
from functools import lru_cache

from oncall_env.common.names import COMPANIES, MACHINES, PARTNERS, RESOURCES, SERVICES, TEAMS, TENANTS
from oncall_env.common.rng import Draw, Streams, stable_hash, stream
from oncall_env.common.units import GB, KB, MB
from oncall_env.host.accounts import SYSTEM_USERS, Accounts, User
from oncall_env.host.change_log import ChangeLog
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.machine import Hardware, Host
from oncall_env.host.outside import Outside
from oncall_env.host.programs import postgres, redis
from oncall_env.host.programs.proxies import PROXIES, other_proxies, proxy_of
from oncall_env.host.programs.service.config import HTTP
from oncall_env.host.provision import names
from oncall_env.host.provision.blueprint import Blueprint
from oncall_env.host.runtimes import RUNTIMES
from oncall_env.host.runtimes.runtime import missing_commands
from oncall_env.host.site import BACKENDS, Credential, Role, Service, Site
from oncall_env.host.software import DEBIAN
from oncall_env.host.workload import Workload

_TEAM_COUNT = 5


def new_host(streams: Streams, blueprint: Blueprint, image: Filesystem) -> Host:
    draw = streams.named("plan")
    company = draw.pick(COMPANIES)
    site = replace(_site(draw, blueprint, company), workload=_workload(streams.named("workload")))
    owners = dict.fromkeys(service.user for service in site.own.values())
    users = [User(name, 995 - index) for index, name in enumerate(owners)]
    teams = ["deploy", *site.teams]
    users += [User(name, 1000 + index, f"/home/{name}", "/bin/bash") for index, name in enumerate(teams)]
    network = f"10.{draw.randrange(1, 200)}"
    hardware = Hardware(
        cores=draw.choice([2, 4, 4, 8]),
        memory=draw.choice([8, 12, 16]) * GB - 232 * MB,
        address=f"{network}.{draw.randrange(1, 20)}.{draw.randrange(10, 250)}",
        bastion=f"{network}.0.{draw.randrange(4, 10)}",
    )
    hostname = f"{draw.pick(MACHINES)}-{draw.randrange(1, 40):02}"
    accounts = Accounts([*SYSTEM_USERS, *proxy_of(site).users, *users])
    absent = sorted(f"/usr/bin/{name}" for name in missing_commands(site))
    absent += [path for proxy in other_proxies(site) for path in proxy.installed_paths]
    host = Host(hostname, draw.getrandbits(48), hardware, accounts, site, _without(image, *absent), DEBIAN)
    host.outside = Outside(company, network, draw.pick(PARTNERS))
    return host


@lru_cache(maxsize=32)
def _without(image: Filesystem, *absent: str) -> Filesystem:
    """The image has every runtime's commands, and every proxy."""
    fs = image.fork(image.clock, ChangeLog())
    for path in filter(fs.find, absent):
        fs.remove_tree(path)
    return fs


def _workload(draw: Draw) -> Workload:
    first, second, third = draw.sample(TENANTS.of(draw.split), 3)

    def between(low: int, high: int) -> int:
        """Each order of magnitude is as likely, so that no one limit suits most hosts."""
        return round(low * math.pow(high / low, draw.random()))

    return Workload(
        (first, second, third),
        upload_size=between(1100, 48_000) * KB,
        export_milliseconds=between(2100, 28_000),
        usual_concurrency=draw.randrange(3, 9),
        peak_concurrency=between(20, 300),
        query_milliseconds=between(25, 110),
        backend_milliseconds=between(260, 1400),
        export_bytes=between(70 * MB, 2 * GB),
        cache_bytes=between(8 * MB, 160 * MB),
    )


def _site(draw: Draw, blueprint: Blueprint, company: str) -> Site:
    resource = draw.pick(RESOURCES)
    app = f"{resource}-{draw.pick(names.APP_SUFFIXES)}"
    worker, consumer, *backend_users = draw.sample(SERVICES.of(draw.split), 5)
    config_root, config_name = draw.pick(names.CONFIG_ROOTS), draw.pick(names.CONFIG_NAMES)
    app_port, *backend_ports = draw.sample(names.PORTS, 4)
    drawn = {
        Role.APP: (app, resource, app_port),
        Role.WORKER: (f"{worker}-{draw.pick(names.WORKER_SUFFIXES)}", resource, 0),
        Role.CONSUMER: (f"{consumer}-{draw.pick(names.WORKER_SUFFIXES)}", resource, 0),
    }
    for role, user, port in zip(BACKENDS, backend_users, backend_ports, strict=True):
        drawn[role] = f"{user}-{draw.pick(names.BACKEND_SUFFIXES)}", user, port

    def own(role: Role) -> Service:
        name, user, port = drawn[role]
        suffix = stream(name, port).choice(RUNTIMES[blueprint.runtimes[role]].config_suffixes)
        dialect = Streams(stable_hash(name, port), draw.split) if blueprint.twins else None
        log_name = dialect.named("log").choice([name, *names.LOG_NAMES]) if dialect else name
        config, log = f"{config_root}/{name}/{config_name}{suffix}", f"/var/log/{name}/{log_name}.log"
        return Service(name, user, port, config, log, runtime=blueprint.runtimes[role], dialect=dialect)

    services = {
        Role.PROXY: PROXIES[blueprint.proxy].service,
        **{role: own(role) for role in blueprint.runtimes},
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
    secrets, data_mount = draw.pick(names.SECRET_ROOTS), draw.pick(names.DATA_MOUNTS)

    def credential(protocol: str, user: str, file: str) -> Credential:
        return Credential(protocol, user, draw.token(24), draw.token(24), f"{secrets}/{file}")

    return Site(
        domain=f"{resource}.{company}.example",
        resource=resource,
        services=services,
        needs=blueprint.calls,
        plain=not blueprint.twins,
        credentials={
            Role.DATABASE: credential(postgres.PROTOCOL, resource, "postgres_password"),
            Role.CACHE: credential(redis.PROTOCOL, "", "redis_password"),
            **{
                role: credential(HTTP, "", f"{drawn[role][0]}_token") for role in BACKENDS if role in services
            },
        },
        app_root=f"{draw.pick(names.APP_ROOTS)}/{app}",
        data_mount=data_mount,
        data_directory=f"{data_mount}/postgresql",
        jobs_root=draw.pick(names.JOB_ROOTS),
        handover=draw.pick(names.HANDOVERS),
        change_log=draw.pick(names.CHANGE_LOGS),
        teams=tuple(draw.sample(TEAMS.of(draw.split), _TEAM_COUNT)),
    )
