"""ps, which sees the container's main process and itself, and kill."""

from typing import NamedTuple

from oncall_env.cluster.kubelet import memory_at
from oncall_env.cluster.programs import Style
from oncall_env.commands.cluster.in_pod import usage
from oncall_env.commands.cluster.in_pod.container import EXEC_PID, Container
from oncall_env.commands.cluster.in_pod.toolbox import pod_tool
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, KB, MB, MINUTE

_COMMANDS = {
    Style.JSON: "node server.js",
    Style.JAVA: "java -jar app.jar",
    Style.NGINX: "nginx: master process nginx -g daemon off;",
    Style.POSTGRES: "postgres",
    Style.REDIS: "redis-server *:6379",
}
_MAPPED = 6 * MB  # beyond twice what is resident


class _Process(NamedTuple):
    pid: int
    command: str
    state: str
    started: int
    cores: float = 0
    cpu_seconds: int = 0
    memory: int = 4 * MB

    @property
    def cpu_time(self) -> str:
        days, rest = divmod(self.cpu_seconds, DAY)
        return f"{days}-" * bool(days) + f"{rest // HOUR:02}:{rest // MINUTE % 60:02}:{rest % 60:02}"

    def start(self, now: int) -> str:
        return format_time(self.started, "%H:%M" if now - self.started < DAY else "%b%d")


def _processes(run: Invocation, container: Container) -> list[_Process]:
    cluster, pod, now = container.cluster, container.pod, container.clock.now
    main = _Process(
        1,
        _COMMANDS.get(container.program.style, pod.workload),
        "Ssl",
        now - (cluster.now - pod.started),
        usage.cores(cluster.frames[-1], pod),
        usage.total(cluster, pod, usage.cores),
        memory_at(pod, cluster.now),
    )
    return [main, _Process(EXEC_PID, " ".join(["ps", *run.call.argv]), "Rs", now)]


@pod_tool("ps", None)
def ps(run: Invocation, container: Container) -> None:
    dashed = [word if word.startswith("-") else f"-{word}" for word in run.call.argv]
    options = parse("a e|A f u w x", dashed)
    if options.operands:
        raise UsageError(f"unsupported option '{options.operands[0]}'")
    processes, now = _processes(run, container), container.clock.now
    run.reports = True
    if "u" in options:
        run.print("USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND")
        for p in processes:
            shares = f"{100 * p.cores:4.1f} {100 * p.memory / container.hardware.memory:4.1f}"
            sizes = f"{(2 * p.memory + _MAPPED) // KB:6} {p.memory // KB:5}"
            time = f"{p.cpu_seconds // MINUTE:3}:{p.cpu_seconds % MINUTE:02}"
            run.print(
                f"root {p.pid:11} {shares} {sizes} ?        {p.state:4} {p.start(now)} {time} {p.command}"
            )
    elif "f" in options:
        run.print("UID          PID    PPID  C STIME TTY          TIME CMD")
        for p in processes:
            busy = min(99, int(100 * p.cores))
            run.print(f"root {p.pid:11}       0 {busy:2} {p.start(now)} ?        {p.cpu_time} {p.command}")
    else:
        run.print("    PID TTY          TIME CMD")
        for p in processes:
            run.print(f"{p.pid:7} ?        {p.cpu_time} {p.command.split()[0].rstrip(':')[:15]}")


@pod_tool("kill", None)
def kill(run: Invocation, container: Container) -> None:
    """The interpreter's own would seem to work."""
    raise UsageError("unsupported: signals in a container; delete the pod to restart it")
