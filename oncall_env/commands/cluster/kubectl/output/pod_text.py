"""How `describe` words a pod or a pod template. Tabs in these lines are for `columns.tabbed`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.common.times import format_time

_LONGEST_ANNOTATION = 140


def moment(stamp: str) -> str:
    return format_time(datetime.fromisoformat(stamp).timestamp(), "%a, %d %b %Y %H:%M:%S +0000")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def listing(title: str, entries: Iterable[str]) -> list[str]:
    first, *rest = list(entries) or ["<none>"]
    return [f"{title}:\t{first}", *(f"\t{entry}" for entry in rest)]


def labels(title: str, pairs: Mapping[str, str] | None) -> list[str]:
    return listing(title, (f"{key}={value}" for key, value in sorted((pairs or {}).items())))


def annotations(metadata: Manifest) -> list[str]:
    entries = []
    for key, value in sorted(metadata.get("annotations", {}).items()):
        if len(key) + len(value) + 2 > _LONGEST_ANNOTATION or "\n" in value:
            entries += [f"{key}:", *indented(value.removesuffix("\n").split("\n"))]
        else:
            entries.append(f"{key}: {value}")
    return listing("Annotations", entries)


def tags(metadata: Manifest) -> list[str]:
    return labels("Labels", metadata.get("labels")) + annotations(metadata)


def owner(metadata: Manifest) -> list[str]:
    return [f"Controlled By:\t{own['kind']}/{own['name']}" for own in metadata.get("ownerReferences", [])]


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *indented(lines)] if lines else [f"{title}:\t<none>"]


def _state(title: str, state: Manifest) -> Iterator[str]:
    for name, details in state.items():
        yield f"{title}:\t{name.capitalize()}"
        for label, key in (("Reason", "reason"), ("Exit Code", "exitCode")):
            if key in details:
                yield f"  {label}:\t{details[key]}"
        for label, key in (("Started", "startedAt"), ("Finished", "finishedAt")):
            if key in details:
                yield f"  {label}:\t{moment(details[key])}"


def _container(container: Manifest, status: Manifest | None) -> Iterator[str]:
    ports = container.get("ports")
    yield f"Image:\t{container['image']}"
    yield f"Port:\t{ports[0]['containerPort']}/TCP" if ports else "Port:\t<none>"
    yield f"Host Port:\t{'0/TCP' if ports else '<none>'}"
    if "command" in container:
        yield from _section("Command", container["command"])
    if status:
        yield from _state("State", status["state"])
        yield from _state("Last State", status["lastState"])
        yield f"Ready:\t{status['ready']}"
        yield f"Restart Count:\t{status['restartCount']}"
    for side, amounts in container["resources"].items():
        yield from _section(side.capitalize(), [f"{name}:\t{amount}" for name, amount in amounts.items()])
    env = [f"{variable['name']}:\t{variable.get('value', '')}" for variable in container.get("env", [])]
    yield from _section("Environment", env)
    mounts = [
        f"{mount['mountPath']} from {mount['name']} ({'ro' if mount.get('readOnly') else 'rw'})"
        for mount in container.get("volumeMounts", [])
    ]
    yield from _section("Mounts", mounts)


def _volume(volume: Manifest) -> list[str]:
    if "configMap" in volume:
        name = volume["configMap"]["name"]
        return ["Type:\tConfigMap (a volume populated by a ConfigMap)", f"Name:\t{name}", "Optional:\tfalse"]
    return [
        "Type:\tPersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)",
        f"ClaimName:\t{volume['persistentVolumeClaim']['claimName']}",
        "ReadOnly:\tfalse",
    ]


def template(template: Manifest) -> list[str]:
    metadata, spec = template["metadata"], template["spec"]
    container = spec["containers"][0]
    lines = labels("Labels", metadata["labels"]) + (
        annotations(metadata) if "annotations" in metadata else []
    )
    lines += ["Containers:", f" {container['name']}:", *indented(_container(container, None))]
    lines.append("Volumes:" if "volumes" in spec else "Volumes:\t<none>")
    for volume in spec.get("volumes", []):
        lines += [f" {volume['name']}:", *indented(_volume(volume))]
    lines += [*labels("Node-Selectors", spec.get("nodeSelector")), "Tolerations:\t<none>"]
    return ["Pod Template:", *indented(lines)]


def pod(manifest: Manifest) -> Iterator[str]:
    metadata, spec, status = manifest["metadata"], manifest["spec"], manifest["status"]
    container, address = spec["containers"][0], status.get("podIP", "")
    yield f"Name:\t{metadata['name']}"
    yield f"Namespace:\t{metadata['namespace']}"
    yield f"Node:\t{spec['nodeName']}/{status['hostIP']}" if address else "Node:\t<none>"
    if address:
        yield f"Start Time:\t{moment(status['startTime'])}"
    yield from tags(metadata)
    yield f"Status:\t{status['phase']}"
    yield f"IP:\t{address}"
    yield from _section("IPs", [f"IP:\t{address}"] if address else [])
    yield from owner(metadata)
    details = list(_container(container, status["containerStatuses"][0] if address else None))
    yield from _section("Containers", _section(container["name"], details))
    conditions = [f"{condition['type']} \t{condition['status']} " for condition in status["conditions"]]
    yield from _section("Conditions", ["Type\tStatus", *conditions])
    volumes = [
        line for volume in spec.get("volumes", []) for line in _section(volume["name"], _volume(volume))
    ]
    yield from _section("Volumes", volumes)
    yield f"QoS Class:\t{status['qosClass']}"
    yield from labels("Node-Selectors", spec.get("nodeSelector"))
    yield "Tolerations:\t<none>"
