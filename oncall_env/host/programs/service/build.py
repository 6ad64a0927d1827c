"""What a service's code is like. A release changes it, and no setting does."""

from dataclasses import dataclass

from oncall_env.host.packages import Package
from oncall_env.host.programs.service.formats import JSON, ConfigFormat
from oncall_env.host.runtimes import NODE, LogStyle, Runtime


@dataclass(frozen=True)
class Build:
    name: str
    version: str
    sections: tuple[str, ...]  # of its configuration
    style: LogStyle
    working_set: int
    resource: str = ""  # what it serves to users; only the application has one
    requires: tuple[Package, ...] = ()
    config_format: ConfigFormat = JSON
    runtime: Runtime = NODE
    leak: int = 0  # bytes per second
    socket_leak: int = 0  # a second
    clash: tuple[str, ...] = ()  # features that fail together
