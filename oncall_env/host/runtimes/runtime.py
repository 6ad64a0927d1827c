"""What a runtime has to say of itself, and the register of them all."""

import errno
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar

from oncall_env.host import network
from oncall_env.host.inodes import READ
from oncall_env.host.layout import Layout
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package, PackageManager
from oncall_env.host.processes import Process
from oncall_env.host.program import Bundle, Crash, Program
from oncall_env.host.runtimes.errors import FILE_ERRORS, Error, fields_of, pattern_of
from oncall_env.host.runtimes.logs import LOGFMT, PLAIN, LogStyle
from oncall_env.host.runtimes.own_wording import OWN_WORDING
from oncall_env.host.site import Role, Service, Site

# One template, or one for each client: `postgres`, `redis` and `http`.
Wording = str | Mapping[str, str]
RUNTIMES: dict[str, "Runtime"] = {}
NOTHING = "(?!)"
UNMODIFIED = "failed the integrity check: this host runs only unmodified builds from CI"

_PLAIN_WORDING: Mapping[Error, Wording] = {
    Error.MISSING_FILE: "open {path}: no such file or directory",
    Error.PERMISSION_DENIED: "open {path}: permission denied",
    Error.DISK_FULL: "open {path}: no space left on device",
    Error.OTHER_FILE_ERROR: "open {path}: {reason}",
    Error.LOG_BLOCKED: "write {path}: no space left on device",
    Error.ADDRESS_IN_USE: "listen tcp {host}:{port}: bind: address already in use",
    Error.CANNOT_LISTEN: "listen tcp {host}:{port}: bind: {reason}",
    Error.REFUSED: "dial tcp {host}:{port}: connect: connection refused",
    Error.RESET: "read tcp {host}:{port}: read: connection reset by peer",
    Error.TIMED_OUT: "dial tcp {address}:{port}: i/o timeout",
    Error.UNKNOWN_NAME: "lookup {host}: no such host",
    Error.NO_RESOLVER: "lookup {host}: i/o timeout",
    Error.READ_TIMEOUT: "context deadline exceeded after {milliseconds} ms",
    Error.POOL_TIMEOUT: "no connection became free in {milliseconds} ms",
    Error.BODY_TOO_LARGE: "request body too large: {size} bytes",
    Error.OVERLOADED: "server is busy, shedding load",
    Error.OUT_OF_DESCRIPTORS: "socket: too many open files",
    Error.OUT_OF_HEAP: "fatal error: out of memory",
    Error.THRASHING: "stalled for {milliseconds} ms: major page faults",
    Error.MISSING_CODE: "cannot load {path}",
    Error.MISSING_PACKAGE: "cannot find package {package}",
    Error.CONFIG_SYNTAX: "{path} is not valid {format}: {detail}",
    Error.BAD_SETTING: "ConfigError: {path}: {detail}",
    Error.ALREADY_RUNNING: "already running as pid {pid}, says {path}",
}


class Supervisor(Program):
    """What a service's code runs inside, such as an application server. The default does nothing.

    A runtime makes it the process's program before it starts the build.
    """

    def allows(self, milliseconds: int) -> bool:
        """Whether a request may take so long."""
        return True

    def cut_off(self, host: Host, process: Process) -> None:
        """End a request that it does not allow."""


