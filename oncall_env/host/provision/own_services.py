"""Installing the site's own services: each one's config, unit and log."""

import posixpath

from oncall_env.common.rng import Draw
from oncall_env.common.units import MB
from oncall_env.host.layout import Directory, File, Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.service.bundle import ServiceBundle
from oncall_env.host.programs.service.config import SECTION_FOR, settings_of
from oncall_env.host.programs.service.dialects import example_of, form_of, with_extras
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision import releases
from oncall_env.host.provision.system_files import rotation_rule, unit_text
from oncall_env.host.provision.tuning import service_limits
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import BACKENDS, Role, Site
from oncall_env.host.unit_files import ADMIN_UNITS, WANTED_AT_BOOT

Config = dict[str, dict[str, Value]]

_DESCRIPTIONS = {
    Role.APP: "Public {resource} API",
    Role.CONSUMER: "Job queue consumer",
    Role.WORKER: "Background worker",
}
_OF_A_SERVER = ("HTTP service", "REST API", "Part of {resource}", "Web service for {resource}", "API server")
_OF_A_WORKER = ("Task runner", "Part of {resource}", "Async jobs for {resource}", "Job processor")


def _flat(config: Config) -> dict[str, Value]:
    return {f"{section}.{key}": value for section, keys in config.items() for key, value in keys.items()}


def _client_section(site: Site, server: Role) -> Config:
    service = site[server]
    if server is Role.APP:
        return {"api": {"name": service.name, "url": f"http://{LOOPBACK}"}}
    credential = site.credentials[server]
    secret = credential.secret
    if server in BACKENDS:
        url = f"http://{LOOPBACK}:{service.port}"
        return {SECTION_FOR[server]: {"name": service.name, "url": url, "token": secret}}
    endpoint: dict[str, Value] = {"host": LOOPBACK, "port": service.port}
    if server is Role.CACHE:
        return {"cache": {**endpoint, "password": secret, "ttl_s": 300}}
    return {"database": {**endpoint, "name": site.database, "user": credential.user, "password": secret}}


def _config(host: Host, role: Role, cache_entries: int) -> Config:
    site, service, outside = host.site, host.site[role], host.outside
    config: Config = {"server": {"host": LOOPBACK, "port": service.port}} if service.port else {}
    if role in BACKENDS:
        config["auth"] = {"required": True, "token": site.credentials[role].secret}
    for server in site.needs[role]:
        config |= _client_section(site, server)
    if role is Role.APP:
        config["partner"] = {
            "name": outside.partner,
            "url": f"https://{outside.partner_name}",
            "verify_tls": True,
        }
        config["sessions"] = {"directory": site.sessions}
        config["response_cache"] = {"enabled": True, "max_entries": cache_entries}
    if not service.port:
        config["pool"] = {"processes": 1}
    for name, limit in service_limits(host, role).items():
        section, _, key = name.partition(".")
        config[section][key] = limit
    return config | {"logging": {"level": "info", "file": service.log}}


def _description(site: Site, role: Role) -> str:
    usual, dialect = _DESCRIPTIONS.get(role, "Internal API"), site[role].dialect
    others = _OF_A_SERVER if site[role].port else _OF_A_WORKER
    drawn = dialect.named("description").choice([usual, *others]) if dialect else usual
    return drawn.format(resource=site.resource)


def files(host: Host, role: Role, draw: Draw, noise: int, configured: int) -> dict[str, Layout]:
    site, service = host.site, host.site[role]
    cache_entries = draw.randrange(1000, 4001, 500)
    config_directory, config_name = posixpath.split(service.config)
    config, form = _config(host, role, cache_entries), form_of(service)
    values, examples = _flat(config), dict[str, Layout]()
    if service.dialect:
        values = with_extras(values, service.dialect.named("order"))
        every = sorted({*values, *settings_of(tuple(config))}, key=form.spelling)
        examples[example_of(service)] = File(form.dump(dict.fromkeys(every, "")), mtime=configured)
    configs: dict[str, Layout] = {config_name: File(form.dump(values), mtime=configured)}

    runtime = runtime_of(service)
    code, directory = dict(runtime.installation), f"{site.app_root}/current"
    if role not in (Role.APP, Role.WORKER):
        directory = f"/opt/{service.name}"
        version = f"{draw.randrange(1, 5)}.{draw.randrange(20)}.{draw.randrange(6)}"
        style = draw.choice(runtime.log_styles) if noise else runtime.log_styles[0]
        size = draw.randrange(110, 190) * MB
        bundle = ServiceBundle(
            service.name,
            version,
            tuple(config),
            style,
            size,
            config_format=form,
            runtime=runtime,
            dialect=service.dialect,
        )
        code[directory] = releases.project_files(host, {role: bundle}, draw.token(7), ())

    after = [site[server].unit for server in site.needs[role]] + [site[Role.PROXY].unit] * (
        role is Role.WORKER
    )
    limits = ["MemoryMax={}M", *[f"Environment={runtime.heap_setting}"] * bool(runtime.heap_setting)]
    limit = limits[-1] if role is Role.WORKER else draw.choice(limits)
    account = f"User={service.user}\n"
    if role is Role.BACKEND:  # not every drop-in is a fault: without this one, it runs as root
        code[f"{ADMIN_UNITS}/{service.unit}.d"] = {"00-account.conf": f"[Service]\n{account}"}
        account = ""
    unit = unit_text(
        f"{_description(site, role)} ({service.name})",
        f"Type=notify\nNotifyAccess=all\n{account}WorkingDirectory={directory}\n"
        f"{limit.format(draw.choice([896, 1024]))}\nLimitNOFILE=1024\n"
        f"{runtime.unit_lines(service, directory, runtime.entry(role))}\nSyslogIdentifier={service.name}\n"
        "Restart=on-abnormal\nRestartSec=5",
        " ".join(["network.target", *after]),
    ).replace("\nAfter=", "".join(f"\nDocumentation=file:{path}" for path in examples) + "\nAfter=")
    return (
        code
        | examples
        | {
            config_directory: Directory(configs, 0o750, group=service.user),
            posixpath.dirname(service.log): Directory({}, 0o750, service.user, "adm"),
            f"{ADMIN_UNITS}/{service.unit}": unit,
            f"{WANTED_AT_BOOT}/{service.unit}": Symlink(f"{ADMIN_UNITS}/{service.unit}"),
            f"/etc/logrotate.d/{service.name}": rotation_rule(
                service.log, "weekly", "rotate 4", "compress", "copytruncate"
            ),
        }
    )
