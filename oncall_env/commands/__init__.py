"""The commands that an agent can run, each written in Python against the simulated world.

A command registers itself on import. It may use `shell`, `cluster`, `host` and `common`.
"""

import importlib
import pkgutil
import posixpath
from collections.abc import Iterator, Mapping
from functools import cache, partial

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.basics.login import HostLogin
from oncall_env.commands.databases.postgres.tools import ALSO_AMONG_BINARIES, BINARIES
from oncall_env.commands.registry import COMMANDS, Command
from oncall_env.commands.services.scripts import ScriptRunner
from oncall_env.host import base_files
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.procfs import mount_sys
from oncall_env.host.programs.proxies import commands_of_other_proxies
from oncall_env.host.provision.image import server_image, workstation_image
from oncall_env.host.runtimes.runtime import RUNTIMES, missing_commands
from oncall_env.shell.call import Builtin
from oncall_env.shell.interpreter import ShellState
from oncall_env.shell.session import Shell
from oncall_env.shell.tools import NATIVE_TOOLS, launcher

ROOT_ENVIRONMENT = {
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "LOGNAME": "root",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "USER": "root",
}
_OF_THE_SERVER = {
    *("haproxy", "nginx", "socat"),
    *("node", "npm", "pg_isready", "psql", "redis-cli", "redis-server", "certbot"),
    *("git", "pg_archivecleanup", "pg_dump", "pg_lsclusters"),
    *(f"{BINARIES}/{name}" for name in ("pg_controldata", "pg_ctl", "pg_resetwal", "pg_waldump", "postgres")),
    *("ip6tables", "ip6tables-save", "iptables", "iptables-restore", "iptables-save", "netfilter-persistent"),
    *("dig", "host", "nslookup", "openssl"),  # the cluster's names and certificates are read in its pods
}
_SETUID = ("mount", "passwd", "su", "sudo", "umount")

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)


@cache
def _installed(on_workstation: bool, missing: frozenset[str] = frozenset()) -> Mapping[str, Command]:
    if on_workstation:
        missing = frozenset(_OF_THE_SERVER).union(*(each.commands for each in RUNTIMES.values()))
    present = {name: command for name, command in COMMANDS.items() if name not in missing}
    return {name: command for name, command in present.items() if on_workstation or not command.needs_cluster}


class _BoundCommands(Mapping[str, Builtin]):
    """Every command, bound to one host only when it is called, so that opening a shell costs nothing."""

    def __init__(self, host: Host) -> None:
        self._host = host
        missing = missing_commands(host.site) | commands_of_other_proxies(host.site)
        self._installed = _installed(isinstance(host, Workstation), missing)

    def __getitem__(self, name: str) -> Builtin:
        return partial(COMMANDS[name].__call__, self._host)

    def __contains__(self, name: object) -> bool:
        return name in self._installed

    def __iter__(self) -> Iterator[str]:
        return iter(self._installed)

    def __len__(self) -> int:
        return len(self._installed)


def open_shell(host: Host, *, cwd: str = "/root", env: Mapping[str, str] | None = None) -> Shell:
    """Root's shell on `host`. `env` adds to root's environment."""
    environment = {**ROOT_ENVIRONMENT, "HOSTNAME": host.hostname, **(env or {})}
    host.scripts = ScriptRunner(_shell_in, ROOT_ENVIRONMENT)
    return _shell_in(host, ShellState(cwd, environment))


def _shell_in(host: Host, state: ShellState) -> Shell:
    return Shell(host.fs, _BoundCommands(host), state, HostLogin(host), host.seed)


def fork_shell(shell: Shell, forked_host: Host) -> Shell:
    """A shell with the same directory, variables and functions, on a copy of its host."""
    return shell.fork(forked_host.fs, _BoundCommands(forked_host), HostLogin(forked_host))


def executables(*, workstation: bool = False) -> Mapping[str, bytes]:
    """The path and body of every command that is also a file."""
    directories = dict.fromkeys(NATIVE_TOOLS, "/usr/bin")
    directories |= {name: tool.directory for name, tool in _installed(workstation).items() if tool.directory}
    paths = {posixpath.join(directories[name], name): name for name in sorted(directories)}
    paths |= {f"{BINARIES}/{name}": name for name in ALSO_AMONG_BINARIES if name in directories}
    return {path: launcher(name) for path, name in paths.items()}


@cache
def system_image(*, workstation: bool = False) -> Filesystem:
    """The installation that a server or a workstation starts from."""
    fs = (workstation_image if workstation else server_image)(executables(workstation=workstation))
    for path, layout in base_files.FILES.items():
        plant(fs, path, layout)
    for name in _SETUID:
        fs.store(fs.stat(f"/usr/bin/{name}")._replace(mode=0o4755))
    mount_sys(fs)
    return fs
