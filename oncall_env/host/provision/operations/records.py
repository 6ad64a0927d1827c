"""Keeping the site's record of what it has, and of what its notes ask for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from oncall_env.common.units import DAY
from oncall_env.host.layout import Layout, plant
from oncall_env.host.machine import Host
from oncall_env.host.site import Obligation


def record(host: Host, **parts: Any) -> None:
    """Set fields of `site.operations`."""
    host.site = replace(host.site, operations=host.site.operations._replace(**parts))


def oblige(host: Host, lapse: str, is_met: Callable[[Host], bool]) -> None:
    """Add an obligation. The host must state it somewhere."""
    host.site = replace(host.site, obligations=(*host.site.obligations, Obligation(lapse, is_met)))


def plant_old(host: Host, files: dict[str, Layout]) -> None:
    """Plant files that are as old as the host's first settings."""
    for path, layout in files.items():
        plant(host.fs, path, layout, mtime=min(host.fs.stat("/etc/hostname").mtime, host.clock.now - DAY))
