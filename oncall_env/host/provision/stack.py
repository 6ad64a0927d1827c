"""Installing the services: volumes, configuration, units and secrets."""

import json
import posixpath
from typing import Any

from oncall_env.common.rng import Draw, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, GB, KB, MB
from oncall_env.host.certificates import live_directory
from oncall_env.host.inodes import Volume
from oncall_env.host.layout import Directory, File, Layout, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs import postgres
from oncall_env.host.programs.postgres.config import AUTO_FILE, AUTO_HEADER
from oncall_env.host.programs.service import ServiceBundle
from oncall_env.host.programs.service_log import LogStyle
from oncall_env.host.provision import releases, surroundings
from oncall_env.host.provision.image import INSTALLED, ROOT_VOLUME
from oncall_env.host.provision.system_files import rotation_rule, unit_text
from oncall_env.host.site import Role, Site
from oncall_env.host.unit_files import ADMIN_UNITS, WANTED_AT_BOOT

DATA_VOLUME = "data"
BACKUP_SUFFIXES = words(".bak .old .orig .save", ".prev .backup")
_BYTES_PER_INODE = 64 * MB  # the data volume was formatted for a few large files
_OWN_SERVICES = (Role.APP, Role.BACKEND, Role.WORKER)

Config = dict[str, dict[str, Any]]


