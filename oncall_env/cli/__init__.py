"""The `oncall-env` command, with one module for each subcommand.

It may use every other package. A subcommand imports what is slow only once it runs.
"""

import argparse
import io
import sys
from collections.abc import Sequence

from oncall_env.cli import (
    audit,
    design,
    evaluate,
    export,
    mcp,
    play,
    replay,
    report,
    responder,
    serve,
    tasks,
    train,
    triage,
    twin,
)
from oncall_env.cli.failures import exit_status
from oncall_env.common.version import VERSION

_SUBCOMMANDS = {
    "serve": serve,
    "tasks": tasks,
    "play": play,
    "eval": evaluate,
    "mcp": mcp,
    "replay": replay,
    "report": report,
    "export": export,
    "design": design,
    "audit": audit,
    "twin": twin,
    "train": train,
    "triage": triage,
    "responder": responder,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="oncall-env", description="Page an agent, or yourself, and grade the repair.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    subparsers = parser.add_subparsers(required=True)
    for name, module in _SUBCOMMANDS.items():
        summary = (module.__doc__ or "").replace("%", "%%")  # argparse formats a `help` with %
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    return exit_status(parser.prog, lambda: arguments.run(arguments))
