"""An application's resources as YAML, as git has them and as the cluster does.

Each setting takes one line, so that a line diff names what changed.
"""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from oncall_env.cluster.objects import Application, PodTemplate, Sync, Workload, WorkloadKind
from oncall_env.cluster.operations import RESTARTED_AT
from oncall_env.cluster.state import ClusterState
from oncall_env.common.units import GB, KB, MB

_PLAIN = re.compile(r"[A-Za-z][\w./=-]*([ :][\w./=-]+)*", re.ASCII)
_NOT_STRINGS = ("true", "false", "on", "off", "yes", "no", "y", "n", "null")


class ManagedResource(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str
    live: list[str]  # empty where it is missing
    target: list[str]

    @property
    def status(self) -> str:
        return "Synced" if self.live == self.target else "OutOfSync"


def resources(state: ClusterState, application: Application, target: Sync) -> list[ManagedResource]:
    original, found = application.original, []
    namespace = original.namespace
    if name := application.config_map:
        live = _config_map(name, namespace, state.config(name)) if name in state.config_maps else []
        found.append(
            ManagedResource(
                "", "ConfigMap", namespace, name, live, _config_map(name, namespace, target.config)
            )
        )
    running = state.workloads.get(application.name)
    wanted = _workload(original._replace(template=target.template, replicas=target.replicas))
    live = _workload(running) if running else []
    return [*found, ManagedResource("apps", original.kind, namespace, application.name, live, wanted)]


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _NOT_STRINGS:
        return text
    if "\\" in text and text.isprintable():  # a pattern reads better without doubled backslashes
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text)


def _section(heading: str, entries: Mapping[str, str], indent: int = 0) -> list[str]:
    lines = [f"  {_scalar(key)}: {_scalar(value)}" for key, value in sorted(entries.items())]
    return [" " * indent + line for line in (f"{heading}:", *lines)] if lines else []


def _heading(version: str, kind: str, name: str, namespace: str) -> list[str]:
    metadata = _section("metadata", {"name": name, "namespace": namespace})
    return [f"apiVersion: {version}", f"kind: {kind}", *metadata]


def _config_map(name: str, namespace: str, data: Mapping[str, str]) -> list[str]:
    return [*_heading("v1", "ConfigMap", name, namespace), *_section("data", data)]


def _amounts(cpu: int, memory: int) -> str:
    units = ((GB, "Gi"), (MB, "Mi"), (KB, "Ki"), (1, ""))
    size = next(f"{memory // unit}{suffix}" for unit, suffix in units if not memory % unit)
    cores = f"{cpu}m" if cpu % 1000 else f'"{cpu // 1000}"'
    return "{" + ", ".join([f"cpu: {cores}"] * bool(cpu) + [f"memory: {size}"] * bool(memory)) + "}"


def _container(name: str, template: PodTemplate) -> list[str]:
    asked = template.resources
    env = [f"  - {{name: {_scalar(k)}, value: {_scalar(v)}}}" for k, v in sorted(template.env.items())]
    return [
        f"- name: {name}",
        f"  image: {_scalar(template.image)}",
        *(["  env:", *env] if env else []),
        "  resources:",
        f"    limits: {_amounts(asked.cpu_limit, asked.memory_limit)}",
        f"    requests: {_amounts(asked.cpu_request, asked.memory_request)}",
    ]


def _workload(workload: Workload) -> list[str]:
    name, template = workload.name, workload.template
    annotations = {key: value for key, value in template.annotations.items() if key != RESTARTED_AT}
    return [
        *_heading("apps/v1", workload.kind, name, workload.namespace),
        "spec:",
        *[f"  replicas: {workload.replicas}"] * (workload.kind is not WorkloadKind.DAEMON_SET),
        "  selector:",
        *_section("matchLabels", {"app": name}, 4),
        "  template:",
        "    metadata:",
        *_section("annotations", annotations, 6),
        *_section("labels", {"app": name}, 6),
        "    spec:",
        "      containers:",
        *(f"      {line}" for line in _container(name, template)),
        *_section("nodeSelector", template.node_selector, 6),
    ]