class Runtime:
    """A language's runtime, as a host has it. Giving a subclass a `name` registers it."""

    name: ClassVar[str]
    held_out: ClassVar[bool] = False  # only hosts of the split `test` have it
    executable: ClassVar[str]  # the real path of what `start` stands for
    commands: ClassVar[tuple[str, ...]] = ()  # of the shell, that only the hosts with it have
    installation: ClassVar[Mapping[str, Layout]] = {}  # by path, on the hosts that have it
    extension: ClassVar[str]  # of the file that holds a build
    code_folder: ClassVar[str] = "dist"  # within a release
    config_suffixes: ClassVar[tuple[str, ...]] = (".json",)  # each stands for a format
    config_option: ClassVar[str] = "--config "  # what comes before the config's path in a unit
    config_variable: ClassVar[str] = ""  # if that is no option but a variable, its name
    heap_setting: ClassVar[str] = ""  # such as `NAME=--heap={}`: the variable that caps it, in megabytes
    # Regular expressions for the values of that variable, and for the ExecStart lines, that a repair may set
    heap_pattern: ClassVar[str] = NOTHING
    start_pattern: ClassVar[str] = NOTHING
    insecure_setting: ClassVar[tuple[str, str]] = ("", "")  # a variable and value that turn TLS checks off
    log_styles: ClassVar[tuple[LogStyle, ...]] = (PLAIN, LOGFMT)  # the plainest first
    wording: ClassVar[Mapping[Error, Wording]] = {}  # what it leaves out is worded plainly
    packages: ClassVar[PackageManager] = PackageManager()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            if cls.name in RUNTIMES:
                raise ValueError(f"The runtime {cls.name!r} is registered already.")
            RUNTIMES[cls.name] = cls()

    @property
    def is_built_in(self) -> bool:
        """Whether it comes with this package, and not from a plugin."""
        return type(self).__module__.startswith(f"{__package__}.")

    def entry(self, role: Role) -> str:
        """The file that holds a service's build, from the service's directory."""
        folder = f"{self.code_folder}/" * (role in (Role.APP, Role.WORKER))
        return f"{folder}{'worker' if role is Role.WORKER else 'server'}{self.extension}"

    def source(self, banner: str, requires: tuple[Package, ...]) -> bytes:
        """What that file holds. The banner names the build, and has to be in it."""
        return f"# {banner}\n".encode()

    def unit_lines(self, service: Service, directory: str, entry: str) -> str:
        """Those that start a service. Its `WorkingDirectory` is the directory."""
        return f"ExecStart={self.executable} {entry} {self.config_option}{service.config}"

    def config_in(self, unit_text: str) -> str | None:
        """The path of the config, if this is the unit of a service that it runs."""
        program = re.escape(posixpath.basename(self.executable).rstrip("0123456789"))
        paths = re.findall(rf"(?m)^(?!#).*{re.escape(self.config_option)}(/[^\s'\"]+)", unit_text)
        return paths[-1] if paths and re.search(rf"(?m)^ExecStart=(\S*/)?{program}\d*\b", unit_text) else None

    def code_in(self, argv: Sequence[str]) -> list[str]:
        """The code that a command line would have it run, from the working directory. The build is first."""
        return [word for word in argv if word.endswith(self.extension)]

    def start(self, host: Host, process: Process) -> None:
        """Take over a process: `load` its build, and start that with `--config PATH`. May raise Crash."""
        script, *arguments = process.argv[1:] or [""]
        self.load(host, process, script)[1].start(host, process, tuple(arguments))

    def load(self, host: Host, process: Process, path: str) -> tuple[str, Bundle]:
        """The real path of a file and the build that it holds, which is known by its text. Raises Crash."""
        path = posixpath.join(process.cwd, path)
        try:
            code = host.fs.access(path, host.accounts.users[process.user], READ).data
        except PermissionError as error:
            raise self.uncaught(self.file_error(error)) from None
        except OSError:
            raise self.crash(Error.MISSING_CODE, path=path) from None
        script = host.fs.realpath(path)
        if code not in host.bundles or not script.endswith(self.extension):
            raise self.uncaught(f"Error: {script} {UNMODIFIED}")
        return script, host.bundles[code]

    def listen(self, host: Host, process: Process, name: str, port: int) -> Process:
        """Bind a port, or crash as its servers do."""
        try:
            return host.processes.bind(process.pid, network.resolve(host, name), port)
        except network.UnknownName:
            raise self.crash(Error.UNKNOWN_NAME, host=name, port=port) from None
        except OSError as error:
            kind = Error.ADDRESS_IN_USE if error.errno == errno.EADDRINUSE else Error.CANNOT_LISTEN
            raise self.crash(kind, host=name, port=port, **fields_of(error)) from None

    def templates(self, kind: Error) -> Mapping[str, str]:
        """By client."""
        wording = self.wording.get(kind) or _PLAIN_WORDING[kind]
        return {"http": wording} if isinstance(wording, str) else wording

    def say(self, kind: Error, client: str = "http", **fields: object) -> str:
        """An error in its words."""
        templates = self.templates(kind)
        return templates.get(client, templates["http"]).format_map(defaultdict(str, fields))

    def file_error(self, error: OSError) -> str:
        """The failure to open a file, in its words."""
        return self.say(FILE_ERRORS.get(error.errno or 0, Error.OTHER_FILE_ERROR), "", **fields_of(error))

    def uncaught(self, error: str, doing: str = "") -> Crash:
        """How it ends on an error that nothing handles. `doing` may be `config` or `listen`."""
        return Crash(error)

    def crash(self, kind: Error, **fields: object) -> Crash:
        """The Crash to raise for an error that ends it."""
        doing = "listen" if kind in (Error.ADDRESS_IN_USE, Error.CANNOT_LISTEN) else ""
        return self.uncaught(self.say(kind, "", **fields), doing)


def runtime_of(service: Service) -> Runtime:
    """Of one of the site's own."""
    return RUNTIMES[service.runtime]


def missing_commands(site: Site) -> frozenset[str]:
    """Those of the runtimes that none of its services has."""
    present = {service.runtime for service in site.services.values()}
    return frozenset(name for each in RUNTIMES.values() if each.name not in present for name in each.commands)


def code_in(argv: Sequence[str]) -> list[str]:
    """What any runtime would run of a command line."""
    return [path for each in RUNTIMES.values() for path in each.code_in(argv)]


def templates_of(kind: Error) -> list[str]:
    """Every runtime's, and those that services have of their own."""
    of_runtimes = (each for one in RUNTIMES.values() for each in one.templates(kind).values())
    return list(dict.fromkeys([*of_runtimes, *OWN_WORDING.get(kind, ())]))


def error_pattern(kind: Error, **fields: object) -> str:
    """A regular expression, with no groups, for an error in any runtime's words and with these fields."""
    known = tuple((name, str(value)) for name, value in fields.items())
    return f"(?:{'|'.join(pattern_of(each, known) for each in templates_of(kind))})"
