"""Reading from a manifest the fields that the world models. `changes` refuses the rest."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from oncall_env.cluster.objects import (
    Claim,
    ConfigMap,
    CronJob,
    NetworkPolicy,
    Node,
    PodTemplate,
    Resources,
    Service,
    Workload,
    WorkloadKind,
)
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl.api import derived
from oncall_env.commands.cluster.kubectl.api.metadata import CHANGE_CAUSE, REVISION, Manifest
from oncall_env.commands.cluster.kubectl.api.surroundings import NAMESPACE_LABEL
from oncall_env.commands.cluster.kubectl.errors import Invalid, unmodelled
from oncall_env.commands.cluster.kubectl.quantities import amount

_T = TypeVar("_T")
_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object"}


class Field:
    """A place in a manifest, which knows its path so that an error can name it."""

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def __getitem__(self, path: str) -> "Field":
        field = self
        for key in path.split("."):
            field = Field(field.read(Manifest()).get(key), f"{field.path}.{key}".lstrip("."))
        return field

    def read(self, default: _T) -> _T:
        """It must be of the default's type."""
        if self.value is None:
            return default
        if type(self.value) is not type(default):
            raise Invalid(self.path, f"Invalid value: must be of type {_TYPE_NAMES[type(default)]}")
        return self.value

    def entries(self) -> list["Field"]:
        return [Field(entry, f"{self.path}[{n}]") for n, entry in enumerate(self.read(list[Any]()))]

    def strings(self) -> dict[str, str]:
        return {
            key: Field(value, f"{self.path}.{key}").read("") for key, value in self.read(Manifest()).items()
        }

    def amount(self, resource: str) -> int:
        try:
            return amount(resource, self[resource].value or 0)
        except ValueError as problem:
            raise Invalid(self[resource].path, f"Invalid value: {problem}") from None

    def only(self, *keys: str) -> None:
        for key, value in self.read(Manifest()).items():
            if key not in keys and value not in (None, [], {}):
                raise unmodelled(f"{self.path}.{key}")


def _annotations(manifest: Field) -> dict[str, str]:
    notes = manifest["metadata.annotations"].strings()
    return {key: value for key, value in notes.items() if key not in (REVISION, CHANGE_CAUSE)}


def _template(name: str, template: Field) -> PodTemplate:
    containers = template["spec.containers"].entries()
    if not containers:
        raise Invalid(template["spec.containers"].path, "Required value")
    for container in containers:
        if not container["image"].read("").strip():
            raise Invalid(container["image"].path, "Required value")
    if len(containers) > 1 or containers[0]["name"].value != name:
        raise Invalid(
            template["spec.containers"].path, f"Forbidden: there must be one container, named {name}"
        )
    container, env = containers[0], {}
    for variable in container["env"].entries():
        if not re.fullmatch(r"[ -<>-~]+", variable["name"].read("")):
            raise Invalid(variable["name"].path, "Invalid value: must be printable ASCII without '='")
        variable.only("name", "value")
        env[variable["name"].value] = variable["value"].read("")
    requests, limits = container["resources.requests"], container["resources.limits"]
    cpu, memory = ((requests.amount(what), limits.amount(what)) for what in ("cpu", "memory"))
    return PodTemplate(
        container["image"].value,
        env,
        Resources(*cpu, *memory),
        template["metadata.annotations"].strings(),
        template["spec.nodeSelector"].strings(),
    )


def _workload(cluster: Cluster, old: Workload, manifest: Field) -> Workload:
    spec = manifest["spec"]
    new = old._replace(template=_template(old.name, spec["template"]), annotations=_annotations(manifest))
    if old.kind in (WorkloadKind.DEPLOYMENT, WorkloadKind.STATEFUL_SET):
        new = new._replace(replicas=spec["replicas"].read(old.replicas))
    if old.kind is WorkloadKind.DEPLOYMENT:
        recreates = spec["strategy.type"].read("") == "Recreate"
        new = new._replace(paused=spec["paused"].read(False), recreates=recreates)
    cause, latest = manifest["metadata.annotations"].strings().get(CHANGE_CAUSE), old.revisions[-1]
    if cause and cause != latest.cause and new.template == latest.template:
        new = new._replace(revisions=(*old.revisions[:-1], latest._replace(cause=cause)))
    return new


