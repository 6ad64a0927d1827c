"""The tables and summaries that argocd prints."""

from collections.abc import Mapping, Sequence

from oncall_env.cluster.objects import Application, Sync
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.argocd import health, server
from oncall_env.commands.cluster.argocd.manifests import ManagedResource, resources
from oncall_env.commands.cluster.tabular import aligned
from oncall_env.commands.files import diff_formats
from oncall_env.common.line_diff import hunks
from oncall_env.common.times import format_time, rfc3339

_LIST_HEADINGS = ("NAME", "CLUSTER", "NAMESPACE", "PROJECT", "STATUS", "HEALTH", "SYNCPOLICY", "CONDITIONS")


def _date(moment: int) -> str:
    return format_time(moment, "%Y-%m-%d %H:%M:%S +0000 UTC")


def _fields(fields: Mapping[str, str]) -> str:
    return "".join(f"{f'{name}:':<20}{value}\n" for name, value in fields.items())


def is_synced(cluster: Cluster, app: Application) -> bool:
    return all(resource.live == resource.target for resource in resources(cluster, app, app.head))


def listing(cluster: Cluster, apps: Sequence[Application], wide: bool) -> str:
    rows = [(*_LIST_HEADINGS, *("REPO", "PATH", "TARGET") * wide, "LAST-SYNC")]
    for app in apps:
        status = "Synced" if is_synced(cluster, app) else "OutOfSync"
        where = f"{server.NAMESPACE}/{app.name}", "in-cluster", app.original.namespace, "default"
        source = server.repository(cluster), f"apps/{app.name}", server.BRANCH
        state = status, health.of_application(cluster, app), "Manual", "<none>"
        rows.append((*where, *state, *source * wide, rfc3339(app.history[-1].time)))
    return aligned(rows)


def history(app: Application) -> str:
    rows = [(entry.id, _date(entry.time), entry.commit, entry.author, entry.message) for entry in app.history]
    return aligned([("ID", "DATE", "REVISION", "AUTHOR", "MESSAGE"), *rows])


def summary(cluster: Cluster, app: Application) -> str:
    status = "Synced to" if is_synced(cluster, app) else "OutOfSync from"
    return _fields(
        {
            "Name": f"{server.NAMESPACE}/{app.name}",
            "Project": "default",
            "Server": server.DESTINATION,
            "Namespace": app.original.namespace,
            "URL": f"https://{server.address(cluster)}/applications/{app.name}",
            "Repo": server.repository(cluster),
            "Target": server.BRANCH,
            "Path": f"apps/{app.name}",
            "SyncWindow": "Sync Allowed",
            "Sync Policy": "Manual",
            "Sync Status": f"{status} {server.BRANCH} ({app.head.commit})",
            "Health Status": health.of_application(cluster, app),
        }
    )


def operation(entry: Sync, dry_run: bool = False) -> str:
    return _fields(
        {
            "Operation": "Sync",
            "Sync Revision": entry.commit,
            "Phase": "Succeeded",
            "Start": _date(entry.time),
            "Finished": _date(entry.time),
            "Duration": "0s",
            "Message": f"successfully synced ({'no more tasks' if dry_run else 'all tasks run'})",
        }
    )


def applied(resource: ManagedResource) -> str:
    """What kubectl says as it applies the resource."""
    verb = "unchanged" if resource.live == resource.target else "configured" if resource.live else "created"
    return f"{'.'.join(filter(None, (resource.kind.lower(), resource.group)))}/{resource.name} {verb}"


def resource_table(cluster: Cluster, app: Application, messages: Sequence[str] = ()) -> str:
    rows = [("GROUP", "KIND", "NAMESPACE", "NAME", "STATUS", "HEALTH", "HOOK", "MESSAGE")]
    for index, item in enumerate(resources(cluster, app, app.head)):
        state = health.of_workload(cluster, item.name) if item.group else "" if item.live else "Missing"
        message = messages[index] if messages else ""
        rows.append((item.group, item.kind, item.namespace, item.name, item.status, state, "", message))
    return aligned(rows)


def difference(resource: ManagedResource) -> str:
    """`<` marks what is live, and `>` what git has."""
    live, target = ([f"{line}\n" for line in lines] for lines in (resource.live, resource.target))
    heading = f"\n===== {resource.group}/{resource.kind} {resource.namespace}/{resource.name} ======\n"
    return heading + "".join(diff_formats.normal(live, target, hunks(live, target)))
