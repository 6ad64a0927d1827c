"""What a deep host has beyond its services: flags, batch jobs, a config agent and colleagues' notes."""

from typing import NamedTuple


class Feature(NamedTuple):
    """What the application's code does behind one flag. A condition is a tenant's setting and its value."""

    name: str
    milliseconds: int  # that it adds to a request
    fails_with: tuple[str, str] | None = None  # while it is on
    needed_with: tuple[str, str] | None = None


class BatchJob(NamedTuple):
    """Work that a timer starts. Its settings say with how many workers."""

    name: str
    every: int  # its owners need a finished run at least so often, in seconds
    work: int  # the seconds that one worker would take
    disk: float  # the share of the data disk's bandwidth that each worker takes
    cpu: float  # and its percent of a core
    store: str = ""  # where it moves the files of its `source`, if that is its work

    @property
    def unit(self) -> str:
        return f"{self.name}.service"

    @property
    def timer(self) -> str:
        return f"{self.name}.timer"

    @property
    def config(self) -> str:
        return f"/etc/batch/{self.name}.conf"


class Operations(NamedTuple):
    """All of it is empty on an ordinary host."""

    flags: str = ""  # the path of the application's flags and tenants' settings
    features: tuple[Feature, ...] = ()
    jobs: tuple[BatchJob, ...] = ()
    agent_source: str = ""  # the config agent's tree
    notes: str = ""  # the path of what earlier shifts wrote down
    runbook: str = ""
