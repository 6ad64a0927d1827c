"""The argocd command line: finding the subcommand, and reaching the server."""

import json

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.argocd import server
from oncall_env.commands.cluster.argocd.server import Fatal
from oncall_env.commands.cluster.argocd.verbs import VERBS, ArgoVerb
from oncall_env.commands.cluster.tabular import aligned
from oncall_env.commands.options import UsageError, describe, parse
from oncall_env.commands.registry import Invocation, cluster_command
from oncall_env.common.times import rfc3339

_VERSION = "v2.10.9+c071af8"
_FATAL = 20
_EVERYWHERE = "h|help grpc-web insecure"
_COMMANDS = [(f"  app {name} {verb.operands}", verb.summary) for name, verb in VERBS.items()]
_USAGE = "Usage:\n  argocd COMMAND [flags]\n\nAvailable Commands:\n" + aligned(
    [*_COMMANDS, ("  version", "Print version information")]
)


@cluster_command("argocd")
def argocd(run: Invocation, station: Workstation) -> None:
    try:
        _dispatch(run, station)
    except Fatal as error:
        run.warn(f'time="{rfc3339(station.clock.now)}" level=fatal msg={json.dumps(str(error))}')
        run.exit_code = _FATAL


def _next_word(argv: list[str]) -> tuple[str, list[str], bool]:
    """A subcommand's name, what follows it, and whether help was asked for before it."""
    options = parse(_EVERYWHERE, argv, stop_at_operand=True)
    word, *rest = options.operands or [""]
    return word, rest, "h" in options


def _dispatch(run: Invocation, station: Workstation) -> None:
    group, rest, wants_help = _next_word(run.call.argv)
    if wants_help or group in ("", "help"):
        run.write(_USAGE)
    elif group == "version":
        _version(run, station, rest)
    elif group != "app":
        raise UsageError(f"unsupported command '{group}'\n{_USAGE.rstrip()}")
    else:
        name, rest, wants_help = _next_word(rest)
        if wants_help or not name:
            run.write(_USAGE)
            run.exit_code = int(not wants_help)
        elif name in VERBS:
            _run_verb(run, station, name, VERBS[name], rest)
        else:
            raise UsageError(f"unsupported command 'app {name}'\n{_USAGE.rstrip()}")


def _run_verb(run: Invocation, station: Workstation, name: str, verb: ArgoVerb, argv: list[str]) -> None:
    run.options = parse(f"{verb.spec} {_EVERYWHERE}", argv)
    if "h" in run.options or len(run.operands) not in verb.counts:
        synopsis = f"argocd app {name} {verb.operands}".rstrip()
        run.write(f"{verb.summary}\n\nUsage:\n  {synopsis} [flags]\n\nFlags:\n{describe(verb.spec)}")
        run.exit_code = int("h" not in run.options)
        return
    _connect(run, station)
    run.reports = True
    verb.body(run, station)


def _connect(run: Invocation, station: Workstation) -> None:
    if not station.has_dns:
        name = server.address(station.cluster)
        run.sources.append(reason := f"dial tcp: lookup {name}: no such host")
        raise Fatal(f"Failed to establish connection to {name}:443: {reason}")


def _version(run: Invocation, station: Workstation, argv: list[str]) -> None:
    options = parse(f"client short {_EVERYWHERE}", argv)
    details = "" if "short" in options else "  GoVersion: go1.21.9\n  Compiler: gc\n  Platform: linux/amd64\n"
    run.write(f"argocd: {_VERSION}\n{details}")
    if "client" not in options:
        _connect(run, station)
        run.write(f"argocd-server: {_VERSION}\n{details}")
