"""What a service's code is like. A release changes it, and no setting does."""

from dataclasses import dataclass

from oncall_env.common.rng import Streams
from oncall_env.host.packages import Package
from oncall_env.host.programs.service.formats import JSON, ConfigFormat
from oncall_env.host.programs.service.phrases import words_of
from oncall_env.host.runtimes import NODE, Error, LogStyle, Runtime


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
    dialect: Streams | None = None

    def word(self, phrase: str) -> str:
        """What it has in place of one of the phrases and figures of `phrases.py`."""
        return words_of(self.dialect)[phrase]

    def say(self, kind: Error, client: str = "http", **fields: object) -> str:
        """An error at one of its limits, in its own words or else in its libraries'."""
        own = words_of(self.dialect).get(kind)
        return own.format_map(fields) if own else self.runtime.say(kind, client, **fields)
