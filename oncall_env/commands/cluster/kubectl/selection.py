"""Finding the objects that a command line names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncall_env.cluster.objects import Pod, Service, Workload
from oncall_env.commands.cluster.kubectl.api import changes, derived, resources, selectors
from oncall_env.commands.cluster.kubectl.api.decoding import Field
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest, dig
from oncall_env.commands.cluster.kubectl.api.resources import Item, Resource, resource_named
from oncall_env.commands.cluster.kubectl.errors import Invalid, KubectlError, error, from_server
from oncall_env.commands.cluster.kubectl.output.documents import load
from oncall_env.commands.cluster.kubectl.request import Request


class Query(NamedTuple):
    resource: Resource
    name: str = ""  # empty for all of them
    namespace: str = ""  # where a file gives one


def read_file(request: Request, name: str) -> str:
    try:
        return request.run.read(name).data.decode(errors="replace")
    except FileNotFoundError:
        raise error(f'the path "{name}" does not exist') from None
    except OSError as problem:
        raise error(f"read {name}: {str(problem.strerror).lower()}") from None


def documents(request: Request) -> Iterator[tuple[Item, Manifest]]:
    """The manifests in the files of -f, each with an item that has no source yet."""
    for name in request.options.values("filename"):
        shown = "STDIN" if name == "-" else name
        try:
            for root in map(Field, load(read_file(request, name))):
                for manifest in root["items"].entries() if root["kind"].value == "List" else [root]:
                    yield _named_in(request, manifest), manifest.value
        except ValueError as problem:
            raise error(f"error parsing {shown}: {problem}") from None
        except Invalid as problem:
            raise error(
                f'error validating "{shown}": error validating data: {str(problem).lstrip(": ")}'
            ) from None


def _named_in(request: Request, manifest: Field) -> Item:
    for path in ("apiVersion", "kind", "metadata.name"):
        if not manifest[path].read(""):
            raise Invalid(path, "Required value")
    kind, version = manifest["kind"].value, manifest["apiVersion"].value
    resource = next((r for r in resources.RESOURCES if (r.kind, r.api_version) == (kind, version)), None)
    if not resource:
        raise error(f'resource mapping not found: no matches for kind "{kind}" in version "{version}"')
    namespace = manifest["metadata.namespace"].read("") or request.namespace
    if "namespace" in request.options and namespace != request.namespace:
        raise error(
            f'the namespace from the provided object "{namespace}" does not match the namespace '
            f"\"{request.namespace}\". You must pass '--namespace={namespace}' to perform this operation."
        )
    return Item(resource, manifest["metadata.name"].value, namespace if resource.namespaced else "", None)


def queries(request: Request, words: Sequence[str]) -> list[Query]:
    """From TYPE[,TYPE] [NAME...], or TYPE/NAME..., or else the files of -f."""
    if "filename" in request.options:
        if words:
            raise error(
                "when paths, URLs, or stdin is provided as input, you may not specify resource arguments"
            )
        return [Query(item.resource, item.name, item.namespace) for item, _ in documents(request)]
    if not words:
        raise error('You must specify the type of resource. Use "kubectl api-resources" for a complete list.')
    if "" in words or any(word.endswith("/") for word in words):
        raise error("resource name may not be empty")
    if any("/" in word for word in words):
        if "/" not in words[0]:
            raise error(
                "there is no need to specify a resource type as a separate argument when passing arguments "
                "in resource/name form (e.g. 'kubectl get resource/<resource_name>' instead of 'kubectl get "
                "resource resource/<resource_name>'"
            )
        if any(word.count("/") != 1 for word in words):
            raise error("arguments in resource/name form must have a single resource and name")
        return [Query(resource_named(kind), name) for kind, name in (word.split("/") for word in words)]
    kinds = [resources.ALL if kind == "all" else [resource_named(kind)] for kind in words[0].split(",")]
    unique = dict.fromkeys(resource for group in kinds for resource in group)
    return [Query(resource, name) for resource in unique for name in words[1:] or [""]]


def listed(request: Request, resource: Resource) -> list[Item]:
    """Those in the namespace that the selectors match."""
    cluster, options, namespace = request.cluster, request.options, request.namespace
    items = resource.items(cluster)
    if resource.namespaced and "all-namespaces" not in options:
        items = [item for item in items if item.namespace == namespace]
    if "selector" in options or "field-selector" in options:
        labels = selectors.by_labels(options.value("selector"))
        fields = selectors.by_fields(options.value("field-selector"), resource)
        manifests = ((item, item.manifest(cluster)) for item in items)
        items = [item for item, own in manifests if labels(dig(own, "metadata.labels") or {}) and fields(own)]
    return items


def named(request: Request, query: Query) -> Item:
    namespace = (query.namespace or request.namespace) if query.resource.namespaced else ""
    wanted = Item(query.resource, query.name, namespace, None)
    if item := wanted.latest(request.cluster):
        return item
    changes.require_namespace(request.cluster, namespace)
    raise from_server("NotFound", f"{wanted.quoted} not found")


def _has_selector(request: Request) -> bool:
    return bool(request.options.value("selector") or request.options.value("field-selector"))


def find(request: Request, asked: Sequence[Query]) -> list[Item]:
    """A name that is not found is reported, and the others are still returned."""
    request.connect()
    items = []
    for query in asked:
        if not query.name:
            items += listed(request, query.resource)
            continue
        if _has_selector(request) or "all" in request.options:
            raise error("name cannot be provided when a selector is specified")
        if "all-namespaces" in request.options and query.resource.namespaced:
            raise error("a resource cannot be retrieved by name across all namespaces")
        try:
            items.append(named(request, query))
        except KubectlError as failure:
            if "ignore-not-found" not in request.options:
                request.complain(failure)
    return items


def targets(request: Request, words: Sequence[str]) -> list[Item]:
    """For a verb that changes things, and so takes a whole type only with --all or a selector."""
    asked = queries(request, words)
    if "all" in request.options and _has_selector(request):
        raise error("setting 'all' parameter but found a non empty selector.")
    if not (all(query.name for query in asked) or "all" in request.options or _has_selector(request)):
        raise error("resource(s) were provided, but no name was specified")
    return find(request, asked)


def say_none_found(request: Request, namespaced: bool = True) -> None:
    if not request.run.exit_code and "ignore-not-found" not in request.options:
        within = namespaced and "all-namespaces" not in request.options
        request.run.warn(
            f"No resources found in {request.namespace} namespace." if within else "No resources found"
        )


def pods_of(request: Request, item: Item) -> list[Pod]:
    """The pods behind an object. The first is the one that `logs` and `exec` choose."""
    cluster, source = request.cluster, item.source
    if isinstance(source, Pod):
        return [source]
    if isinstance(source, Workload):
        pods = cluster.pods[source.name]
    elif isinstance(source, derived.ReplicaSet):
        pods = source.pods
    elif isinstance(source, Service):
        pods = derived.backends(cluster, source) or cluster.pods.get(source.selects, ())
    else:
        raise error(
            f"cannot find the pods of {item.reference}: selector for {item.resource.kind} not implemented"
        )
    return sorted(pods, key=lambda pod: (not pod.node, not pod.ready, -pod.restarts, pod.created, pod.name))


def pod_or_owner(request: Request, word: str) -> Item:
    """From POD or TYPE/NAME."""
    return named(request, queries(request, [word if "/" in word else f"pod/{word}"])[0])
