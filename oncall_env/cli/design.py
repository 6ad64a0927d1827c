"""Name a run's weaknesses, and write new incidents that aim at them."""

import argparse
import sys
from pathlib import Path

from oncall_env.cli.choices import endpoint_for, positive, read_run
from oncall_env.cli.failures import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="RUN", help="a directory of eval's, or a file")
    parser.add_argument("--count", type=positive, default=10, help="default: %(default)s")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the specs go")
    parser.add_argument("--model", help="let this model propose; default: search without one")
    parser.add_argument("--seed", type=int, default=0, help="of the search; default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.agents.completions import EndpointError
    from oncall_env.evaluation.design.designer import design
    from oncall_env.evaluation.design.weaknesses import find_weaknesses
    from oncall_env.tasks.specs import spec_files, write_spec

    weaknesses = find_weaknesses(read_run(arguments.source))
    if not weaknesses.missed:
        raise Refusal(f"{arguments.source} holds no failed repair on a host, so there is nothing to aim at")
    model = endpoint_for(arguments.model) if arguments.model else None
    arguments.out.mkdir(parents=True, exist_ok=True)
    if spec_files(arguments.out):
        raise Refusal(f"{arguments.out} holds specs already; choose another directory")
    print(weaknesses, flush=True)
    written = 0
    try:
        for spec, account in design(weaknesses, arguments.count, arguments.seed, model):
            print(account, file=sys.stderr)
            if spec:
                write_spec(spec, arguments.out)
                written += 1
    except EndpointError as error:
        print(error, file=sys.stderr)
    print(f"Wrote {written} of {arguments.count} specs to {arguments.out}.")
    return 0 if written == arguments.count else 1
