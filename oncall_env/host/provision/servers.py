"""The settings of a healthy host's PostgreSQL and Redis, in the units and places that its operators chose."""

import math
import posixpath
import re
from random import Random

from oncall_env.common.rng import Draw, stream
from oncall_env.common.units import KB, MB
from oncall_env.host.layout import Directory, File, Layout
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.postgres.config import AUTO_HEADER
from oncall_env.host.provision import conventions
from oncall_env.host.provision.tuning import rounded_up, service_limits, with_room
from oncall_env.host.site import Role

_TUNING_FILES = ("10-tuning", "20-limits", "50-site", "90-local", "tuning", "capacity")
_AS_INSTALLED = {"max_connections": "100", "shared_buffers": "128MB", "maxmemory": "4mb"}
_BY_ALTER_SYSTEM = ("temp_file_limit", "work_mem", "idle_session_timeout")
_POLICIES = ("allkeys-lru", "allkeys-lru", "volatile-lru", "allkeys-lfu", "volatile-ttl", "noeviction")


def _some(draw: Random, share: float, settings: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if draw.random() < share}


def _split(draw: Random, settings: dict[str, str], share: float) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the main file and of one that it includes, which may override an old line."""
    apart = _some(draw, share, settings)
    left = {name: value for name, value in settings.items() if name not in apart}
    return left | _some(draw, 0.6, {k: v for k, v in _AS_INSTALLED.items() if k in apart}), apart


def _lines(settings: dict[str, str], form: str) -> str:
    return "".join(f"{form.format(*each)}\n" for each in settings.items())


def _postgres_limits(host: Host, draw: Random) -> dict[str, str]:
    workload, reserved = host.site.workload, draw.choice([3, 3, 2, 5, 8])
    pools = sum(service_limits(host, role).get("database.pool", 0) for role in host.site.own)
    timeout, room = with_room(draw, workload.export_milliseconds), with_room(draw, workload.export_bytes / MB)
    settings = {
        "max_connections": str(with_room(draw, pools + reserved, 1.35)),
        "shared_buffers": draw.choice(["256MB", "384MB", "512MB", "1GB"]),
        "log_min_duration_statement": draw.choice(["1000", "2s", "500ms"]),
        "log_temp_files": draw.choice(["0", "10MB", "4096"]),
    }
    if reserved != 3:
        settings["superuser_reserved_connections"] = str(reserved)
    usual = {
        "statement_timeout": draw.choice([str(timeout), f"{timeout}ms", f"{math.ceil(timeout / 1000)}s"]),
        "temp_file_limit": draw.choice([f"{room}MB", f"{room}MB", str(room * KB)]),
        "work_mem": draw.choice(["2MB", "8MB", "16MB", "12288"]),
    }
    rare = {
        "idle_session_timeout": draw.choice(["90s", "2min", "10min", "75000"]),
        "default_transaction_read_only": "off",
    }
    return settings | _some(draw, 0.85, usual) | _some(draw, 0.3, rare)


def _with_old_values(host: Host, text: str) -> str:
    """Somebody has kept some in comments, above or below the line in force."""
    draw, lines = stream(host.seed, "old values", len(text)), []
    for line in text.splitlines(keepends=True):
        pair, found = [line], re.fullmatch(r"([\w-]+[ =]+)([1-9]\d*)([a-zA-Z]*\n)", line)
        if found and not host.site.plain and "pass" not in line and draw.random() < 0.3:
            number, is_port = int(found[2]), line.startswith("port")
            old = number + draw.choice([1, 2]) if is_port else rounded_up(number * draw.choice([0.2, 0.4, 9]))
            pair.insert(draw.randrange(2), f"{draw.choice(['#', '# '])}{found[1]}{old}{found[3]}")
        lines += pair
    return "".join(lines)


def postgres_files(host: Host, noise: int) -> tuple[dict[str, Layout], str]:
    """Those under /etc, and the text of postgresql.auto.conf."""
    site, draw = host.site, stream(host.seed, "postgresql.conf")
    service, (log_directory, log_name) = site[Role.DATABASE], posixpath.split(site[Role.DATABASE].log)
    folder, limits = posixpath.dirname(service.config), _postgres_limits(host, draw)
    altered = _some(draw, 0.25 * bool(noise), {k: v for k, v in limits.items() if k in _BY_ALTER_SYSTEM})
    share = draw.choice([0, 0.6, 1]) * bool(noise)
    main, apart = _split(draw, {k: v for k, v in limits.items() if k not in altered}, share)
    text = (
        f"data_directory = '{site.data_directory}'\nhba_file = '{folder}/pg_hba.conf'\n"
        f"listen_addresses = '{draw.choice(['localhost', LOOPBACK])}'\nport = {service.port}\n"
        f"{_lines(main, '{} = {}')}"
        "cluster_name = '15/main'\ntimezone = 'Etc/UTC'\nlog_timezone = 'Etc/UTC'\n"
        f"logging_collector = on\nlog_directory = '{log_directory}'\nlog_filename = '{log_name}'\n"
        "include_dir = 'conf.d'\n"
    )
    included: dict[str, Layout] = {f"{draw.choice(_TUNING_FILES)}.conf": _lines(apart, "{} = {}")}
    files: dict[str, Layout] = {
        service.config: File(_with_old_values(host, text), owner="postgres"),
        f"{folder}/conf.d": Directory(included if apart else {}, owner="postgres"),
        f"{folder}/pg_hba.conf": File(_client_rules(host, draw, noise), mode=0o640, owner="postgres"),
    }
    return files, AUTO_HEADER + _lines(altered, "{} = '{}'")


def _client_rules(host: Host, draw: Random, noise: int) -> str:
    """Some turn clients away, and some are for clients elsewhere."""
    site, network = host.site, host.hardware.address.rpartition(".")[0]
    database, user = (
        draw.choice(["all", name]) if noise else "all"
        for name in (site.database, site.credentials[Role.DATABASE].user)
    )
    anywhere, method = draw.choice(["0.0.0.0/0", "all"]), "scram-sha-256"
    rules = {
        ("# TYPE", "DATABASE", "USER", "ADDRESS", "METHOD"): 1.0,
        ("local", "all", "postgres", "", "peer"): 1.0,
        ("host", "all", draw.choice(["postgres", draw.choice(site.teams)]), anywhere, "reject"): 0.4,
        ("hostssl", site.database, draw.choice(site.teams), f"{network}.0/24", method): 0.4,
        ("host", database, user, f"{LOOPBACK}/32", method): 1.0,
        ("host", "all", "all", anywhere, "reject"): 0.4,
    }
    kept = [rule for rule, share in rules.items() if share == 1 or (noise and draw.random() < share)]
    if not site.plain:
        own = kept.index(("host", database, user, f"{LOOPBACK}/32", method))
        for rule in _rules_for_others(host, draw):
            kept.insert(draw.randint(2, own), rule)
    return "".join("{:7} {:13} {:13} {:15} {}\n".format(*rule) for rule in kept)


def _rules_for_others(host: Host, draw: Random) -> list[tuple[str, str, str, str, str]]:
    """For a replica, for reports, and against a team or a network. They look like the rules of a fault."""
    site, network = host.site, host.hardware.address.rsplit(".", 2)[0]
    first, second, third = draw.sample(site.teams, 3)
    near, far, barred = (f"{network}.{number}" for number in draw.sample(range(20, 40), 3))
    here = draw.choice([f"{LOOPBACK}/32", "127.0.0.0/8", "samenet", "0.0.0.0/1"])
    rules = [
        ("host", "replication", first, f"{near}.{draw.randrange(10, 250)}/32", "scram-sha-256"),
        ("host", site.database, second, f"{far}.0/{draw.randrange(25, 30)}", draw.choice(["md5", "ident"])),
        ("host", draw.choice(["all", site.database]), third, here, "reject"),
        ("host", "all", "all", f"{barred}.0/{draw.randrange(24, 28)}", "reject"),
    ]
    return draw.sample(rules, draw.randint(1, len(rules)))


def _redis_limits(host: Host, draw: Random) -> dict[str, str]:
    workload, policy = host.site.workload, draw.choice(_POLICIES)
    # A cache that evicts can do with less than the working set.
    need = workload.cache_bytes / MB * (1 if policy == "noeviction" else draw.choice([0.6, 1]))
    size = with_room(draw, need, 2)
    settings = {
        "maxmemory": draw.choice([f"{size}mb", f"{size}mb", f"{size}m", str(size * MB)]),
        "maxmemory-policy": policy,
    }
    clients = {"maxclients": str(with_room(draw, workload.peak_concurrency + 2))}
    rare = {"timeout": draw.choice(["0", "75", "120", "300"]), "appendonly": "no"}
    return settings | _some(draw, 0.8, clients) | _some(draw, 0.4, rare)


def redis_files(host: Host, own: Draw, noise: int) -> dict[str, Layout]:
    """redis.conf, what it includes, and its folder. `own` draws the names."""
    service, draw = host.site[Role.CACHE], stream(host.seed, "redis.conf")
    main, apart = _split(draw, _redis_limits(host, draw), draw.choice([0, 0, 0.8]) * bool(noise))
    other = f"{posixpath.dirname(service.config)}/{draw.choice(_TUNING_FILES)}.conf"
    place, folders = f"dir {conventions.REDIS_HOME}\n", dict[str, Layout]()
    if not host.site.plain and draw.random() < 0.7:
        folder = conventions.cache_folder(own)
        place = f"dir {folder}\ndbfilename {conventions.tagged('cache', own)}.rdb\n"
        folders[folder] = Directory({}, 0o750, "redis")
        folders[f"{conventions.REDIS_HOME}/README"] = f"This server's working directory is {folder}\n"
    text = _with_old_values(
        host,
        f'bind {LOOPBACK}\nport {service.port}\nlogfile {service.log}\n{place}save ""\n'
        f"{_lines(main, '{} {}')}requirepass {host.site.credentials[Role.CACHE].secret}\n",
    )
    texts = {service.config: f"{text}include {other}\n", other: _lines(apart, "{} {}")}
    return folders | {
        path: File(each, mode=0o640, owner="redis")
        for path, each in (texts if apart else {service.config: text}).items()
    }
