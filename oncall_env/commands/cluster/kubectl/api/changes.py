"""Storing a manifest. A field that the stored object would not show again is refused by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from oncall_env.cluster import operations
from oncall_env.cluster.objects import ConfigMap, NetworkPolicy, Service, Workload
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived, resources
from oncall_env.commands.cluster.kubectl.api.decoding import DECODERS, Field
from oncall_env.commands.cluster.kubectl.api.metadata import CHANGE_CAUSE, REVISION, Manifest, dig
from oncall_env.commands.cluster.kubectl.api.resources import Item
from oncall_env.commands.cluster.kubectl.errors import Invalid, KubectlError, from_server, unmodelled
from oncall_env.commands.cluster.kubectl.quantities import amount
from oncall_env.common.rng import stable_hash

# The server's own, which it takes no notice of.
_KEPT_BY_SERVER = {
    "status",
    *(f"metadata.{name}" for name in ("creationTimestamp", "generation", "resourceVersion", "uid")),
    f"metadata.annotations.{REVISION}",
}
# These may be spelled in many ways, so their decoders check every field themselves.
_CHECKED_AS_READ = ("spec.ingress", "spec.egress", "spec.template.spec.containers[0].env")
_OFF_BY_DEFAULT = ("spec.paused", "spec.suspend", "spec.unschedulable")


@contextmanager
def admitting(item: Item) -> Iterator[None]:
    """Word a refusal of a change to `item` as the API server does."""
    try:
        yield
    except (Invalid, operations.Refused) as refusal:
        if isinstance(refusal, Invalid) or str(refusal).startswith("spec."):
            raise KubectlError(f'The {item.resource.kind} "{item.name}" is invalid: {refusal}') from None
        raise from_server("Forbidden", f"{item.quoted} is forbidden: {refusal}") from None


def put(cluster: Cluster, item: Item, new: operations.Stored, cause: str = "") -> bool:
    """Says whether that was a change."""
    with admitting(item):
        operations.put(cluster, new, cause)
    return bool(new != item.source)


def _plain(value: Any, path: str) -> Any:
    """One spelling for values that mean the same."""
    if value in ("", [], {}) or (value is False and path in _OFF_BY_DEFAULT):
        return None
    if match := re.search(r"\.(?:limits|requests)\.(cpu|memory|storage)$", path):
        with suppress(ValueError):
            return amount(match[1], value or 0)
    return value


def _lost(asked: Any, before: Any, after: Any, path: str, whole: bool) -> Iterator[str]:
    """The paths at which `asked` differs from how things were, and also from how they would be."""
    asked, before, after = (_plain(value, path) for value in (asked, before, after))
    if path in _KEPT_BY_SERVER or asked in (before, after) or (asked is None and not whole):
        return
    if path in _CHECKED_AS_READ and after is not None:
        return
    if isinstance(asked, dict) and isinstance(after, dict | None):
        before, after = before if isinstance(before, dict) else {}, after or {}
        for key in asked | after:
            yield from _lost(
                asked.get(key), before.get(key), after.get(key), f"{path}.{key}".lstrip("."), whole
            )
    elif isinstance(asked, list) and isinstance(after, list) and len(asked) == len(after):
        before = before if isinstance(before, list) and len(before) == len(after) else after
        for index, entries in enumerate(zip(asked, before, after, strict=True)):
            yield from _lost(*entries, f"{path}[{index}]", whole)
    else:
        yield path


def store(cluster: Cluster, item: Item, asked: Any, *, whole: bool) -> bool:
    """Says whether that was a change. In a `whole` manifest, a field that is missing has been removed."""
    resource, old = item.resource, item.source
    decode = None if isinstance(old, derived.JobRun) else DECODERS.get(resource.kind)
    with admitting(item):
        new = decode(cluster, old, Field(asked)) if decode else old
        before, after, cause = item.manifest(cluster), resource.manifest(cluster, new), ""
        if isinstance(new, Workload):
            cause = Field(asked)["metadata.annotations"].strings().get(CHANGE_CAUSE, "")
            if cause == old.revisions[-1].cause:
                cause = ""  # it explains the last change, and would mislead about this one
            elif new.template != old.revisions[-1].template and not new.paused:
                after["metadata"].setdefault("annotations", {})[CHANGE_CAUSE] = cause
        for path in _lost(asked, before, after, "", whole):
            raise unmodelled(path or "manifest")
    return decode is not None and put(cluster, item, new, cause)


def _free_address(cluster: Cluster, name: str, wanted: object) -> str:
    taken = {service.address for service in cluster.services.values()}
    if isinstance(wanted, str) and re.fullmatch(r"10\.96\.\d{1,3}\.\d{1,3}", wanted) and wanted not in taken:
        return wanted
    return f"10.96.{100 + len(cluster.changes) % 150}.{2 + stable_hash(name) % 250}"


def _blank(cluster: Cluster, item: Item, asked: Manifest) -> operations.Stored:
    name, namespace = item.name, item.namespace
    if item.resource is resources.CONFIG_MAPS:
        return ConfigMap(name, namespace, {}, cluster.now)
    if item.resource is resources.POLICIES:
        return NetworkPolicy(name, namespace, "", "Ingress", (), cluster.now)
    if item.resource is resources.SERVICES:
        address = _free_address(cluster, name, dig(asked, "spec.clusterIP"))
        return Service(name, namespace, address, 0, "", cluster.now)
    known = cluster.applications.get(name)
    if known and (known.original.kind, known.original.namespace) == (item.resource.kind, namespace):
        return known.original._replace(created=cluster.now)
    raise operations.Refused(f"this cluster does not support creating {item.resource.plural}")


def require_namespace(cluster: Cluster, name: str) -> None:
    if name and name not in [space.name for space in derived.namespaces(cluster)]:
        raise from_server("NotFound", f'namespaces "{name}" not found')


def create(cluster: Cluster, item: Item, asked: Manifest) -> None:
    require_namespace(cluster, item.namespace)
    with admitting(item):
        if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", item.name):
            raise Invalid(
                "metadata.name", f'Invalid value: "{item.name}": must be a lowercase RFC 1123 subdomain'
            )
        for other in item.resource.items(cluster):
            if other.name == item.name:
                raise operations.Refused(f"the name is taken in the namespace {other.namespace}")
        blank = _blank(cluster, item, asked)
    store(cluster, item._replace(source=blank), asked, whole=False)
