"""delete."""

from oncall_env.cluster import operations
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api import changes, derived, resources
from oncall_env.commands.cluster.kubectl.api.resources import Item
from oncall_env.commands.cluster.kubectl.errors import error
from oncall_env.commands.cluster.kubectl.request import CHANGING, SELECTING, Request, Verb

_FORCED = (
    "Warning: Immediate deletion does not wait for confirmation that the running resource has been "
    "terminated. The resource may continue to run on the cluster indefinitely."
)


def _remove(cluster: Cluster, item: Item) -> None:
    source = item.source
    if isinstance(source, derived.ReplicaSet):
        if source.workload.name in cluster.workloads and source.revision != source.workload.revisions[-1]:
            raise operations.Refused("its deployment keeps it as a revision")
        for pod in source.pods:  # its deployment makes it anew
            operations.delete(cluster, pod)
    elif isinstance(source, derived.JobRun):
        raise operations.Refused("it has finished, and its cron job keeps it as history")
    elif item.resource in (
        resources.ENDPOINTS,
        resources.EVENTS,
        resources.NAMESPACES,
        resources.CERTIFICATES,
        resources.STORAGE_CLASSES,
    ):
        raise operations.Refused(f"this cluster does not support deleting {item.resource.plural}")
    else:
        operations.delete(cluster, source)


def _check_options(request: Request) -> None:
    options = request.options
    if options.value("output", "name") != "name":
        raise error(f"unexpected -o output mode: {options.value('output')}. We only support '-o name'")
    if options.value("cascade") in ("orphan", "false"):
        raise error("unsupported option '--cascade=orphan': pods go with their owner")
    if (cascade := options.value("cascade")) not in ("", "true", "background", "foreground"):
        raise error(f'invalid cascade value ({cascade}). Must be "background", "foreground", or "orphan"')
    grace = options.integer("grace-period", -1)
    if "now" in options and grace != -1:
        raise error("--now and --grace-period cannot be specified together")
    if "force" in options and grace > 0:
        raise error("--force and --grace-period greater than 0 cannot be specified together")
    request.seconds("timeout", 0)


def delete(request: Request) -> None:
    _check_options(request)
    options = request.options
    items = selection.targets(request, request.operands)
    if "force" in options:
        request.run.warn(_FORCED)
    if not (items or request.run.exit_code or "ignore-not-found" in options):
        request.run.print("No resources found")
    for item in items:
        with request.carrying_on():
            # One deletion can take another object with it.
            if current := item.latest(request.cluster):
                with changes.admitting(item):
                    _remove(request.cluster, current)
            how = "force deleted" if "force" in options else "deleted"
            where = f" from {item.namespace} namespace" if item.namespace else ""
            line = f'{item.resource.qualified()} "{item.name}" {how}{where}{request.dry_run_note}'
            request.run.print(item.reference if "output" in options else line)


VERBS = {
    # Pods stop at once, so there is never a grace period or anything to wait for.
    "delete": Verb(
        delete,
        f"all all-namespaces|A field-selector= ignore-not-found force grace-period= now wait timeout= "
        f"cascade=? {SELECTING} {CHANGING}",
        "(TYPE (NAME... | -l SELECTOR | --all) | TYPE/NAME...)",
        "Delete resources",
    )
}
