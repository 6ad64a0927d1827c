"""kubectl's command line."""

from collections.abc import Iterator, Sequence
from functools import cache

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.kubectl.errors import Interrupted, KubectlError, error
from oncall_env.commands.cluster.kubectl.output import printing
from oncall_env.commands.cluster.kubectl.output.columns import table
from oncall_env.commands.cluster.kubectl.request import Request, Verb
from oncall_env.commands.cluster.kubectl.verbs import (
    about,
    apply,
    config,
    delete,
    describe,
    execute,
    get,
    logs,
    nodes,
    rollout,
    settings,
    top,
    wait,
)
from oncall_env.commands.options import HelpWanted, UsageError, dashed, parse
from oncall_env.commands.options import describe as describe_options
from oncall_env.commands.registry import Invocation, cluster_command

# Every answer comes at once, so any --request-timeout is kept.
_GLOBAL = "namespace|n= context= kubeconfig= server|s= request-timeout= help|h"
_FAMILIES = (get, describe, logs, top, execute, rollout, settings, apply, delete, nodes, wait, config, about)
_VERBS: dict[str, Verb] = {name: verb for family in _FAMILIES for name, verb in family.VERBS.items()}
_GROUPS = {name.split()[0] for name in _VERBS if " " in name}


@cache
def _spellings(spec: str) -> dict[str, tuple[str, bool]]:
    """Each option's long name, and whether it takes a value."""
    entries = (entry.partition("=") for entry in spec.split())
    return {
        dashed(name): (names.split("|")[0], bool(equals))
        for names, equals, _ in entries
        for name in names.split("|")
    }


def _as_getopt(spec: str, argv: Sequence[str], declined: set[str]) -> Iterator[str]:
    """Go's flags may also be written -o=json, --force=true and --wait=false."""
    for word in argv:
        spelling, equals, value = word.partition("=")
        if not equals or spelling not in _spellings(spec):
            yield word
            continue
        name, takes_value = _spellings(spec)[spelling]
        if takes_value:
            yield f"--{name}={value}"
        elif value.lower() in ("false", "f", "0"):
            declined.add(name)
        else:
            yield spelling if value.lower() in ("true", "t", "1") else word


def _verb_and_rest(argv: list[str]) -> tuple[str, list[str]]:
    """Global options may come before the verb, and between its words."""
    name, skipped = "", list[str]()
    while not name or name in _GROUPS:
        try:
            words = parse(_GLOBAL, argv, stop_at_operand=True).operands
        except UsageError:  # it may be the verb's own, as in `create -f`; if not, it is refused later
            break
        if not words:
            break
        skipped += argv[: len(argv) - len(words)]
        name, argv = f"{name} {words[0]}".lstrip(), words[1:]
    return name, skipped + argv


def _help(name: str) -> str:
    if verb := _VERBS.get(name):
        usage = f"kubectl {name} {verb.operands}".rstrip()
        lines = describe_options(f"{verb.spec} {_GLOBAL}")
        return f"{verb.summary}.\n\nUsage:\n  {usage} [options]\n\nOptions:\n{lines}"
    first_names = {verb: own for own, verb in reversed(_VERBS.items()) if own.startswith(name)}
    rows = [(f"  {own}", verb.summary) for verb, own in reversed(first_names.items())]
    return (
        f"kubectl controls the Kubernetes cluster manager.\n\nCommands:\n{table(rows)}\n"
        'Use "kubectl <command> --help" for more information about a given command.\n'
    )


def _run(run: Invocation, station: Workstation) -> None:
    argv, command, name = run.call.argv, [], ""
    if "--" in argv:
        argv, command = argv[: argv.index("--")], argv[argv.index("--") + 1 :]
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    try:
        name, argv = _verb_and_rest(argv)
        if name and name not in _VERBS and name not in _GROUPS:
            raise error(f'unsupported command "{name}" for "kubectl"\nSee \'kubectl --help\' for usage.')
        verb, declined = _VERBS.get(name), set[str]()
        spec = f"{verb.spec if verb else ''} {_GLOBAL}"
        options = parse(spec, list(_as_getopt(spec, argv, declined)))
        if not verb or "help" in options:
            raise HelpWanted(spec)
        if name != "exec":
            options.operands += command
        if options.operands and not verb.operands:
            raise UsageError(f"unexpected argument '{options.operands[0]}'")
        request = Request(run, station, options, declined, command)
        printing.check_format(request)
        verb.body(request)
    except HelpWanted:
        run.write(_help(name))
    except UsageError as problem:
        raise error(f"{problem}\nSee '{f'kubectl {name}'.strip()} --help' for usage.") from None


@cluster_command("kubectl")
def kubectl(run: Invocation, station: Workstation) -> None:
    try:
        _run(run, station)
    except Interrupted:
        run.exit_code = 1
    except KubectlError as failure:
        run.warn(str(failure))
        run.exit_code = 1
