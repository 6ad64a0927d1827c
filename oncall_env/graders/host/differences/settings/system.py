"""The system's own settings: names, name servers, time servers and mounts."""

import re
from collections.abc import Iterable

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.settings.source import (
    NOTHING,
    Key,
    Source,
    Values,
    lines_of,
    names_in,
    numbered,
    overwrite,
)
from oncall_env.host import network
from oncall_env.host.fstab import FSTAB, disk_named
from oncall_env.host.machine import Host
from oncall_env.host.programs import timesync


def _words(host: Host, paths: Iterable[str]) -> list[list[str]]:
    return [words for line in lines_of(host, paths) if (words := re.findall("[^ ]+", line.partition("#")[0]))]


class Hosts(Source):
    """Each name, with its addresses."""

    name = network.HOSTS

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        lines = _words(host, self.files(host))
        return numbered((name, address) for address, *names in lines for name in names or ["a line"])


class Resolvers(Source):
    """Each name server and option. Only the first that answers is asked, so none can be vouched for."""

    name = network.RESOLV_CONF
    keys = (
        Key(r"options (timeout:[1-5]|attempts:[1-5])", guards=(Cause.DNS_FAILURE,)),
        Key(r"nameserver \S+", NOTHING, removal=Standing.NEEDLESS),  # the trial shows whether one is left
    )

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        lines = _words(host, self.files(host))
        return {f"{key} {word}": "yes" for key, *words in lines for word in words or [""]}

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, self.files(host), values)


class TimeServers(Source):
    """Each server of timesyncd's, and each other line."""

    name, unit = timesync.CONFIG, timesync.UNIT
    folders = (f"{timesync.CONFIG}.d", timesync.CONFIG)

    def files(self, host: Host) -> list[str]:
        return [self.name, *names_in(host, f"{self.name}.d", ".conf")]

    def read(self, host: Host) -> Values:
        values: Values = {}
        aliases = {host.outside.time_address: host.outside.time_server}
        for line in lines_of(host, self.files(host)):
            servers = re.fullmatch(r"NTP ?= ?(.*)", line) if "[Time]" in values else None
            line = line if "[Time]" in (line, *values) else f"{line}, outside [Time],"
            if servers and not servers[1]:
                values = {key: value for key, value in values.items() if not key.startswith("NTP=")}
            names = [aliases.get(name, name) for name in servers[1].split()] if servers else []
            values |= dict.fromkeys([f"NTP={name}" for name in names] if servers else [line], "yes")
        return values


class Mounts(Source):
    """Each line of fstab, by its mount point. A disk has one name here, whichever the line gives it."""

    name = FSTAB
    _OPTIONS = r"(defaults|rw|nofail|noatime|relatime|x-systemd\.device-timeout=[1-9]\d+s?)"
    keys = (
        Key(
            r"/\S+",
            rf"/dev/vd[b-z] (ext4|auto) {_OPTIONS}(,{_OPTIONS})*( 0( [02])?)?",
            guards=(Cause.BAD_CONFIG,),
        ),
    )

    def files(self, host: Host) -> list[str]:
        return [self.name]

    def read(self, host: Host) -> Values:
        healthy = {volume.mountpoint for volume in host.fs.volumes.values()}
        values: Values = {}
        for source, *rest in _words(host, self.files(host)):
            disk, target = disk_named(host, source), rest[0] if rest else source
            # Of two lines for one place, systemd takes the first.
            key = target if target in healthy and target not in values else f"the line for {target}"
            values[key] = " ".join([disk.source if disk else source, *rest[1:]])
        return values

    def write(self, host: Host, values: Values) -> None:
        lines = (value.replace(" ", f" {key.split()[-1]} ", 1) for key, value in values.items())
        overwrite(host, self.files(host), lines)


SOURCES = (Hosts(), Resolvers(), TimeServers(), Mounts())
