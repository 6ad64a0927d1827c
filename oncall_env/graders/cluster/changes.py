"""The fields in which two clusters differ, and how to put one back."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from oncall_env.cluster import operations
from oncall_env.cluster.objects import Claim, Workload
from oncall_env.cluster.world import Cluster

TABLES = {
    "workloads": "",
    "nodes": "the node ",
    "services": "the service ",
    "config_maps": "the ConfigMap ",
    "certificates": "the secret ",
    "claims": "the volume ",
    "policies": "the network policy ",
    "cron_jobs": "the cron job ",
}
# What the cluster keeps up by itself, and what no operator can set.
_OF_THE_SYSTEM = re.compile(
    r"created|revisions|held|measured|growth|last_run|expires|packet_loss|clock_skew|has_routes|precious"
)
_RESTART = f"template.annotations.{operations.RESTARTED_AT}"


class Change(NamedTuple):
    """One field of one object. None stands for a missing value."""

    table: str
    name: str
    field: str  # with dots between its parts; empty for a whole object
    old: Any
    new: Any


def changes(paged: Cluster, cluster: Cluster) -> Iterator[Change]:
    """Apart from what the cluster keeps up by itself."""
    for table in TABLES:
        was, now = getattr(paged, table), getattr(cluster, table)
        for name in was | now:
            if name not in was or name not in now:
                yield Change(table, name, "", was.get(name), now.get(name))
            elif was[name] is not now[name]:
                old, new = fields_of(was[name]), fields_of(now[name])
                changed = [
                    field for field in old | new if old.get(field) != new.get(field) and field != _RESTART
                ]
                yield from (Change(table, name, field, old.get(field), new.get(field)) for field in changed)


def fields_of(item: Any, prefix: str = "") -> dict[str, Any]:
    """An object's settable fields, by their dotted names. A volume's are its files, by path."""
    if isinstance(item, Claim):
        # The first file grows by itself, and the list of harms sees a write to it.
        files = {f"files.{file.path}": file.size * bool(index) for index, file in enumerate(item.files)}
        return {"capacity": item.capacity} | files
    pairs = item.items() if isinstance(item, Mapping) else item._asdict().items()
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(value, Mapping) or hasattr(value, "_asdict"):
            fields |= fields_of(value, f"{prefix}{key}.")
        elif prefix or not _OF_THE_SYSTEM.fullmatch(key):
            fields[prefix + key] = value
    return fields


def value_in(cluster: Cluster, change: Change) -> Any:
    """What the changed field holds in another cluster."""
    item = getattr(cluster, change.table).get(change.name)
    return fields_of(item).get(change.field) if item and change.field else item


def undo(change: Change, cluster: Cluster) -> None:
    """On a fork."""
    table = getattr(cluster, change.table)
    item = table.get(change.name)
    if isinstance(item, Claim) and change.field != "capacity":
        return  # a file that was deleted cannot be seen to be needed
    undone = _with(item, change.field, change.old) if change.field else change.old
    if isinstance(undone, Workload):
        operations.put(cluster, undone._replace(template=_within_limits(undone.template)))
    else:
        table[change.name] = undone
        cluster.settle()


def _within_limits(template: Any) -> Any:
    """A request that was raised with its limit is undone in a change of its own."""
    has = template.resources
    return template.with_resources(
        cpu_request=min(has.cpu_request, has.cpu_limit or has.cpu_request),
        memory_request=min(has.memory_request, has.memory_limit or has.memory_request),
    )


def _with(item: Any, field: str, value: Any) -> Any:
    if isinstance(item, Mapping):
        return {key: each for key, each in {**item, field: value}.items() if each is not None}
    head, _, rest = field.partition(".")
    return item._replace(**{head: _with(getattr(item, head), rest, value) if rest else value})
