"""Find the cause of a real incident from its alert and its logs, and propose a fix."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oncall_env.cli.failures import Refusal
from oncall_env.cli.responder import settings_from

if TYPE_CHECKING:
    from oncall_env.responder.store.views import Incident
    from oncall_env.responder.triage.state import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", type=Path, metavar="LOG", help="a file, a folder, or - for stdin")
    parser.add_argument("--alert", metavar="TEXT", help="what paged you")
    parser.add_argument("--baseline", type=Path, metavar="DIR", help="the same logs from a healthy time")
    parser.add_argument("--preset", choices=["oom", "db-pool"], help="a simulated incident, in place of logs")
    parser.add_argument("--runbooks", type=Path, metavar="DIR", help="your own, in Markdown")
    parser.add_argument("--platform", choices=["kubernetes", "systemd"], help="default: kubernetes")
    parser.add_argument("--json", action="store_true", help="print the whole report")


def run(arguments: argparse.Namespace) -> int:
    if arguments.preset and (arguments.logs or arguments.baseline):
        raise Refusal("--preset brings its own logs")
    if not arguments.preset and not (arguments.alert or "").strip():
        raise Refusal("give --alert TEXT and some logs, or --preset oom for a first try")
    if not (arguments.preset or arguments.logs) and sys.stdin.isatty():
        raise Refusal("name some logs, or pipe them in")
    settings = settings_from(runbooks=arguments.runbooks, platform=arguments.platform)
    with _case(arguments) as case:
        from oncall_env.responder.assembly import triage_from
        from oncall_env.responder.service.responder import Responder

        incident = Responder(settings, triage_from(settings)).advise(
            replace(case, platform=settings.platform)
        )
    for warning in incident.warnings:
        print(f"oncall-env: {warning}", file=sys.stderr)
    print(incident.model_dump_json(indent=2, ensure_ascii=True) if arguments.json else _for_reading(incident))
    return 0


@contextmanager
def _case(arguments: argparse.Namespace) -> Iterator["Case"]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    from oncall_env.responder.reading.files import STDIN, files_at, logs_in
    from oncall_env.responder.triage.state import Case

    if arguments.preset:
        from oncall_env.responder.simulated.presets import preset

        case = preset(arguments.preset)
        yield replace(case, alert=arguments.alert or case.alert)
        return
    files = files_at(arguments.logs or [STDIN])
    healthy = files_at([arguments.baseline] if arguments.baseline else [])
    size = sum(file.stat().st_size for file in (*files, *healthy) if file != STDIN)
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=size or None)
        logs, baseline = (
            logs_in(each, lambda read: progress.advance(task, read)) for each in (files, healthy)
        )
        yield Case(arguments.alert, logs, baseline)


def _for_reading(incident: "Incident") -> str:
    remedy, lines = incident.remediation, [incident.headline]
    for each in incident.evidence:
        lines += ["", f"{each.file}:{each.line} ({each.count} like it; {each.why})", f"    {each.text}"]
    if incident.reason:
        lines += ["", f"Escalate to a person: {incident.reason}. No command is proposed."]
    else:
        lines += ["", f"{remedy.action}. {remedy.advice}", *(f"    {command}" for command in remedy.commands)]
    if remedy.risky:
        lines.append("These commands change the system. Read them before you run them.")
    if remedy.runbook:
        lines.append(f"Runbook: {remedy.runbook}")
    return "\n".join([*lines, *incident.references])
