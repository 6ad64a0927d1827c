"""The three kinds of patch. None changes the document that it is given."""

import copy
from typing import Any

from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.commands.cluster.kubectl.errors import Invalid, KubectlError, error, from_server

# The lists that a strategic patch merges, each by one field of its entries. It replaces any other.
_MERGE_KEYS = {
    "containers": ("name",),
    "env": ("name",),
    "volumes": ("name",),
    "volumeMounts": ("mountPath",),
    "ports": ("containerPort", "port"),
}


def merge_patch(document: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(document) if isinstance(document, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def strategic_patch(document: Any, patch: Any, field: str = "") -> Any:
    if isinstance(patch, list) and field in _MERGE_KEYS and isinstance(document, list):
        return _merged_list(document, patch, _MERGE_KEYS[field])
    if not isinstance(patch, dict):
        return patch
    directive = patch.get("$patch", "merge")
    if directive not in ("merge", "replace", "delete"):
        raise Invalid("$patch", f"Unsupported value: {directive}")
    merged = dict(document) if isinstance(document, dict) and directive == "merge" else {}
    if isinstance(kept := patch.get("$retainKeys"), list):
        merged = {key: value for key, value in merged.items() if key in kept}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif key not in ("$patch", "$retainKeys") and not key.startswith("$setElementOrder/"):
            merged[key] = strategic_patch(merged.get(key), value, key)
    return merged


def _merged_list(entries: list[Any], patch: list[Any], keys: tuple[str, ...]) -> list[Any]:
    if {"$patch": "replace"} in patch:
        return [entry for entry in patch if entry != {"$patch": "replace"}]
    merged = list(entries)
    for change in patch:
        key = next((key for key in keys if isinstance(change, dict) and key in change), None)
        if key is None:
            raise KubectlError(
                f"Error from server: map: {change} does not contain declared merge key: {keys[0]}"
            )
        place = next((n for n, entry in enumerate(merged) if entry.get(key) == change[key]), len(merged))
        old = merged[place] if place < len(merged) else None
        merged[place : place + 1] = [] if change.get("$patch") == "delete" else [strategic_patch(old, change)]
    return merged


def json_patch(document: Manifest, patch: Any) -> Any:
    """RFC 6902."""
    if not isinstance(patch, list) or not all(isinstance(step, dict) for step in patch):
        raise from_server("BadRequest", "a JSON patch must be a list of operations")
    root = {"": copy.deepcopy(document)}
    for step in patch:
        try:
            _carry_out(root, step)
        except (LookupError, TypeError, ValueError, AttributeError):
            what = f"{step.get('op')} at {step.get('path')}"
            raise KubectlError(f"The request is invalid: the operation {what} does not apply") from None
    return root.get("")


def _locate(root: Manifest, pointer: str) -> tuple[Any, Any]:
    """A JSON pointer's container, and its key or index there."""
    parent: Any = None
    key: Any = None
    for token in pointer.split("/"):
        parent = root if parent is None else parent[key]
        key = token.replace("~1", "/").replace("~0", "~")
        if isinstance(parent, list):
            key = len(parent) if key == "-" else int(key)
        elif not isinstance(parent, dict) or (parent is root and key):
            raise KeyError(pointer)
    return parent, key


def _carry_out(root: Manifest, step: Manifest) -> None:
    operation, value = step["op"], step.get("value")
    if operation in ("move", "copy"):
        parent, key = _locate(root, step["from"])
        value = parent.pop(key) if operation == "move" else copy.deepcopy(parent[key])
    elif operation != "remove" and "value" not in step:
        raise KeyError("value")
    parent, key = _locate(root, step["path"])
    if operation == "test":
        if parent[key] != value:
            raise ValueError(value)
    elif operation not in ("add", "remove", "replace", "move", "copy"):
        raise error(f"unexpected kind of JSON patch operation: {operation}")
    if operation in ("remove", "replace"):
        del parent[key]
    if operation in ("remove", "test"):
        return
    if not isinstance(parent, list):
        parent[key] = value
    elif 0 <= key <= len(parent):
        parent.insert(key, value)
    else:
        raise IndexError(key)
