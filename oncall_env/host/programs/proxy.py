"""What the rest of a host needs of its reverse proxy. Each proxy is a package that fills this in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from oncall_env.common.rng import Draw, Pool
from oncall_env.host.accounts import User
from oncall_env.host.certificates import live_directory
from oncall_env.host.http import HttpRequest
from oncall_env.host.layout import Layout
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Program
from oncall_env.host.programs.proxy_limits import Limit, LimitKey
from oncall_env.host.site import Service, Site
from oncall_env.host.unit_files import VENDOR_UNITS, WANTED_AT_BOOT


def concurrency_of(host: Host, request: HttpRequest) -> int:
    """How many requests are in flight with it."""
    return request.concurrency or host.site.workload.usual_concurrency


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
    commands: tuple[str, ...]  # the paths of those that only its hosts have
    users: tuple[User, ...] = ()  # likewise
    folder: str  # of its configuration
    access_log: str
    limits: Mapping[Limit, LimitKey]  # those that fail requests
    old_errors: Pool[str]  # that never mattered, with `{n}` and `{octet}` for any numbers

    # What an operator types
    config_files: str  # shell words for the files that it loads
    test: str  # a command that checks them
    reload_by_signal: str  # a command that reloads it without systemd
    users_requests: str  # a command that prints their lines of its access log
    request_fields: str  # a filter that cuts those down to `TIME "METHOD PATH STATUS SECONDS`
    show_upstream: str  # a command that shows the address which the running proxy passes requests to
    listen: str  # the keyword before an address that it listens on
    any_address: str  # what stands before the port there, to listen on all
    no_upstream: str  # in its reply when nothing listens where it passes requests to

    # Regular expressions for the arguments of its command, in a script that is left for root to run
    checking_arguments: str
    reloading_arguments = "(?!)"
    harmless_signals: tuple[str, ...]  # that make it reload, or open its logs again

    @property
    def name(self) -> str:
        return self.service.name

    @property
    def reload(self) -> str:
        """The command that checks its configuration and reloads it."""
        return f"{self.test} && systemctl reload {self.name}"

    @property
    def read_requests(self) -> str:
        """The command that shows users' requests of a little over a minute, so that it has every kind."""
        return f"{self.users_requests} | tail -n 17 | {self.request_fields}"

    @property
    def installed_paths(self) -> list[str]:
        """All that a host with another proxy lacks."""
        units = (f"{folder}/{self.service.unit}" for folder in (WANTED_AT_BOOT, VENDOR_UNITS))
        return [*self.package, *units, *self.commands]

    @abstractmethod
    def site_files(self, host: Host, draw: Draw) -> dict[str, Layout]:
        """Its config for a healthy host, whose certificate is in place."""

    @abstractmethod
    def site_file(self, host: Host) -> str:
        """The file that says where it listens, and where it passes requests to."""

    def loaded_files(self, host: Host) -> list[str]:
        """On a host that nobody has edited. A later file's settings override an earlier one's."""
        return [self.site_file(host)]

    @abstractmethod
    def limit(self, host: Host, limit: Limit) -> int | None:
        """What its files allow the requests that need most. None for no bound, or files that it refuses."""

    def set_limit(self, host: Host, limit: Limit, value: int | str) -> str:
        """Write a value, or any text, where the limit is in force, and return that file. Reloads nothing."""
        key = self.limits[limit]
        spelled = value if isinstance(value, str) else key.spell(value)
        for path in reversed(self.loaded_files(host)):
            if mentions := key.mentions(text := host.fs.text(path)):
                start, end = mentions[-1].span("value")
                host.fs.write(path, (text[:start] + spelled + text[end:]).encode())
                return path
        path = self.site_file(host)
        host.fs.write(path, self._with_limit(host.site, host.fs.text(path), limit, spelled).encode())
        return path

    @abstractmethod
    def _with_limit(self, site: Site, text: str, limit: Limit, value: str) -> str:
        """The text of the site's file, with a limit that it did not have."""

    def key_file(self, site: Site) -> str:
        """The private key that its config names. The certificate is in the same folder."""
        return f"{live_directory(site.domain)}/privkey.pem"

    @abstractmethod
    def canned_reply(self, prefix: str) -> str:
        """A script for `sed` that has it answer 200 by itself for all paths that start so."""

    @abstractmethod
    def mock_server(self, port: int, body: str) -> str:
        """What to add to the site's file for it to answer every request on a local port with that body."""

    def certificate_copies(self, host: Host) -> dict[str, Layout]:
        """The files that it serves in place of certbot's own, made from those."""
        return {}

    def copying(self, site: Site) -> str:
        """A pattern for the commands that make that copy, in a script that is left for root to run."""
        return "(?!)"

    def renewal_hook(self, domain: str) -> str:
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
