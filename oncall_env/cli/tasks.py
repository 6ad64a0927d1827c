"""List the tasks."""

import argparse
import json

from rich.console import Console
from rich.table import Column, Table

from oncall_env.tasks.catalogue import catalogue
from oncall_env.tasks.listing import listing, markdown_catalogue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print what GET /tasks returns")
    form.add_argument("--markdown", action="store_true", help="print the catalogue, with each task's cause")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        print(json.dumps(listing(), indent=2))
        return 0
    if arguments.markdown:
        print(markdown_catalogue(), end="")
        return 0
    table = Table(
        Column("task", style="bold", no_wrap=True),
        "alias",
        "kind",
        "steps",
        "description",
        box=None,
        pad_edge=False,
    )
    for task in catalogue():
        description = task.description + " Held out for the split test." * task.held_out
        table.add_row(task.task_id, " ".join(task.aliases), task.kind, str(task.max_steps), description)
    Console(markup=False, highlight=False).print(table)
    return 0
