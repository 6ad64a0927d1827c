"""What all manifests have in common."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias
from uuid import UUID

from oncall_env.common.rng import stable_hash
from oncall_env.common.times import rfc3339

Manifest: TypeAlias = dict[str, Any]

SERVER_VERSION = "v1.34.1"
CHANGE_CAUSE = "kubernetes.io/change-cause"
REVISION = "deployment.kubernetes.io/revision"


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def created(self) -> int: ...


def present(**fields: Any) -> Manifest:
    """Without those that are empty or zero, which the API server leaves out."""
    return {name: value for name, value in fields.items() if value}


def uid(name: str, created: int) -> str:
    number = stable_hash(name, created)
    return str(UUID(int=number << 64 | stable_hash(number), version=4))


def metadata(
    source: Named,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **more: Any,
) -> Manifest:
    fields = {
        "name": source.name,
        "namespace": getattr(source, "namespace", ""),
        "creationTimestamp": rfc3339(source.created),
        "uid": uid(source.name, source.created),
        "labels": dict(labels or {}),
        "annotations": dict(annotations or getattr(source, "annotations", {})),
    }
    return present(**fields | more)


def owned_by(kind: str, name: str, created: int) -> list[Manifest]:
    version = "batch/v1" if kind.endswith("Job") else "apps/v1"
    return [
        {"apiVersion": version, "controller": True, "kind": kind, "name": name, "uid": uid(name, created)}
    ]


def condition(kind: str, holds: bool, reason: str = "", message: str = "") -> Manifest:
    return present(type=kind, status=str(holds), reason=reason, message=message)


def dig(value: Any, path: str) -> Any:
    """The field at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
