"""Serve one episode over MCP on stdio, for a command-line agent."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from oncall_env.cli.choices import add_world_arguments, chosen_world
from oncall_env.cli.failures import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", default="host", help="default: %(default)s")
    parser.add_argument("--seed", type=int, help="default: drawn at random")
    add_world_arguments(parser)
    parser.add_argument("--url", help="a server to play on; default: play on this machine")
    parser.add_argument("--out", type=Path, metavar="DIR", help="add the transcript to episodes.jsonl there")
    parser.add_argument("--name", default="mcp", help="the agent's, in the transcript; default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.evaluation.remote import ServerError
    from oncall_env.evaluation.text_env import TextEnv
    from oncall_env.integrations.mcp_server import EpisodeServer

    with TextEnv(arguments.url, protocol="tools", out=arguments.out, agent=arguments.name) as env:
        try:
            env.reset(task_id=arguments.task, seed=arguments.seed, **chosen_world(arguments))
            return EpisodeServer(env).serve(_tell)
        except ServerError as error:
            raise Refusal(str(error)) from error


def _tell(text: str) -> None:
    with suppress(OSError):  # the client may have closed this pipe too
        print(text, file=sys.stderr, flush=True)
