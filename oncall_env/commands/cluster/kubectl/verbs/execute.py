"""exec."""

from oncall_env.cluster.objects import PodPhase
from oncall_env.commands.cluster.in_pod import run_in_pod
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.errors import error, from_server
from oncall_env.commands.cluster.kubectl.request import Request, Verb


def execute(request: Request) -> None:
    run, options = request.run, request.options
    if not request.operands:
        raise error("pod, type/name or --filename must be specified")
    if request.operands[1:]:
        raise error("exec [POD] [COMMAND] is not supported anymore. Use exec [POD] -- [COMMAND] instead")
    if not request.command:
        raise error("you must specify at least one command for the container")
    item = selection.pod_or_owner(request, request.operands[0])
    if not (pods := selection.pods_of(request, item)):
        raise error(f"{item.reference} has no pods")
    pod = next((pod for pod in pods if pod.running), pods[0])
    if options.value("container") not in ("", pod.workload):
        raise from_server(
            "BadRequest", f"container {options.value('container')} is not valid for pod {pod.name}"
        )
    if not pod.node:
        raise from_server("BadRequest", f"pod {pod.name} does not have a host assigned")
    if pod.phase is PodPhase.FAILED:
        raise error("cannot exec into a container in a completed pod; current phase is Failed")
    if "stdin" not in options:
        run.call = run.call._replace(stdin=None)
    elif "tty" in options and "quiet" not in options:
        run.warn("Unable to use a TTY - input is not a terminal or the right kind of file")
    run_in_pod(run, request.station, pod, request.command)
    never_started = "".join(run.stderr[-1:]).startswith(("error: unable to upgrade", "error: Internal error"))
    if run.exit_code and not never_started:
        run.warn(f"command terminated with exit code {run.exit_code}")


VERBS = {
    "exec": Verb(
        execute,
        "stdin|i tty|t container|c= quiet|q",
        "(POD | TYPE/NAME) -- COMMAND [ARGUMENT...]",
        "Execute a command in a container",
    )
}
