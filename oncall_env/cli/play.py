"""Take the page yourself, in the terminal."""

import argparse
import sys
from contextlib import closing, suppress

from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from oncall_env.agents.replies import open_heredoc
from oncall_env.agents.verbs import USAGE, NoAction, read_action
from oncall_env.cli.choices import add_twin_argument, add_world_arguments, chosen_world
from oncall_env.common.difficulty import as_flags
from oncall_env.common.protocol import Action, Finish, Grade, Observation, Setup
from oncall_env.evaluation.transports import IN_WORKERS, on_twin

_HELP = {
    "any shell command": "you are root; triage has no shell",
    USAGE["read_log"]: "a service's latest log lines",
    USAGE["search_logs"]: "matching lines from all logs",
    USAGE["diagnose"]: "name the cause, once",
    USAGE["suggest_fix"]: "in triage, after the diagnosis; ends the episode",
    USAGE["finish"]: "end the episode and be graded",
    "help": "show this again; uses no step",
    "exit": "give up, and escalate",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "task", nargs="?", default="host", help="default: host, which does not tell what it drew"
    )
    parser.add_argument("--seed", type=int, help="default: drawn at random")
    add_world_arguments(parser)
    add_twin_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    setup = Setup(task_id=arguments.task, seed=arguments.seed, **chosen_world(arguments))
    console = Console(markup=False, highlight=False, emoji=False)
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` history and line editing)

    with closing((on_twin() if arguments.twin else IN_WORKERS).start(setup)) as episode:
        seen = episode.observation
        _show_page(console, seen)
        while seen.grade is None:
            _show_output(console, seen)
            seen = episode.step(_ask(console, seen))
        if seen.grade.end_reason == "out_of_steps":
            _show_output(console, seen)

    console.print(_report(seen.total_reward, seen.grade))
    again = f"{setup.task_id} --seed {seen.grade.seed} --split {setup.split} "
    again += as_flags(setup.difficulty, setup.dials) + " --twin" * arguments.twin
    console.print(f"The same incident again: oncall-env play {again}", style="dim", soft_wrap=True)
    return 0


def _ask(console: Console, seen: Observation) -> Action:
    while True:
        try:
            typed = _read_command(f"[{seen.steps_left} left] # ")
        except EOFError:
            typed = "exit"
            console.print(typed if sys.stdin.isatty() else "The input ended without a verdict.")
        if typed in ("exit", "quit"):
            return Finish(verdict="escalate")
        if typed == "help":
            _show_page(console, seen)
        elif typed:
            try:
                return read_action(typed)
            except NoAction as hint:
                console.print(str(hint), style="yellow")


def _read_command(prompt: str) -> str:
    lines = [_read_line(prompt)]
    while open_heredoc(lines) or lines[-1].endswith("\\"):
        lines.append(_read_line("> "))
    return "\n".join(lines).strip()


def _read_line(prompt: str) -> str:
    line = input(prompt).removesuffix("\r")
    if not sys.stdin.isatty():
        print(line)  # no terminal has echoed it
    return line


def _show_output(console: Console, seen: Observation) -> None:
    if seen.output:
        print(seen.output.removesuffix("\n"))
    if seen.exit_code:
        console.print(f"exit code {seen.exit_code}", style="red")


def _show_page(console: Console, seen: Observation) -> None:
    console.print(Panel(seen.task_description.strip(), title="You are paged", border_style="red"))
    table = Table.grid(Column(style="bold", no_wrap=True), Column(style="dim"), padding=(0, 2))
    for usage, effect in _HELP.items():
        table.add_row(usage, effect)
    console.print(table)
    console.print(f"Services: {', '.join(seen.available_services)}")


def _report(score: float, grade: Grade) -> Panel:
    outcome, colour = (
        ("Harmed", "red")
        if grade.harmed
        else ("Solved", "green")
        if grade.solved
        else ("Not solved", "yellow")
    )
    marks = Table.grid(padding=(0, 2))
    for name, value in grade.parts.items():
        marks.add_row(name, f"{value:5.2f}", Text("█" * round(value * 20), style=colour))
    for name, amount in grade.penalties.items():
        marks.add_row(name, f"{-amount:5.2f}", style="red")
    truth = [f"{cause.fault} ({cause.service}, {cause.error_type})" for cause in grade.truth]
    reasons = [f"- {reason}" for reason in grade.reasons]
    body = Group(*reasons, "", marks, "", f"What was wrong: {'; '.join(truth) or 'nothing'}")
    return Panel(body, title=f"{outcome}: score {score:.2f}", border_style=colour)
