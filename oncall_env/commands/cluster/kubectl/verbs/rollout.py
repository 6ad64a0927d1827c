"""rollout."""

from collections.abc import Callable
from functools import partial

from oncall_env.cluster import operations
from oncall_env.cluster.objects import Revision, Workload, WorkloadKind
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api import changes, derived
from oncall_env.commands.cluster.kubectl.api.metadata import CHANGE_CAUSE
from oncall_env.commands.cluster.kubectl.api.pods import pod_template
from oncall_env.commands.cluster.kubectl.api.resources import (
    DAEMON_SETS,
    DEPLOYMENTS,
    REPLICA_SETS,
    STATEFUL_SETS,
    Item,
)
from oncall_env.commands.cluster.kubectl.errors import error
from oncall_env.commands.cluster.kubectl.output import pod_text
from oncall_env.commands.cluster.kubectl.output.columns import tabbed
from oncall_env.commands.cluster.kubectl.output.printing import print_items, print_outcome
from oncall_env.commands.cluster.kubectl.request import CHANGING, SELECTING, Request, Verb
from oncall_env.common.times import rfc3339


def _for_each(act: Callable[[Request, Item], None], request: Request) -> None:
    if not request.operands and "filename" not in request.options:
        raise error("required resource not specified")
    items = selection.find(request, selection.queries(request, request.operands))
    if not items:
        selection.say_none_found(request)
    for item in items:
        with request.carrying_on():
            if item.resource not in (DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS):
                raise error(
                    f"{item.quoted} has no rollouts: only deployments, daemonsets and statefulsets do"
                )
            act(request, item)


def _awaited(workload: Workload, counts: derived.ReplicaCounts) -> str:
    desired, current, updated, ready = counts
    if workload.kind is WorkloadKind.STATEFUL_SET:
        if ready < desired:
            return f"Waiting for {desired - ready} pods to be ready..."
        done = f"{updated} pods at revision {_name(workload)}"
        return f"Waiting for statefulset rolling update to complete {done}..."
    subject, unit = (
        ("deployment", "replicas") if workload.kind is WorkloadKind.DEPLOYMENT else ("daemon set", "pods")
    )
    if updated < desired:
        step = f"{updated} out of {desired} new {unit} have been updated"
    elif current > updated:
        step = f"{current - updated} old {unit} are pending termination"
    else:
        step = f"{ready} of {updated} updated {unit} are available"
    return f'Waiting for {subject} "{workload.name}" rollout to finish: {step}...'


def _name(workload: Workload) -> str:
    return f"{workload.name}-{workload.revisions[-1].hash}"


def _finished(workload: Workload) -> str:
    if workload.kind is WorkloadKind.STATEFUL_SET:
        return (
            f"statefulset rolling update complete {workload.replicas} pods at revision {_name(workload)}..."
        )
    subject = "deployment" if workload.kind is WorkloadKind.DEPLOYMENT else "daemon set"
    return f'{subject} "{workload.name}" successfully rolled out'


def status(request: Request, item: Item) -> None:
    """With no --timeout the real one may wait for ever. This one gives up after the progress deadline."""
    cluster, said = request.cluster, ""
    wanted, running = request.options.integer("revision", 0), item.source.revisions[-1].number
    if wanted not in (0, running):
        raise error(f"desired revision ({wanted}) is different from the running revision ({running})")
    patience = request.seconds("timeout", 0) or derived.PROGRESS_DEADLINE
    if deadline := derived.stalls_at(cluster, item.source):
        patience = min(patience, deadline - cluster.now)
    for _ in request.moments(patience):
        if not (workload := cluster.workloads.get(item.name)):
            raise error("object has been deleted")
        counts = derived.progress(cluster, workload)
        if counts.complete:
            request.report(f"{_finished(workload)}\n")
            return
        if (deadline := derived.stalls_at(cluster, workload)) and deadline <= cluster.now:
            raise error(f'deployment "{item.name}" exceeded its progress deadline')
        if said != (said := _awaited(workload, counts)):
            request.report(f"{said}\n")
        if "watch" in request.declined:
            return
    raise error("timed out waiting for the condition")


def _numbered(workload: Workload, number: int) -> Revision | None:
    return next((revision for revision in workload.revisions if revision.number == number), None)


