"""The config agent's command line. Only a host that has the agent has it on the PATH."""

import difflib

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs import config_agent

_USAGE = """expected one of these commands
  apply [-n|--dry-run]  make the managed files match their templates, or only show how they differ
  files                 list the managed files and their templates
  facts                 show this host's facts
  vars                  show each variable's value on this host"""
_MOST_LINES = 2000  # that are compared in one file


@command(config_agent.EXECUTABLE, "n|dry-run", directory=None, usage_status=2, reports=True)
def converge(run: Invocation) -> None:
    host = run.host
    if not host.site.operations.agent_source:
        raise UsageError("not installed on this host")
    try:
        match run.operands:
            case ["apply"] if "n" in run.options:
                _dry_run(run)
            case ["apply"]:
                for line in config_agent.apply(host):
                    run.print(line)
            case ["files"]:
                for each in config_agent.managed_files(host):
                    run.print(f"{each.path} <- {each.template}")
            case ["facts" | "vars" as what]:
                is_facts = what == "facts"
                values = (
                    config_agent.values_in(host, config_agent.FACTS)
                    if is_facts
                    else config_agent.variables(host)
                )
                run.write("".join(f"{name}: {value}\n" for name, value in sorted(values.items())))
            case _:
                raise UsageError(_USAGE)
    except config_agent.AgentError as error:
        run.fail(f"error: {error}")


def _dry_run(run: Invocation) -> None:
    changes = config_agent.drift(run.host)
    for file, *texts in changes:
        found, wanted = (str(text).splitlines()[:_MOST_LINES] for text in texts)
        run.spend(effort=len(found) * len(wanted))
        for line in difflib.unified_diff(found, wanted, file.path, file.template, n=1, lineterm=""):
            run.print(line)
    run.print(f"dry run: {len(changes)} would change")
