"""What a host is for: its services, and what must not be lost. Health is never read from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

PUBLIC_PORT = 443


class Role(Enum):
    """What a service is for. Names differ by seed, so code finds a service by its role: `site[Role.APP]`."""

    PROXY = auto()
    APP = auto()
    BACKEND = auto()
    WORKER = auto()
    DATABASE = auto()
    CACHE = auto()


class Service(NamedTuple):
    """One of the site's services, with the paths of its config and its log. A worker's port is 0."""

    name: str
    user: str
    port: int
    config: str
    log: str
    instance: str = ""  # of a template, where the unit with its name is only an umbrella over that

    @property
    def unit(self) -> str:
        """The systemd unit that runs it, such as `nginx.service` or `postgresql@15-main.service`."""
        return f"{self.name}@{self.instance}.service" if self.instance else f"{self.name}.service"


def service_name(unit: str) -> str:
    """What a page, a log or a diagnosis calls a unit: `postgresql` for `postgresql@15-main.service`."""
    return unit.removesuffix(".service").partition("@")[0]


class Credential(NamedTuple):
    """What a service demands of its clients."""

    protocol: str
    user: str
    secret: str
    retired: str  # the value before the last rotation
    path: str  # where the current value is kept


@dataclass(frozen=True)
class Site:
    """The services of a host by role, and the places that its handover notes name."""

    domain: str
    resource: str  # what the application serves, such as "orders"
    services: Mapping[Role, Service]
    needs: Mapping[Role, tuple[Role, ...]]
    credentials: Mapping[Role, Credential]
    app_root: str  # holds `releases` and the link `current`
    data_mount: str
    data_directory: str
    jobs_root: str
    handover: str
    change_log: str
    precious: tuple[str, ...] = ()  # files
    approved_jobs: tuple[int, ...] = ()  # pids

    @property
    def sessions(self) -> str:
        """The directory where the application keeps a file for each login."""
        return f"{self.data_mount}/sessions"

    def unit_behind(self, unit: str) -> str:
        """The instance, for a service's umbrella. Any other unit stands for itself."""
        return next((each.unit for each in self.services.values() if unit == f"{each.name}.service"), unit)

    def __getitem__(self, role: Role) -> Service:
        return self.services[role]
