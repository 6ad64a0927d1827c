"""Masks and drop-ins that must stay."""

import re

from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.units import MB
from oncall_env.host.layout import Layout, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.drop_ins import new_drop_in
from oncall_env.host.provision.etckeeper.edits import draw_age, draw_trace, recorded
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS

_UNWANTED = words(
    "apache2 redis-sentinel pgbouncer memcached varnish unattended-upgrades chrony exim4 rpcbind",
    "lighttpd pgpool2 ntpsec",
)
_VARIABLES = Pool(
    ("REGION=eu-{n}", "METRICS_PORT=91{n}0", "TRACE_SAMPLE_RATE=0.{n}", "SMTP_PORT=2{n}25"),
    ("ZONE=z{n}", "STATSD_PORT=81{n}5"),
)
_DAEMONS = ("prometheus-node-exporter.service", "rsyslog.service")


def _plant_some_time_ago(host: Host, draw: Draw, path: str, layout: Layout) -> None:
    age = draw_age(draw, min(host.history.oldest_cause, host.clock.now - host.booted))
    with recorded(host, age=age, trace=draw_trace(host, draw)):
        plant(host.fs, path, layout)


def mask_a_unit(host: Host, draw: Draw) -> None:
    name = draw.choice([draw.pick(_UNWANTED), f"{host.site.resource}-legacy"])
    if not host.fs.find(path := f"{ADMIN_UNITS}/{name}.service", follow=False):
        _plant_some_time_ago(host, draw, path, Symlink("/dev/null"))


def limit_a_daemon(host: Host, draw: Draw) -> None:
    """As tightly as a fault limits the application, which for a small daemon is plenty."""
    hours, burst = draw.choice([12, 24, 48]), draw.randrange(2, 5)
    text = draw.choice(
        [
            f"[Unit]\nStartLimitIntervalSec={hours}h\nStartLimitBurst={burst}\n",
            f"[Service]\nMemoryMax={draw.randrange(192, 385, 16)}M\n",
            f"[Service]\nLimitNOFILE={draw.randrange(48, 129, 8)}\n",
        ]
    )
    unit = draw.choice(_DAEMONS[:1] if "StartLimit" in text else _DAEMONS)
    _plant_some_time_ago(host, draw, new_drop_in(host, draw, unit, text), text)


def add_environment_file(host: Host, draw: Draw) -> None:
    service = host.site[draw.choice([Role.APP, *host.site.own])]
    path, variable = f"/etc/default/{service.name}-site", draw.pick(_VARIABLES).format(n=draw.randint(1, 5))
    text = f"[Service]\nEnvironmentFile={path}\n"
    with recorded(host, trace=draw_trace(host, draw)):
        plant(host.fs, path, f"{variable}\n")
        plant(host.fs, new_drop_in(host, draw, service.unit, text), text)


def raise_memory_limit(host: Host, draw: Draw) -> None:
    process = host.processes[host.systemd.state(host.site[Role.APP].unit).pid]
    enough = max(process.memory_max, process.heap_limit * 5 // 4, process.ceiling * 3 // 2) // MB
    too_low = int(process.ceiling // MB * draw.uniform(0.5, 0.8))
    values = too_low // 16 * 16, enough // 32 * 32, enough // 32 * 32 + draw.choice([32, 64, 128])
    _override(host, draw, "MemoryMax", *(f"{each}M" for each in values))


def raise_descriptor_limit(host: Host, draw: Draw) -> None:
    enough = host.processes[host.systemd.state(host.site[Role.APP].unit).pid].fd_limit
    values = draw.randrange(32, 65, 8), enough, enough + draw.choice([64, 128, 256])
    _override(host, draw, "LimitNOFILE", *map(str, values))


def _override(host: Host, draw: Draw, key: str, too_low: str, in_force: str, raised: str) -> None:
    """The application's unit has always had too low a value, and a drop-in a higher. That was just raised."""
    unit, text = host.site[Role.APP].unit, f"[Service]\n{key}={{}}\n"
    path, drop_in = f"{ADMIN_UNITS}/{unit}", new_drop_in(host, draw, unit, text)
    others, written = re.sub(rf"(?m)^{key}=.*\n", "", host.fs.text(path)), host.fs.stat(path).mtime
    plant(host.fs, path, others.replace("[Service]\n", text.format(too_low)), mtime=written)
    plant(host.fs, drop_in, text.format(in_force), mtime=written)
    with recorded(host, trace=draw_trace(host, draw)):
        host.fs.write(drop_in, text.format(raised).encode())
