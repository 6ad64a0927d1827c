"""Which tools a pod's image has: some of the host's own, and those that are written for pods."""

import errno
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from oncall_env.cluster.features.database import Database
from oncall_env.cluster.programs import Feature, PodProgram, Style
from oncall_env.commands.cluster.in_pod.container import EXEC_PID, Container
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import COMMANDS, Command, Invocation
from oncall_env.host.tree import os_error
from oncall_env.shell.call import Builtin, Call, Reply
from oncall_env.shell.command_run import KILLED

_OF_THE_HOST = (
    *("date", "df", "du", "find", "hostname", "id", "ls", "readlink", "realpath", "rm", "sleep", "stat"),
    *("tail", "timeout", "touch", "truncate", "unlink", "wc", "which", "whoami"),
    *("curl", "getent", "nc", "nslookup", "openssl", "ps", "wget"),
)

Body: TypeAlias = Callable[[Invocation, Container], None]
Choice: TypeAlias = Callable[[PodProgram], bool]


class _Tool(NamedTuple):
    command: Command
    comes_with: Choice


_TOOLS: dict[str, _Tool] = {}


def has(feature: type[Feature]) -> Choice:
    return lambda program: any(isinstance(own, feature) for own in program.features)


def pod_tool(
    name: str, spec: str | None = "", *, comes_with: Choice = lambda _: True, usage_status: int = 1
) -> Callable[[Body], Body]:
    """Register a tool for the images of some programs. Its output is evidence where it says so."""

    def register(body: Body) -> Body:
        def in_container(run: Invocation) -> None:
            assert isinstance(run.host, Container)
            body(run, run.host)

        _TOOLS[name] = _Tool(Command(in_container, spec, "/usr/bin", usage_status, reports=False), comes_with)
        return body

    return register


@pod_tool("kill", None)
def kill(run: Invocation, container: Container) -> None:
    """The interpreter's own would seem to work."""
    raise UsageError("unsupported: signals in a container; delete the pod to restart it")


def _commands(program: PodProgram) -> dict[str, Command]:
    own = {name: tool.command for name, tool in _TOOLS.items() if tool.comes_with(program)}
    clients = ["psql", "pg_isready"] if has(Database)(program) else []
    clients += ["redis-cli"] if program.style is Style.REDIS else []
    return {name: COMMANDS[name] for name in (*_OF_THE_HOST, *clients)} | own


def names(program: PodProgram) -> frozenset[str]:
    return frozenset(_commands(program))


def _run(container: Container, command: Command, call: Call) -> Reply:
    container.sync()
    return Reply(exit_code=KILLED) if container.has_ended else command(container, call)


def bound_to(container: Container) -> dict[str, Builtin]:
    return {name: partial(_run, container, tool) for name, tool in _commands(container.program).items()}


class Login:
    """What the shell asks of the container."""

    def __init__(self, container: Container) -> None:
        self._container = container

    def pids(self) -> tuple[int, int]:
        return EXEC_PID, 0

    def catch_up(self) -> None:
        """No file in a pod lags behind."""

    def change_count(self) -> int:
        return 0  # the call of `kubectl exec` counts for all that it runs

    def connect(self, name: str, port: int) -> None:
        raise os_error(errno.EOPNOTSUPP, name)
