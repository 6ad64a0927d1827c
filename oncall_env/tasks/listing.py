"""The catalogue as it is published, by `GET /tasks` and `oncall-env tasks`."""

from typing import Any

from oncall_env.causes import Cause
from oncall_env.common.protocol import ACTIONS, Split
from oncall_env.faults.fault import SCENARIOS
from oncall_env.tasks.catalogue import Task, catalogue


def task_entries(split: Split = "test") -> list[dict[str, Any]]:
    return [
        {
            "task_id": task.task_id,
            "kind": task.kind,
            "tier": task.tier,
            "held_out": task.held_out,
            "description": task.description,
            "max_steps": task.max_steps,
            "aliases": list(task.aliases),
        }
        for task in catalogue(split)
    ]


def listing() -> dict[str, Any]:
    return {
        "tasks": task_entries(),
        "error_types": [cause.value for cause in Cause],
        "action_schema": ACTIONS.json_schema(),
    }


def markdown_catalogue() -> str:
    lines = [
        "# Catalogue",
        "",
        "`oncall-env tasks --markdown` prints this page. A task in *italics* is held out for `test`.",
    ]
    tasks = [task for task in catalogue() if task.kind != "mix"]
    for tier in dict.fromkeys(task.tier for task in tasks):
        lines += [
            "",
            f"## Tier `{tier}`",
            "",
            "| Id | Pages | `error_type` | What is wrong |",
            "|---|---|---|---|",
        ]
        lines += [_row(task) for task in tasks if task.tier == tier]
    return "".join(f"{line}\n" for line in lines)


def _row(task: Task) -> str:
    scenario, name = SCENARIOS[task.task_id], f"*`{task.task_id}`*" if task.held_out else f"`{task.task_id}`"
    pages = (
        "any"
        if scenario.verdict == "false_alarm"
        else ", ".join(page.name.lower() for page in scenario.pages)
    )
    cause = f"`{scenario.cause}`" if hasattr(scenario, "cause") else "varies"
    return f"| {' '.join([name, *task.aliases])} | {pages} | {cause} | {task.description} |"
