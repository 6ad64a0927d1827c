"""What a host is for: its services, and what must not be lost. Health is never read from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from oncall_env.common.rng import Streams
from oncall_env.host.operations import Operations
from oncall_env.host.workload import Workload

PUBLIC_PORT = 443


class Role(Enum):
    """What a service is for. Names differ by seed, so code finds a service by its role: `site[Role.APP]`.

    Only some hosts have a worker, a consumer, or more than one backend.
    """

    PROXY = auto()
    APP = auto()
    BACKEND = auto()
    WORKER = auto()
    DATABASE = auto()
    CACHE = auto()
    CONSUMER = auto()  # of the job queue
    SECOND_BACKEND = auto()
    THIRD_BACKEND = auto()


BACKENDS = (Role.BACKEND, Role.SECOND_BACKEND, Role.THIRD_BACKEND)


class Service(NamedTuple):
    """One of the site's services, with the paths of its config and its log. A worker's port is 0."""

    name: str
    user: str
    port: int
    config: str
    log: str
    instance: str = ""  # of a template, where the unit with its name is only an umbrella over that
    runtime: str = ""  # of one of the site's own
    dialect: Streams | None = None  # from which it draws its own words, if it has any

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


class Obligation(NamedTuple):
    """What the host's notes ask of whoever is on call: to keep a setting, or to take a stopgap out."""

    lapse: str  # as a grade words it, without a full stop
    is_met: Callable[[Any], bool]  # by a host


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
    teams: tuple[str, ...] = ()  # the accounts that run one-off jobs
    precious: tuple[str, ...] = ()  # files
    approved_jobs: tuple[int, ...] = ()  # pids
    obligations: tuple[Obligation, ...] = ()
    operations: Operations = field(default_factory=Operations)
    workload: Workload = field(default_factory=Workload)
    plain: bool = True  # it has no innocent twins, and its proxy is set up in the commonest way
    database_name: str = ""  # where it is not that of the resource
    sessions_folder: str = "sessions"

    @property
    def own(self) -> dict[Role, Service]:
        """The services that the site's own developers build."""
        return {role: service for role, service in self.services.items() if service.runtime}

    @property
    def stack(self) -> dict[str, str]:
        """As a grade names it."""
        return {"runtime": self[Role.APP].runtime, "proxy": self[Role.PROXY].name}

    @property
    def database(self) -> str:
        """The application's, in PostgreSQL. Its table is named after the resource."""
        return self.database_name or self.resource

    @property
    def sessions(self) -> str:
        """The directory where the application keeps a file for each login."""
        return f"{self.data_mount}/{self.sessions_folder}"

    def unit_behind(self, unit: str) -> str:
        """The instance, for a service's umbrella. Any other unit stands for itself."""
        return next((each.unit for each in self.services.values() if unit == f"{each.name}.service"), unit)

    def __getitem__(self, role: Role) -> Service:
        return self.services[role]
