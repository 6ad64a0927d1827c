"""scale and set."""

import re
from collections.abc import Callable

from oncall_env.cluster.objects import Pod, PodTemplate, Workload
from oncall_env.commands.cluster.kubectl import selection
from oncall_env.commands.cluster.kubectl.api import changes
from oncall_env.commands.cluster.kubectl.api.resources import DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, Item
from oncall_env.commands.cluster.kubectl.errors import error, from_server, unmodelled
from oncall_env.commands.cluster.kubectl.output.printing import print_outcome
from oncall_env.commands.cluster.kubectl.quantities import amount
from oncall_env.commands.cluster.kubectl.request import CHANGING, SELECTING, Request, Verb
from oncall_env.common.globs import matches_glob


def scale(request: Request) -> None:
    if "replicas" not in request.options:
        raise error('required flag(s) "replicas" not set')
    replicas, expected = (
        request.options.integer("replicas", 0),
        request.options.integer("current-replicas", -1),
    )
    if replicas < 0:
        raise error("The --replicas=COUNT flag is required, and COUNT must be greater than or equal to 0")
    items = selection.targets(request, request.operands)
    if not items:
        raise error("no objects passed to scale")
    for item in items:
        with request.carrying_on():
            if item.resource is REPLICA_SETS:
                raise from_server("Forbidden", f"{item.quoted} is forbidden: scale its deployment")
            if item.resource not in (DEPLOYMENTS, STATEFUL_SETS):
                raise from_server("NotFound", "the server could not find the requested resource")
            if expected not in (-1, item.source.replicas):
                raise error(f"Expected replicas to be {expected}, was {item.source.replicas}")
            changes.put(request.cluster, item, item.source._replace(replicas=replicas))
            print_outcome(request, item, "scaled")


def split_pairs(words: list[str]) -> tuple[list[str], list[str]]:
    """The words that name objects, and the KEY=VALUE or KEY- that follow them."""
    is_pair = ["=" in word or word.endswith("-") for word in words]
    first = is_pair.index(True) if any(is_pair) else len(words)
    if not all(is_pair[first:]):
        raise error(f"all resources must be specified before changes: {words[is_pair.index(False, first)]}")
    return words[:first], words[first:]


def _check_container(pattern: str, name: str) -> None:
    if not matches_glob(name, pattern):
        raise error(f'unable to find container named "{pattern}"')


def _change(
    request: Request, words: list[str], outcome: str, change: Callable[[str, PodTemplate], PodTemplate]
) -> None:
    """As in the real one, an object that is already so is not mentioned."""
    for item in selection.targets(request, words):
        with request.carrying_on():
            if not isinstance(item.source, Workload):
                with changes.admitting(item):
                    raise unmodelled("spec")
            _check_container(request.options.value("containers", "*"), item.name)
            changed = item.source._replace(template=change(item.name, item.source.template))
            if changes.put(request.cluster, item, changed) or "output" in request.options:
                print_outcome(request, item, outcome)


def set_image(request: Request) -> None:
    words, pairs = split_pairs(request.operands)
    if not pairs:
        raise error("at least one image update is required")
    for pair in pairs:
        if not re.fullmatch(r"[^=]+=\S+", pair):
            raise error(f"invalid image format: {pair}")

    def change(name: str, template: PodTemplate) -> PodTemplate:
        for pair in pairs:
            container, _, image = pair.partition("=")
            _check_container(container, name)
            template = template._replace(image=image)
        return template

    _change(request, words, "image updated", change)


def _list_env(request: Request, item: Item) -> None:
    if not isinstance(item.source, Workload | Pod):
        raise error(f"{item.quoted} has no environment to list")
    container = item.source.workload if isinstance(item.source, Pod) else item.name
    _check_container(request.options.value("containers", "*"), container)
    variables = "".join(f"{name}={value}\n" for name, value in item.source.template.env.items())
    request.report(f"# {item.resource.kind} {item.name}, container {container}\n{variables}")


def set_env(request: Request) -> None:
    words, pairs = split_pairs(request.operands)
    pairs += request.options.values("env")
    if "list" in request.options:
        if pairs:
            raise error("--list cannot be combined with changes")
        for item in selection.targets(request, words):
            _list_env(request, item)
        return
    if not pairs:
        raise error("at least one environment variable must be provided")
    for pair in pairs:
        if not re.fullmatch(r"[-._a-zA-Z][-._a-zA-Z0-9]*(=.*|-)", pair, re.DOTALL):
            raise error(f"environment variables must be of the form key=value, but is {pair!r}")
    added = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    removed = {pair[:-1] for pair in pairs if "=" not in pair}

    def change(name: str, template: PodTemplate) -> PodTemplate:
        for key, value in added.items():
            if "overwrite" in request.declined and template.env.get(key, value) != value:
                raise error(f"'{key}' already has a value ({template.env[key]}), and --overwrite is false")
        return template._replace(env={k: v for k, v in {**template.env, **added}.items() if k not in removed})

    _change(request, words, "env updated", change)


def set_resources(request: Request) -> None:
    amounts = {}
    for option in ("limits", "requests"):
        for pair in filter(None, request.options.value(option).split(",")):
            resource, equals, text = pair.partition("=")
            if not equals:
                raise error(f"Invalid argument syntax {pair}, expected <resource>=<value>")
            if resource not in ("cpu", "memory"):
                raise error(f'unsupported resource "{resource}": this cluster has cpu and memory')
            try:
                amounts[f"{resource}_{option[:-1]}"] = amount(resource, text)
            except ValueError as problem:
                raise error(str(problem)) from None
    if not amounts:
        raise error("you must specify an update to requests or limits (in the form of --requests/--limits)")
    _change(
        request,
        request.operands,
        "resource requirements updated",
        lambda _, old: old.with_resources(**amounts),
    )


_COMMON, _OBJECT = f"all {SELECTING} {CHANGING}", "(TYPE NAME | TYPE/NAME)"
VERBS = {
    "scale": Verb(
        scale,
        f"replicas= current-replicas= {_COMMON}",
        _OBJECT,
        "Set a new size for a deployment or stateful set",
    ),
    "set image": Verb(set_image, _COMMON, f"{_OBJECT} CONTAINER=IMAGE", "Update the image of a pod template"),
    "set env": Verb(
        set_env,
        f"list env|e= containers|container|c= overwrite {_COMMON}",
        f"{_OBJECT} [KEY=VALUE | KEY-]...",
        "Update environment variables on a pod template",
    ),
    "set resources": Verb(
        set_resources,
        f"limits= requests= containers|container|c= {_COMMON}",
        _OBJECT,
        "Update resource requests and limits on a pod template",
    ),
}
