"""The company's resolver and time server: where they are, and the one place on a host that says so."""

from enum import Enum, auto

from oncall_env.common.rng import Draw, stream, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.layout import Layout
from oncall_env.host.machine import Host

LEASES, CLOUD_CONFIG = "/var/lib/dhcp/dhclient.eth0.leases", "/etc/cloud/cloud.cfg.d/90-site.cfg"
_TIME_SERVERS = words("time ntp clock chrono stratum timesync", "tick gps")
_ZONES = ("infra", "core", "net", "dc1", "dc2", "ops")


class Source(Enum):
    NOTES = auto()
    LEASES = auto()
    CLOUD_INIT = auto()
    HISTORY = auto()  # of the settings that name them


def source_of(host: Host) -> Source:
    return Source.NOTES if host.site.plain else stream(host.seed, "company servers").choice(list(Source))


def some_address(host: Host, draw: Draw) -> str:
    """Clear of the host's own address, and of those of its other neighbours."""
    return f"{host.outside.network}.{draw.randrange(20, 250)}.{draw.randrange(2, 250)}"


def some_time_server(host: Host, draw: Draw) -> str:
    name = f"{draw.pick(_TIME_SERVERS)}{draw.randrange(1, 9)}"
    return f"{name}.{draw.choice(_ZONES)}.{host.outside.company}.internal"


def place(host: Host, draw: Draw) -> None:
    if not host.site.plain:
        servers = some_address(host, draw), some_address(host, draw), some_time_server(host, draw)
        host.outside = host.outside._replace(moved=servers)


def for_the_notes(host: Host) -> list[str]:
    line = f"The resolver is {host.outside.resolver}, and time comes from {host.outside.time_server}."
    return [line] * (source_of(host) is Source.NOTES)


def files(host: Host, draw: Draw) -> dict[str, Layout]:
    outside, source, now = host.outside, source_of(host), host.clock.now
    if source is Source.CLOUD_INIT:
        resolver, time = f"  nameservers: [{outside.resolver}]", f"  servers: [{outside.time_server}]"
        return {CLOUD_CONFIG: f"#cloud-config\nresolv_conf:\n{resolver}\nntp:\n{time}\n"}
    if source is not Source.LEASES:
        return {}
    leases = [(some_address(host, draw), some_address(host, draw), now - draw.randrange(30, 90) * DAY)]
    leases.insert(draw.randrange(2), (outside.resolver, outside.time_address, now + 30 * DAY))
    return {
        LEASES: "".join(
            f'lease {{\n  interface "eth0";\n  fixed-address {host.hardware.address};\n'
            f"  option domain-name-servers {resolver};\n  option ntp-servers {time};\n"
            f"  expire {format_time(ends, '%w %Y/%m/%d %H:%M:%S')};\n}}\n"
            for resolver, time, ends in leases
        )
    }
