"""Printing objects in the format that -o names."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from oncall_env.commands.cluster.kubectl.api.metadata import Manifest, dig
from oncall_env.commands.cluster.kubectl.api.resources import EVENTS, Item
from oncall_env.commands.cluster.kubectl.errors import error
from oncall_env.commands.cluster.kubectl.output import jsonpath
from oncall_env.commands.cluster.kubectl.output.columns import label_list, table
from oncall_env.commands.cluster.kubectl.output.documents import to_json, to_yaml
from oncall_env.commands.cluster.kubectl.request import Request

_FORMATS = "custom-columns,json,jsonpath,jsonpath-as-json,name,wide,yaml"


def check_format(request: Request) -> None:
    """Before anything is changed."""
    name, _, template = request.options.value("output").partition("=")
    if name and name not in _FORMATS.split(","):
        raise error(
            f'unable to match a printer suitable for the output format "{name}", '
            f"allowed formats are: {_FORMATS}"
        )
    if name.startswith(("jsonpath", "custom")) and not template:
        raise error(f"{name} format specified but no template given")
    if name == "jsonpath":
        jsonpath.JsonPathTemplate(template)


def print_document(request: Request, document: Manifest) -> None:
    name, _, template = request.options.value("output").partition("=")
    if name in ("json", "yaml"):
        request.report(to_yaml(document) if name == "yaml" else f"{to_json(document, 4)}\n")
    elif name == "jsonpath-as-json":
        request.report(f"{to_json(jsonpath.select(jsonpath.relaxed_path(template), document), 4)}\n")
    elif name == "jsonpath":
        pieces = list(jsonpath.JsonPathTemplate(template).render(document))
        text = "".join(piece for piece, _ in pieces)
        if any(not found and any(map(str.isalnum, piece)) for piece, found in pieces):
            # The operator's own words are no evidence.
            request.run.write(text)
            request.run.sources += [piece for piece, found in pieces if found]
        else:
            request.report(text)
    else:
        raise error(f'unable to match a printer suitable for the output format "{name}"')


def print_items(request: Request, items: Sequence[Item], *, single: bool, mixed: bool = False) -> None:
    """`single` where one object was asked for by name, and `mixed` where several types were."""
    name, _, template = request.options.value("output").partition("=")
    if name in ("", "wide"):
        groups = groupby(items, key=lambda item: item.resource)
        request.report("\n".join(_table(request, list(group), mixed) for _, group in groups))
    elif name == "name":
        request.report("".join(f"{item.reference}\n" for item in items))
    elif name == "custom-columns":
        _print_columns(request, items, template)
    else:
        manifests = [item.manifest(request.cluster) for item in items]
        listing = {
            "apiVersion": "v1",
            "items": manifests,
            "kind": "List",
            "metadata": {"resourceVersion": ""},
        }
        print_document(request, manifests[0] if single else listing)


def _table(request: Request, items: list[Item], mixed: bool) -> str:
    cluster, options, resource = request.cluster, request.options, items[0].resource
    usual, _, wide = resource.columns.partition("|")
    header = (f"{usual},{wide}" if wide and options.value("output") == "wide" else usual).split(",")
    rows: list[list[Any]] = [
        header,
        *(list(resource.row(cluster, item.source)[: len(header)]) for item in items),
    ]

    def add(title: str, cells: list[str], first: bool) -> None:
        for row, cell in zip(rows, [title, *cells], strict=True):
            row.insert(0 if first else len(row), cell)

    if resource is not EVENTS:
        add(
            "NAME", [item.reference if mixed or "show-kind" in options else item.name for item in items], True
        )
    if "all-namespaces" in options and resource.namespaced:
        add("NAMESPACE", [item.namespace for item in items], True)
    if "label-columns" in options or "show-labels" in options:
        labels = [dig(item.manifest(cluster), "metadata.labels") or {} for item in items]
        for key in filter(None, ",".join(options.values("label-columns")).split(",")):
            add(key.rpartition("/")[2].upper(), [own.get(key, "") for own in labels], False)
        if "show-labels" in options:
            add("LABELS", [label_list(own) for own in labels], False)
    return table(rows["no-headers" in options :])


def _go_text(value: Any) -> str:
    """As Go's %v prints it."""
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{_go_text(inner)}' for key, inner in sorted(value.items()))}]"
    return f"[{' '.join(map(_go_text, value))}]" if isinstance(value, list) else jsonpath.as_text(value)


def _print_columns(request: Request, items: Sequence[Item], spec: str) -> None:
    titles, paths = [], []
    for column in spec.split(","):
        title, colon, path = column.partition(":")
        if not colon:
            raise error(f"unexpected custom-columns spec: {column}, expected <header>:<json-path-expr>")
        titles.append(title)
        paths.append(jsonpath.relaxed_path(path))
    rows = [
        [",".join(map(_go_text, jsonpath.select(path, manifest) or ["<none>"])) for path in paths]
        for manifest in (item.manifest(request.cluster) for item in items)
    ]
    if "no-headers" in request.options:
        request.report(table(rows))
    else:
        header, _, body = table([titles, *rows]).partition("\n")
        request.run.print(header)
        request.report(body)


def print_outcome(request: Request, item: Item, outcome: str) -> None:
    """What a verb has done to an object: a word for it, or the object if -o asks for that."""
    if "output" in request.options:
        print_items(request, [item.latest(request.cluster) or item], single=True)
    else:
        request.run.print(f"{item.reference} {outcome}{request.dry_run_note}")
