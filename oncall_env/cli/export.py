"""Write the solved episodes of runs as a chat data set, one JSON line of messages each."""

import argparse
import json
import sys
from pathlib import Path

from oncall_env.cli.choices import read_run
from oncall_env.cli.failures import Refusal
from oncall_env.evaluation.transcripts import EPISODES_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a directory of eval's, or a file")
    parser.add_argument(
        "--replies",
        choices=["answers", "thoughts", "actions"],
        default="answers",
        help="the model's answers (the default), those with its thoughts, or the bare actions",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: the standard output")


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.training.demonstrations import as_chat, is_worth_imitating

    paths = dict.fromkeys(
        (path / EPISODES_FILE if path.is_dir() else path).resolve() for path in arguments.runs
    )
    if arguments.out and arguments.out.resolve() in paths:
        raise Refusal(f"{arguments.out} holds the transcripts; choose another file")
    episodes = [each for path in paths for each in read_run(path)]
    if not (solved := list(filter(is_worth_imitating, episodes))):
        raise Refusal("none of the episodes was solved within its steps, so there is nothing to export")
    lines = [f"{json.dumps(as_chat(each, arguments.replies))}\n" for each in solved]
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text("".join(lines), encoding="utf-8")
    else:
        sys.stdout.writelines(lines)
    print(f"Exported {len(solved)} of {len(episodes)} episodes: those that were solved.", file=sys.stderr)
    if held_out := sum(each.split == "test" for each in solved):
        print(f"{held_out} are from the split `test`. Training on them spoils it.", file=sys.stderr)
    return 0