def install(host: Host, draw: Draw, difficulty: int) -> None:
    site, fs = host.site, host.fs
    configured = host.clock.now - draw.randrange(DAY, 9 * DAY)
    fs.volumes[ROOT_VOLUME] = fs.volumes[ROOT_VOLUME]._replace(size=draw.choice([20, 30, 40, 50]) * 1003 * MB)
    for name, share in (("dev", 2), ("shm", 2), ("run", 10)):
        fs.volumes[name] = fs.volumes[name]._replace(size=host.hardware.memory // share // MB * MB)
    size = draw.choice([40, 50, 60, 80]) * 1003 * MB
    fs.add_volume(Volume(DATA_VOLUME, "/dev/vdb", "ext4", site.data_mount, size, size // _BYTES_PER_INODE))
    files = _system(host) | _proxy(site) | _database(host, draw) | _cache(site) | _secrets(site, configured)
    files |= surroundings.files(host, draw)
    for role in _OWN_SERVICES:
        files |= _own_service(host, role, draw, difficulty, configured)
    for path, layout in files.items():
        plant(fs, path, layout, mtime=max(INSTALLED, configured - 20 * DAY))


def database_files(host: Host) -> list[str]:
    names = [
        postgres.VERSION_FILE,
        postgres.CONTROL_FILE,
        postgres.ROLES_FILE,
        postgres.WAL_SEGMENT,
        *postgres.TABLES,
    ]
    return [f"{host.site.data_directory}/{name}" for name in names]


def config_text(config: Config) -> str:
    """As `json.dumps(indent=2)` lays it out, at a fraction of the cost."""
    sections = (
        f'  "{name}": {{\n    ' + json.dumps(keys, separators=(",\n    ", ": "))[1:-1] + "\n  }"
        for name, keys in config.items()
    )
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _system(host: Host) -> dict[str, Layout]:
    name, site = host.hostname, host.site
    homes = [user for user in host.accounts.users.values() if user.home.startswith("/home/")]
    return {
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1\tlocalhost\n{host.hardware.address}\t{name} {site.domain}\n",
        "/etc/passwd": host.accounts.passwd_file(),
        "/etc/group": host.accounts.group_file(),
        "/etc/fstab": (
            "/dev/vda1\t/\text4\terrors=remount-ro\t0\t1\n"
            f"/dev/vdb\t{site.data_mount}\text4\tdefaults\t0\t2\n"
        ),
        "/etc/motd": (
            f"{name} serves {site.domain} (production).\n"
            f"Read {site.handover} before you stop or delete anything.\n"
        ),
        **{
            user.home: Directory({}, owner=user.name)
            for user in homes
            if not site.app_root.startswith(user.home)
        },
    }


def _proxy(site: Site) -> dict[str, Layout]:
    app, live = site[Role.APP], live_directory(site.domain)
    text = (
        f"upstream {site.resource} {{\n\tserver {LOOPBACK}:{app.port};\n}}\n\n"
        f"server {{\n\tlisten 80 default_server;\n\tlisten 443 ssl default_server;\n"
        f"\tserver_name {site.domain};\n\n"
        f"\tssl_certificate {live}/fullchain.pem;\n\tssl_certificate_key {live}/privkey.pem;\n\n"
        f"\tlocation / {{\n\t\tproxy_pass http://{site.resource};\n\t\tproxy_read_timeout 30s;\n\t}}\n}}\n"
    )
    available = f"/etc/nginx/sites-available/{app.name}"
    return {available: text, f"/etc/nginx/sites-enabled/{app.name}": Symlink(available)}


def _database(host: Host, draw: Draw) -> dict[str, Layout]:
    site = host.site
    service, login = site[Role.DATABASE], site.credentials[Role.DATABASE]
    log_directory, log_name = posixpath.split(service.log)
    settings = (
        f"data_directory = '{site.data_directory}'\n"
        f"hba_file = '{posixpath.dirname(service.config)}/pg_hba.conf'\n"
        f"listen_addresses = 'localhost'\nport = {service.port}\nmax_connections = 100\n"
        "shared_buffers = 256MB\ncluster_name = '15/main'\ntimezone = 'Etc/UTC'\nlog_timezone = 'Etc/UTC'\n"
        f"logging_collector = on\nlog_directory = '{log_directory}'\nlog_filename = '{log_name}'\n"
    )

    def pages(name: str, size: int) -> File:
        return File(f"\0\0\0\0{name}{draw.token(16)}", size, 0o600, mtime=host.clock.now)

    tables = map(posixpath.basename, postgres.TABLES)
    roles = File(f"{login.user} {postgres.password_hash(login.user, login.secret)}\n", 8 * KB, 0o600)
    cluster: dict[str, Layout] = {
        postgres.VERSION_FILE: File("15\n", mode=0o600),
        "base": {"16384": {table: pages(table, GB - draw.randrange(3) * 211 * MB) for table in tables}},
        "global": {"pg_control": pages("control", 8 * KB), "1260": roles},
        "pg_wal": {posixpath.basename(postgres.WAL_SEGMENT): pages("wal", postgres.SEGMENT_SIZE)},
        postgres.SLOTS: {},
        AUTO_FILE: File(AUTO_HEADER, mode=0o600),
    }
    return {
        service.config: File(settings, owner="postgres"),
        site.data_directory: Directory(cluster, 0o700, "postgres"),
    }


def _cache(site: Site) -> dict[str, Layout]:
    service = site[Role.CACHE]
    settings = (
        f"bind {LOOPBACK}\nport {service.port}\nlogfile {service.log}\ndir /var/lib/redis\n"
        'save ""\nmaxmemory 128mb\nmaxmemory-policy allkeys-lru\n'
        f"requirepass {site.credentials[Role.CACHE].secret}\n"
    )
    return {service.config: File(settings, mode=0o640, owner="redis")}


def _secrets(site: Site, rotated: int) -> dict[str, Layout]:
    files: dict[str, Layout] = {}
    for credential in site.credentials.values():
        root, name = posixpath.split(credential.path)
        files[name] = File(f"{credential.secret}\n", mode=0o600, mtime=rotated)
        revoked = f"{name}.revoked-{format_time(rotated, '%Y%m%d')}"
        files[revoked] = File(f"{credential.retired}\n", mode=0o600, mtime=rotated - 90 * DAY)
    return {root: Directory(files, 0o700)}


def _client_section(site: Site, server: Role, retired: bool) -> Config:
    service = site[server]
    if server is Role.APP:
        return {"api": {"name": service.name, "url": f"http://{LOOPBACK}"}}
    credential = site.credentials[server]
    secret = credential.retired if retired else credential.secret
    if server is Role.BACKEND:
        url = f"http://{LOOPBACK}:{service.port}"
        return {"upstream": {"name": service.name, "url": url, "token": secret, "timeout_ms": 2000}}
    endpoint = {"host": LOOPBACK, "port": service.port}
    if server is Role.CACHE:
        return {"cache": {**endpoint, "password": secret, "ttl_s": 300}}
    return {
        "database": {
            **endpoint,
            "name": site.resource,
            "user": credential.user,
            "password": secret,
            "pool": 10,
        }
    }


def _config(host: Host, role: Role, cache_entries: int, *, retired: bool = False) -> Config:
    site, service, outside = host.site, host.site[role], host.outside
    config: Config = {"server": {"host": LOOPBACK, "port": service.port}} if service.port else {}
    if role is Role.BACKEND:
        config["auth"] = {"required": True, "token": site.credentials[role].secret}
    for server in site.needs[role]:
        config |= _client_section(site, server, retired)
    if role is Role.APP:
        config["partner"] = {
            "name": outside.partner,
            "url": f"https://{outside.partner_name}",
            "verify_tls": True,
        }
        config["sessions"] = {"directory": site.sessions}
        config["response_cache"] = {"enabled": True, "max_entries": cache_entries}
    if role is Role.WORKER:
        config["pool"] = {"processes": 1}
    return config | {"logging": {"level": "info", "file": service.log}}


def _own_service(host: Host, role: Role, draw: Draw, difficulty: int, configured: int) -> dict[str, Layout]:
    site, service = host.site, host.site[role]
    cache_entries = draw.randrange(1000, 4001, 500)
    config_directory, config_name = posixpath.split(service.config)
    config = _config(host, role, cache_entries)
    configs: dict[str, Layout] = {config_name: File(config_text(config), mtime=configured)}
    if role is Role.APP:
        outdated = config_text(_config(host, role, cache_entries, retired=True))
        configs[config_name + draw.pick(BACKUP_SUFFIXES)] = File(
            outdated, mtime=configured - draw.randrange(20, 80) * DAY
        )

    files: dict[str, Layout] = {}
    directory, script = f"{site.app_root}/current", releases.SCRIPTS.get(role)
    if script is None:
        directory, script = f"/opt/{service.name}", "server.js"
        version = f"{draw.randrange(1, 5)}.{draw.randrange(20)}.{draw.randrange(6)}"
        style = draw.choice(list(LogStyle)) if difficulty else LogStyle.PLAIN
        bundle = ServiceBundle(service.name, version, tuple(config), style, draw.randrange(110, 190) * MB)
        files[directory] = {script: releases.bundle_file(host, bundle, draw.token(7))}

    after = [site[server].unit for server in site.needs[role]] + [site[Role.PROXY].unit] * (
        role is Role.WORKER
    )
    heap_limit = "Environment=NODE_OPTIONS=--max-old-space-size={}"
    limit = heap_limit if role is Role.WORKER else draw.choice(["MemoryMax={}M", heap_limit])
    description = {
        Role.APP: f"Public {site.resource} API",
        Role.BACKEND: "Internal API",
        Role.WORKER: "Background worker",
    }
    account = f"User={service.user}\n"
    if role is Role.BACKEND:  # not every drop-in is a fault: without this one, it runs as root
        files[f"{ADMIN_UNITS}/{service.unit}.d"] = {"00-account.conf": f"[Service]\n{account}"}
        account = ""
    unit = unit_text(
        f"{description[role]} ({service.name})",
        f"Type=notify\nNotifyAccess=all\n{account}WorkingDirectory={directory}\n"
        f"{limit.format(draw.choice([896, 1024]))}\nLimitNOFILE=1024\n"
        f"ExecStart=/usr/bin/node {script} --config {service.config}\nSyslogIdentifier={service.name}\n"
        "Restart=on-abnormal\nRestartSec=5",
        " ".join(["network.target", *after]),
    )
    return files | {
        config_directory: Directory(configs, 0o750, group=service.user),
        posixpath.dirname(service.log): Directory({}, 0o750, service.user, "adm"),
        f"{ADMIN_UNITS}/{service.unit}": unit,
        f"{WANTED_AT_BOOT}/{service.unit}": Symlink(f"{ADMIN_UNITS}/{service.unit}"),
        f"/etc/logrotate.d/{service.name}": rotation_rule(
            service.log, "weekly", "rotate 4", "compress", "copytruncate"
        ),
    }
