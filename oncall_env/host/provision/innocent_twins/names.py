"""Lines of /etc/hosts that are needed, for names that the resolver does not know."""

from oncall_env.common.names import MACHINES, PARTNERS
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import DAY
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.network import HOSTS, LOOPBACK
from oncall_env.host.programs.service.config import SECTION_FOR, read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.etckeeper.edits import draw_age, draw_trace, recorded
from oncall_env.host.site import BACKENDS, Role

_OUTSIDE_SERVICES = words("api api sftp feeds hooks files", "gateway ingest")


def outside_address(draw: Draw) -> str:
    """One that the partner never has."""
    return f"192.0.2.{draw.randrange(2, 20)}"


def pin(host: Host, draw: Draw, address: str, name: str) -> None:
    """Add a line, anywhere after the host's own two."""
    lines = host.fs.text(HOSTS).splitlines(keepends=True)
    ticket = draw.choice(["", f"\t# CHG-{draw.randrange(1000, 9999)}"])
    lines.insert(draw.randint(2, len(lines)), f"{address}\t{name}{ticket}\n")
    plant(host.fs, HOSTS, "".join(lines))


def draw_pin_age(host: Host, draw: Draw) -> int:
    """Of needed and stale lines alike. An address works until it is given up, so either may be old."""
    return draw_age(draw, host.history.oldest_cause)


def pin_an_outside_name(host: Host, draw: Draw) -> None:
    name = f"{draw.pick(_OUTSIDE_SERVICES)}.{draw.pick(PARTNERS)}.example"
    if name != host.outside.partner_name:
        with recorded(host, age=draw_pin_age(host, draw), trace=draw_trace(host, draw)):
            pin(host, draw, outside_address(draw), name)


def name_a_server(host: Host, draw: Draw) -> None:
    """The application calls one of the host's own servers by a name."""
    server, path = draw.choice(host.site.needs[Role.APP]), host.site[Role.APP].config
    key, form = (
        f"{SECTION_FOR[server]}.{'url' if server in BACKENDS else 'host'}",
        form_of(host.site[Role.APP]),
    )
    values, name = read_values(form, host.fs.text(path)), f"{draw.pick(MACHINES)}.{host.outside.company}.lan"
    if LOOPBACK in values[key]:
        reason = f"{host.site[server].name} runs on this host now, and keeps the name {name}"
        with recorded(host, reason, age=draw.randrange(DAY)):
            pin(host, draw, LOOPBACK, name)
            host.fs.write(path, form.dump({**values, key: values[key].replace(LOOPBACK, name)}).encode())
