"""Starting one process in a pod's container."""

import posixpath
import re
from collections.abc import Sequence

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.in_pod import toolbox
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.registry import Invocation
from oncall_env.common.rng import stream
from oncall_env.host.inodes import FileType
from oncall_env.shell.call import Call, Reply
from oncall_env.shell.command_run import KILLED
from oncall_env.shell.interpreter import ShellState
from oncall_env.shell.session import Shell
from oncall_env.shell.threads import outside_the_interpreter
from oncall_env.shell.wording import RUNAWAY

_ENTRY = "runc"
_NOT_FOUND = re.compile(r"^(?:ba)?sh: (?:line \d+: )?(.*): command not found$", re.MULTILINE)


def run_in_pod(run: Invocation, station: Workstation, pod: Pod, argv: Sequence[str]) -> None:
    """Output, exit code and evidence go to `run`. The process reads `run.call.stdin`."""
    if not pod.running:
        run.warn(f'error: unable to upgrade connection: container not found ("{pod.workload}")')
        run.exit_code = 1
        return
    container = Container(station, pod, toolbox.names(station.cluster.programs[pod.workload]))
    if problem := _why_it_cannot_start(container, argv[0]):
        name = f"{stream(pod.name, station.clock.now).getrandbits(256):064x}"
        run.warn(
            "error: Internal error occurred: error executing command in container: failed to exec in "
            f'container: failed to start exec "{name}": OCI runtime exec failed: exec failed: unable to '
            f'start container process: exec: "{argv[0]}": {problem}: unknown'
        )
        run.exit_code = 1
        return
    name, deadline = posixpath.basename(argv[0]), run.call.deadline
    if deadline is not None:
        deadline += container.clock.now - station.clock.now
    call = Call(name, list(argv[1:]), run.call.stdin, container.environment(), "/", deadline=deadline)
    reply = outside_the_interpreter(lambda: _execute(container, call))
    container.sync()
    run.write(reply.stdout)
    run.stderr.append(_NOT_FOUND.sub(r"sh: 1: \1: not found", reply.stderr) if name == "sh" else reply.stderr)
    run.exit_code = KILLED if container.has_ended else reply.exit_code
    run.sources += reply.sources
    if name == "printenv" or (name == "env" and not call.argv):
        run.sources.append(reply.stdout)


def _why_it_cannot_start(container: Container, name: str) -> str:
    if "/" not in name:
        return "" if name and container.fs.find(f"/usr/bin/{name}") else "executable file not found in $PATH"
    if not (node := container.fs.find(f"/{name}")):
        return f"stat {name}: no such file or directory"
    return "" if node.kind is FileType.FILE and node.mode & 0o111 else "permission denied"


def _execute(container: Container, call: Call) -> Reply:
    """A shell's own result mixes stdout with stderr, so the process is started by a command of its own."""
    builtins, replies = toolbox.bound_to(container), []

    def enter(entry: Call) -> Reply:
        assert entry.caller
        del builtins[_ENTRY]
        replies.append(entry.caller.execute(call._replace(caller=entry.caller)))
        return Reply()

    builtins[_ENTRY] = enter
    shell = Shell(container.fs, builtins, ShellState("/", call.env), toolbox.Login(container), container.seed)
    try:
        result = shell.run(_ENTRY)
    finally:
        shell.close()
    reply = replies[0]._replace(sources=result.sources)
    return reply._replace(stderr=reply.stderr + RUNAWAY, exit_code=KILLED) if result.exit_code else reply
