"""Steps that several faults take to break a host, and facts that they share."""

import re
from collections.abc import Callable

from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact
from oncall_env.host import memory, network
from oncall_env.host.http import HttpRequest, Tls
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.outside import PARTNER_PORT
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.programs.service.program import PATIENCE_SECONDS
from oncall_env.host.provision.adhoc import Launcher, Started, start_job
from oncall_env.host.provision.bystander_jobs import heavy_job
from oncall_env.host.provision.drop_ins import new_drop_in
from oncall_env.host.provision.names import PORTS
from oncall_env.host.provision.releases import restart
from oncall_env.host.site import Role, Service

MEMORY_FACT = Fact(
    "memory had run out", r"^(\w+ )?Mem ?:|MemAvailable|Out of memory|OOM killer|oom-kill|major page faults"
)


def set_in_config(host: Host, role: Role, key: str, value: Value) -> None:
    """Set `section.key` in a service's config, whatever its format. It takes effect at the next start."""
    path = host.site[role].config
    form = form_of(host.site[role])
    host.fs.write(path, form.dump({**read_values(form, host.fs.text(path)), key: value}).encode())


def reconfigure(host: Host, role: Role, section: str, key: str, value: Value) -> None:
    """Set `section.key` in a service's config and restart it, as configuration management would."""
    set_in_config(host, role, f"{section}.{key}", value)
    restart(host, role)


def job_fact(meaning: str, started: Started) -> Fact:
    """A fact that any output with the job's pid or script shows."""
    return Fact(meaning, rf"\b{started.pid}\b|{re.escape(started.job.name)}\.js")


def disk_fact(mountpoint: str) -> Fact:
    """The fact that a disk was full, as `df` or an error shows it."""
    return Fact(
        f"{mountpoint} was full", rf"100% +{re.escape(mountpoint)}$|ENOSPC|[Nn]o space left on device"
    )


def has_room(host: Host, path: str) -> bool:
    """Whether the disk that holds `path` has over 2% free."""
    directory = host.fs.find(path)
    return bool(
        directory and host.fs.available(directory.volume) > host.fs.volumes[directory.volume].size // 50
    )


def edit(host: Host, path: str, old: str, new: str) -> None:
    """Replace `old`, which must be there, with `new` in a file."""
    text = host.fs.text(path)
    assert old in text, (path, old)
    host.fs.write(path, text.replace(old, new).encode())


def add_drop_in(host: Host, draw: Draw, unit: str, text: str) -> str:
    """Give a unit a drop-in with that text, reload systemd, and return the drop-in's path."""
    path = new_drop_in(host, draw, unit, text)
    plant(host.fs, path, f"{text}\n")
    host.systemd.daemon_reload()
    return path


def site_file(host: Host) -> str:
    """The path of the proxy's file for the site."""
    return proxy_of(host.site).site_file(host)


def spare_port(host: Host, draw: Draw) -> int:
    """A plausible port that nothing listens on, or is meant to."""
    taken = {*host.processes.ports, *(service.port for service in host.site.services.values())}
    return draw.choice([port for port in PORTS if port not in taken])


def let_dependants_give_up(host: Host) -> None:
    """Let time pass until the services that need a stopped one have exited."""
    for _ in range(4):
        host.tick(PATIENCE_SECONDS)


def let_it_crash_twice(host: Host) -> None:
    """Let time pass until systemd has restarted the application twice."""
    while host.systemd.state(host.site[Role.APP].unit).restarts < 2:
        due = host.systemd.next_restart()
        host.tick(due - host.clock.now if due else memory.seconds_to_next_limit(host) or 1)


def fill(host: Host, path: str) -> None:
    """Grow a file until its disk is full."""
    file = host.fs.stat(path)
    host.fs.log(file.number, b"", host.fs.available(file.volume))


def size_that_thrashes(host: Host, draw: Draw) -> int:
    """How many more bytes of memory in use would leave the host thrashing, with nothing killed."""
    usage = memory.usage(host)
    return usage.available - int(usage.total * draw.uniform(0.005, 0.015))


def start_hog(host: Host, draw: Draw, size: int, launcher: Launcher) -> Started:
    """Start a job that holds `size` bytes of memory, and let a minute pass."""
    hog = start_job(host, draw, heavy_job(draw, size), launcher)
    host.tick(MINUTE)
    return hog


def is_up(service: Service) -> Callable[[Host], bool]:
    """A check for `Injection.causes_removed`: the service runs and is not paused."""

    def check(host: Host) -> bool:
        process = host.systemd.main_process(service.unit)
        return bool(process and not process.stopped)

    return check


def reaches_partner(host: Host) -> bool:
    """Whether a request to the partner's API, with its certificate checked, succeeds."""
    request = HttpRequest(token="signed", tls=Tls.CHECKED)
    try:
        return network.fetch(host, host.outside.partner_name, PARTNER_PORT, request).status == 200
    except OSError:
        return False


def units_of(host: Host, *roles: Role) -> frozenset[str]:
    """The units of those services that the host has, for `Injection.involved`."""
    return frozenset(host.site[role].unit for role in roles if role in host.site.services)
