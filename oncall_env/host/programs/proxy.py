"""What the rest of a host needs of its reverse proxy. Each proxy is a package that fills this in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from oncall_env.common.rng import Draw, Pool
from oncall_env.host.layout import Layout
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Program
from oncall_env.host.site import Service, Site


class ProxyProgram(Program):
    """A proxy's main process, which serves by the configuration that it last loaded."""

    reloads = True

    @property
    def private_keys(self) -> tuple[str, ...]:
        """The paths of those that it serves with."""
        raise NotImplementedError


class Proxy(ABC):
    """One kind of reverse proxy."""

    service: Service
    executable: str
    executable_size: int
    unit_text: str
    package: Mapping[str, Layout]  # what else Debian installs with it
    folder: str  # of its configuration
    access_log: str
    old_errors: Pool[str]  # that never mattered, with `{n}` and `{octet}` for any numbers

    # What an operator types
    config_files: str  # shell words for the files that it loads
    test: str  # a command that checks them
    reload_by_signal: str  # a command that reloads it without systemd
    read_requests: str  # a command that prints users' last 15 as `TIME "METHOD PATH STATUS SECONDS`
    no_upstream: str  # in its reply when nothing listens where it passes requests to

    # Regular expressions for the arguments of its command, in a script that is left for root to run
    checking_arguments: str
    reloading_arguments: str
    harmless_signals: tuple[str, ...]  # that make it reload, or open its logs again

    @property
    def name(self) -> str:
        return self.service.name

    @property
    def reload(self) -> str:
        """The command that checks its configuration and reloads it."""
        return f"{self.test} && systemctl reload {self.name}"

    @abstractmethod
    def site_files(self, host: Host, draw: Draw) -> dict[str, Layout]:
        """Its configuration for a healthy host, whose certificate is in place."""

    @abstractmethod
    def site_file(self, host: Host) -> str:
        """The file that says where it listens, and where it passes requests to."""

    def renewal_hook(self, site: Site) -> str:
        """The command that makes it serve a renewed certificate."""
        return f"systemctl reload {self.name}"

    @abstractmethod
    def log_line(self, time: int, pid: int, message: str) -> str:
        """One of `old_errors` as its log has it. `pid` is that of its main process."""

    @abstractmethod
    def start(self, host: Host, process: Process) -> None:
        """Take over a process. Raises Crash."""

    def control(self, host: Host, process: Process) -> bool:
        """Run its executable for its unit's Exec lines. False leaves that to the shell. Raises Crash."""
        return False