def _config_map(cluster: Cluster, old: ConfigMap, manifest: Field) -> ConfigMap:
    data = manifest["data"].strings()
    for key in data:
        if not re.fullmatch(r"[-._a-zA-Z0-9]+", key):
            rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'"
            raise Invalid(f"data[{key}]", f'Invalid value: "{key}": {rule}')
    return old._replace(data=data, annotations=manifest["metadata.annotations"].strings())


def _claim(cluster: Cluster, old: Claim, manifest: Field) -> Claim:
    capacity = manifest["spec.resources.requests"].amount("storage")
    return old if capacity == old.capacity else old.at(cluster.now)._replace(capacity=capacity)


def _cron_job(cluster: Cluster, old: CronJob, manifest: Field) -> CronJob:
    notes = manifest["metadata.annotations"].strings()
    return old._replace(suspended=manifest["spec.suspend"].read(False), annotations=notes)


def _node(cluster: Cluster, old: Node, manifest: Field) -> Node:
    return old._replace(cordoned=manifest["spec.unschedulable"].read(False))


def _service(cluster: Cluster, old: Service, manifest: Field) -> Service:
    ports = manifest["spec.ports"].entries()
    if not ports or not 0 < ports[0]["port"].read(0) < 65536:
        raise Invalid("spec.ports[0].port", "Required value: must be between 1 and 65535, inclusive")
    return old._replace(port=ports[0]["port"].value, selects=manifest["spec.selector.app"].read(""))


def _selected_app(selector: Field) -> str:
    selector.only("matchLabels")
    selector["matchLabels"].only("app")
    return selector["matchLabels.app"].read("")


def _peers(cluster: Cluster, namespace: str, peer: Field) -> list[str]:
    """The workloads that one entry of `from` or `to` selects."""
    peer.only("podSelector", "namespaceSelector")
    spaces = peer["namespaceSelector"]
    if spaces.value is not None:
        spaces.only("matchLabels")
        spaces["matchLabels"].only(NAMESPACE_LABEL)
        namespace = spaces["matchLabels"].strings().get(NAMESPACE_LABEL, "")
    elif peer["podSelector"].value is None:
        raise Invalid(peer.path, "Required value: must specify a peer")
    app = _selected_app(peer["podSelector"])
    if app and app not in cluster.workloads:
        return [app]
    within = [name for name, workload in cluster.workloads.items() if namespace in ("", workload.namespace)]
    return [name for name in within if app in ("", name)]


def _policy(cluster: Cluster, old: NetworkPolicy, manifest: Field) -> NetworkPolicy:
    spec = manifest["spec"]
    directions = [entry.read("") for entry in spec["policyTypes"].entries()]
    directions = directions or ["Ingress", *(["Egress"] if spec["egress"].value else [])]
    if directions not in (["Ingress"], ["Egress"]):
        raise Invalid(
            "spec.policyTypes", "Forbidden: this cluster supports either Ingress or Egress in a policy"
        )
    (direction,), allows = directions, list[str]()
    spec.only("podSelector", "policyTypes", direction.lower())
    side = "from" if direction == "Ingress" else "to"
    for rule in spec[direction.lower()].entries():
        rule.only(side)
        peers = rule[side].entries()
        allows += [app for peer in peers for app in _peers(cluster, old.namespace, peer)]
        allows += () if peers else derived.everyone(cluster)
    return old._replace(
        selects=_selected_app(spec["podSelector"]),
        direction=direction,
        allows=tuple(dict.fromkeys(allows)),
        annotations=manifest["metadata.annotations"].strings(),
    )


DECODERS: dict[str, Callable[[Cluster, Any, Field], Any]] = {
    **dict.fromkeys((kind.value for kind in WorkloadKind), _workload),
    "ConfigMap": _config_map,
    "CronJob": _cron_job,
    "NetworkPolicy": _policy,
    "Node": _node,
    "PersistentVolumeClaim": _claim,
    "Service": _service,
}
