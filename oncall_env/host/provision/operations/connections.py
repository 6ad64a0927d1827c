"""Setting how a deep host's services keep their connections, and who else it asks for names."""

from collections.abc import Mapping

from oncall_env.common.rng import Draw
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.config import SECTION_FOR, read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision.tuning import with_room
from oncall_env.host.site import BACKENDS, Role

IDLE_TIMEOUT, HEDGE, IN_FLIGHT = "server.idle_timeout_s", "server.client_hedge_ms", "server.max_in_flight"


def keep_alive(backend: Role) -> str:
    """The key in the application's config."""
    return f"{SECTION_FOR[backend]}.keep_alive_s"


def called_backends(host: Host) -> list[Role]:
    """Those that the application calls itself."""
    return [role for role in host.site.needs[Role.APP] if role in BACKENDS]


def configured(host: Host, role: Role) -> Mapping[str, Value]:
    """What a service's config holds."""
    path = host.site[role].config
    return read_values(form_of(host.site[role]), host.fs.text(path))


def configure(host: Host, role: Role, values: Mapping[str, Value]) -> None:
    """Set keys in a service's config. It is not restarted."""
    path = host.site[role].config
    merged = {**configured(host, role), **values}
    sections = list(dict.fromkeys(key.partition(".")[0] for key in merged))
    ordered = sorted(merged.items(), key=lambda pair: sections.index(pair[0].partition(".")[0]))
    host.fs.write(path, form_of(host.site[role]).dump(dict(ordered)).encode())


def dead_name_server(host: Host, draw: Draw) -> str:
    """An address in the company's network at which nothing answers."""
    taken = network.name_servers(host)
    return draw.choice(
        [each for n in range(12, 60) if (each := f"{host.outside.network}.0.{n}") not in taken]
    )


def install(host: Host, draw: Draw) -> None:
    site = host.site
    settings: dict[Role, dict[str, Value]] = {Role.APP: {}}
    for role in (each for each in BACKENDS if each in site.services):
        hedge = draw.choice([0, with_room(draw, site.workload.backend_milliseconds)])
        settings[role] = {IDLE_TIMEOUT: draw.randrange(70, 125, 5), HEDGE: hedge}
    settings[Role.APP] = {keep_alive(role): draw.randrange(4, 21) for role in called_backends(host)}
    times = {
        path: host.fs.stat(path).mtime for path in (network.RESOLV_CONF, *(site[r].config for r in settings))
    }
    for role, values in settings.items():
        configure(host, role, values)
    if draw.random() < 0.5:  # it is never asked while the first answers
        host.fs.append(network.RESOLV_CONF, f"nameserver {dead_name_server(host, draw)}\n".encode())
    for path, time in times.items():
        host.fs.retag(path, mtime=time)