def _template_text(request: Request, item: Item, revision: Revision) -> str:
    """The real one leaves its tabs unaligned here."""
    replica_set = revision.hash if item.resource is DEPLOYMENTS else ""
    template = pod_template(request.cluster, item.source, revision.template, replica_set)
    if revision.cause:
        template["metadata"].setdefault("annotations", {})[CHANGE_CAUSE] = revision.cause
    return "".join(f"{line}\n" for line in pod_text.template(template))


def history(request: Request, item: Item) -> None:
    workload: Workload = item.source
    number = request.options.integer("revision", 0)
    if not number:
        if "output" in request.options:
            print_items(request, [item], single=True)
            return
        rows = "".join(f"{old.number}\t{old.cause or '<none>'}\n" for old in workload.revisions)
        request.report(f"{item.reference} \n" + tabbed(f"REVISION\tCHANGE-CAUSE\n{rows}\n"))
        return
    if not (revision := _numbered(workload, number)):
        raise error("unable to find the specified revision")
    if "output" in request.options:
        sets = derived.replica_sets_of(request.cluster, workload) if item.resource is DEPLOYMENTS else ()
        found = [Item(REPLICA_SETS, own.name, own.namespace, own) for own in sets if own.revision is revision]
        then = item._replace(source=workload._replace(template=revision.template))
        print_items(request, found or [then], single=True)
        return
    request.report(f"{item.reference} with revision #{number}\n{_template_text(request, item, revision)}\n")


def undo(request: Request, item: Item) -> None:
    workload: Workload = item.source
    if workload.paused:
        raise error(
            "you cannot rollback a paused deployment; "
            "resume it first with 'kubectl rollout resume' and try again"
        )
    if number := request.options.integer("to-revision", 0):
        if not (target := _numbered(workload, number)):
            raise error(f"unable to find specified revision {number} in history")
    elif len(workload.revisions) < 2:
        raise error(f'no rollout history found for {workload.kind.lower()} "{item.name}"')
    else:
        target = workload.revisions[-2]
    if request.options.value("dry-run", "none") in ("client", ""):
        print_outcome(request, item, _template_text(request, item, target))
    elif target.template == workload.template:
        print_outcome(
            request, item, f"skipped rollback (current template already matches revision {target.number})"
        )
    else:
        changes.put(request.cluster, item, workload._replace(template=target.template))
        print_outcome(request, item, "rolled back")


def restart(request: Request, item: Item) -> None:
    if item.source.paused:
        raise error(f"{item.quoted} can't restart paused deployment (run rollout resume first)")
    if item.source.template.annotations.get(operations.RESTARTED_AT) == rfc3339(request.cluster.now):
        raise error(
            f"failed to create patch for {item.name}: if restart has already been triggered within the past "
            "second, please wait before attempting to trigger another"
        )
    with changes.admitting(item):
        operations.restart(request.cluster, item.name)
    print_outcome(request, item, "restarted")


def _set_paused(paused: bool, request: Request, item: Item) -> None:
    if item.resource is not DEPLOYMENTS:
        raise error(f"{item.quoted} {'pausing' if paused else 'resuming'} is not supported")
    if item.source.paused == paused:
        raise error(f"{item.quoted} is {'already' if paused else 'not'} paused")
    changes.put(request.cluster, item, item.source._replace(paused=paused))
    print_outcome(request, item, "paused" if paused else "resumed")


def _verb(act: Callable[[Request, Item], None], spec: str, summary: str) -> Verb:
    return Verb(partial(_for_each, act), f"{spec} {SELECTING}", "(TYPE [NAME] | TYPE/NAME)", summary)


VERBS = {
    "rollout status": _verb(status, "timeout= watch|w revision=", "Wait for a rollout to finish"),
    "rollout history": _verb(history, "revision= output|o=", "View rollout history"),
    "rollout undo": _verb(undo, f"to-revision= {CHANGING}", "Undo a previous rollout"),
    "rollout restart": _verb(restart, "output|o=", "Restart a resource"),
    "rollout pause": _verb(partial(_set_paused, True), "output|o=", "Mark a deployment as paused"),
    "rollout resume": _verb(partial(_set_paused, False), "output|o=", "Resume a paused deployment"),
}
