"""The subcommands of `argocd app`."""

from collections.abc import Callable
from typing import NamedTuple

from oncall_env.cluster import operations
from oncall_env.cluster.objects import Application, Sync
from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.argocd import health, server, views
from oncall_env.commands.cluster.argocd.health import ResourceHealth
from oncall_env.commands.cluster.argocd.manifests import resources
from oncall_env.commands.cluster.argocd.server import Fatal
from oncall_env.commands.options import UsageError, dashed
from oncall_env.commands.registry import Invocation
from oncall_env.common.units import HOUR, MINUTE

_POLL_SECONDS = 5
_PATIENCE = 5 * MINUTE  # nobody can press Ctrl-C


def _choice(run: Invocation, key: str, *allowed: str) -> str:
    value = run.options.value(key)
    if key in run.options and value not in allowed:
        raise UsageError(f"unsupported value '{value}' for {dashed(key)}: use {' or '.join(allowed)}")
    return value


def _named(run: Invocation, station: Workstation) -> Application:
    return server.application(station.cluster, run.operands[0])


def _list(run: Invocation, station: Workstation) -> None:
    cluster, output = station.cluster, _choice(run, "o", "wide", "name")
    apps = [cluster.applications[name] for name in sorted(cluster.applications)]
    if output == "name":
        run.stdout += [f"{server.NAMESPACE}/{app.name}\n" for app in apps]
    else:
        run.write(views.listing(cluster, apps, wide=output == "wide"))


def _get(run: Invocation, station: Workstation) -> None:
    _choice(run, "o", "wide")
    cluster, app = station.cluster, _named(run, station)
    run.print(views.summary(cluster, app))
    if "show-operation" in run.options:
        run.print(views.operation(app.history[-1]))
    run.write(views.resource_table(cluster, app))


def _history(run: Invocation, station: Workstation) -> None:
    app = _named(run, station)
    if _choice(run, "o", "wide", "id") == "id":
        run.stdout += [f"{entry.id}\n" for entry in app.history]
    else:
        run.write(views.history(app))


def _diff(run: Invocation, station: Workstation) -> None:
    app, fails = _named(run, station), _choice(run, "exit-code", "", "true", "false") != "false"
    for resource in resources(station.cluster, app, server.commit(app, run.options.value("revision"))):
        if resource.live != resource.target:
            run.write(views.difference(resource))
            run.exit_code = int(fails)


def _manifests(run: Invocation, station: Workstation) -> None:
    app, live = _named(run, station), _choice(run, "source", "git", "live") == "live"
    for resource in resources(station.cluster, app, server.commit(app, run.options.value("revision"))):
        if lines := resource.live if live else resource.target:
            run.print("\n".join(["---", *lines, ""]))


def _apply(run: Invocation, station: Workstation, app: Application, target: Sync) -> None:
    cluster, dry_run = station.cluster, "dry-run" in run.options
    messages = [views.applied(item) + " (dry run)" * dry_run for item in resources(cluster, app, target)]
    if not dry_run:
        try:
            operations.sync(cluster, app.name, target)
        except operations.Refused as refusal:
            raise Fatal(f"Operation has completed with phase: Failed: {refusal}") from None
    app = cluster.applications[app.name]
    run.print(views.summary(cluster, app))
    run.print(views.operation(target._replace(time=cluster.now), dry_run))
    run.write(views.resource_table(cluster, app, messages))


def _sync(run: Invocation, station: Workstation) -> None:
    for name in run.operands:
        app = server.application(station.cluster, name)
        _apply(run, station, app, server.commit(app, run.options.value("revision")))


def _rollback(run: Invocation, station: Workstation) -> None:
    app, number = _named(run, station), None
    for text in run.operands[1:]:
        if not (text.isascii() and text.isdecimal() and len(text) < 19):
            raise Fatal(f'strconv.Atoi: parsing "{text}": invalid syntax')
        number = int(text)
    _apply(run, station, app, server.deployment(app, number))


def _wait(run: Invocation, station: Workstation) -> None:
    app, options = _named(run, station), run.options
    everything = not options.last_of("health", "sync", "operation")

    def has_arrived() -> bool:
        healthy = health.of_application(station.cluster, app) is ResourceHealth.HEALTHY
        return (healthy or not (everything or "health" in options)) and (
            views.is_synced(station.cluster, app) or not (everything or "sync" in options)
        )

    seconds = min(options.integer("timeout", 0) or _PATIENCE, HOUR)
    while seconds > 0 and not has_arrived():
        run.wait(min(seconds, _POLL_SECONDS))
        seconds -= _POLL_SECONDS
    _get(run, station)
    if not has_arrived():
        raise Fatal(f'timed out waiting for app "{app.name}" to match desired state')


class ArgoVerb(NamedTuple):
    body: Callable[[Invocation, Workstation], None]
    operands: str
    counts: range  # how many operands it takes
    spec: str
    summary: str


_ONE = range(1, 2)
# Nothing is cached, a sync takes no time, and no resource ever leaves git, so these change nothing.
_FRESH, _APPLY = "refresh hard-refresh", "prune timeout="
VERBS = {
    "diff": ArgoVerb(
        _diff, "APPNAME", _ONE, f"revision= exit-code=? {_FRESH}", "Compare the live state (<) with git (>)"
    ),
    "get": ArgoVerb(_get, "APPNAME", _ONE, f"o|output= show-operation {_FRESH}", "Get application details"),
    "history": ArgoVerb(_history, "APPNAME", _ONE, "o|output=", "Show application deployment history"),
    "list": ArgoVerb(_list, "", range(1), "o|output=", "List applications"),
    "manifests": ArgoVerb(
        _manifests, "APPNAME", _ONE, "revision= source=", "Print manifests of an application"
    ),
    "rollback": ArgoVerb(
        _rollback,
        "APPNAME [ID]",
        range(1, 3),
        _APPLY,
        "Go back to an entry of the history, or to the previous",
    ),
    "sync": ArgoVerb(
        _sync, "APPNAME...", range(1, 100), f"revision= dry-run async {_APPLY}", "Sync to what git holds"
    ),
    "wait": ArgoVerb(
        _wait, "APPNAME", _ONE, "health sync operation timeout=", "Wait until synced and healthy"
    ),
}
