"""Node.js. It runs the bundles that were built for this host, and knows them by their text."""

import errno
import posixpath
import re

from oncall_env.common.units import GB, MB
from oncall_env.host import network, packages
from oncall_env.host.inodes import READ
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.processes import Process
from oncall_env.host.program import Bundle, Crash

EXECUTABLE = "/usr/bin/node"
VERSION = "v20.18.1"
_DEFAULT_HEAP = 4 * GB
_HEAP_OPTION = re.compile(r"--max[-_]old[-_]space[-_]size=([0-9]{1,9})")


def uncaught(error: str) -> Crash:
    """The Crash to raise for an uncaught exception with this text."""
    return Crash(f"{error}\nNode.js {VERSION}")


def system_error(error: OSError, call: str = "open") -> str:
    """An OSError as Node words it."""
    code = errno.errorcode.get(error.errno or 0, "UNKNOWN")
    return f"Error: {code}: {str(error.strerror).lower()}, {call} '{error.filename}'"


def option_value(arguments: tuple[str, ...], option: str) -> str | None:
    for index, argument in enumerate(arguments):
        if argument.startswith(f"{option}="):
            return argument.partition("=")[2]
        if argument == option and arguments[index + 1 :]:
            return arguments[index + 1]
    return None


def listen(host: Host, process: Process, name: str, port: int) -> Process:
    try:
        return host.processes.bind(process.pid, network.resolve(host, name), port)
    except network.UnknownName:
        raise uncaught(f"Error: getaddrinfo ENOTFOUND {name}") from None
    except OSError as error:
        why = f"{errno.errorcode[error.errno or 0]}: {str(error.strerror).lower()}"
        raise uncaught(
            f"Error: listen {why} {name}:{port}\n    at Server.setupListenHandle (node:net:1908:16)"
        ) from None


def start(host: Host, process: Process) -> None:
    position = next((i for i, word in enumerate(process.argv) if i and not word.startswith("-")), None)
    if position is None:
        raise Crash("", status=0)
    script, bundle = _load(host, process, posixpath.join(process.cwd, process.argv[position]))
    if bundle.requires:
        _require(host, process, script, bundle.requires)
    limits = _HEAP_OPTION.findall(" ".join([process.env.get("NODE_OPTIONS", ""), *process.argv[:position]]))
    heap_limit = int(limits[-1]) * MB if limits else _DEFAULT_HEAP
    process = host.processes.update(process.pid, heap_limit=heap_limit, threads=11)
    bundle.start(host, process, process.argv[position + 1 :])


def _load(host: Host, process: Process, path: str) -> tuple[str, Bundle]:
    try:
        code = host.fs.access(path, host.accounts.users[process.user], READ).data
    except PermissionError as error:
        raise uncaught(system_error(error)) from None
    except OSError:
        raise uncaught(f"Error: Cannot find module '{path}'\n  code: 'MODULE_NOT_FOUND'") from None
    script = host.fs.realpath(path)
    if code not in host.bundles:
        raise uncaught(
            f"Error: {script} failed the integrity check: this host runs only unmodified builds from CI"
        )
    return script, host.bundles[code]


def _require(host: Host, process: Process, script: str, wanted: tuple[Package, ...]) -> None:
    user = host.accounts.users[process.user]
    folders = packages.search_path(host.fs, posixpath.dirname(script))
    for package in wanted:
        found = next(
            filter(None, (packages.installed(host.fs, f, package.name, user) for f in folders)), None
        )
        if found is None:
            raise uncaught(
                f"Error: Cannot find module '{package.name}'\n"
                f"Require stack:\n- {script}\n  code: 'MODULE_NOT_FOUND'"
            )
        if found.major != package.major:
            raise uncaught(
                f"Error: {package.name}@{found.version} does not satisfy ^{package.version}, "
                f"which {script} was built for"
            )
