"""What is printed at the end of a run."""

from statistics import fmean

from rich.table import Column, Table

from oncall_env.agents.completions import NoActionReason
from oncall_env.evaluation.transcripts import NoActions, Transcript

_REASONS: dict[str, str] = {
    NoActionReason.CUT_OFF: "cut off at the token limit (ONCALL_MAX_TOKENS, or a recipe's reply_tokens)",
    NoActionReason.FILTERED: "withheld by a content filter",
    NoActionReason.BAD_TOOL_CALL: "with a tool call that could not be used",
    NoActionReason.ONLY_THOUGHT: "with only a thought",
    NoActionReason.EMPTY: "empty",
    NoActionReason.UNREADABLE: "with text that is no action",
}


def run_table(transcripts: list[Transcript]) -> Table:
    has_model = any(each.replies for each in transcripts)
    names = ["episodes", "solved", "harmed", *["no action"] * has_model, "score", "steps", "errors"]
    columns = [Column(name, justify="right", no_wrap=True) for name in names]
    table = Table(Column("task", overflow="fold"), *columns, box=None, pad_edge=False)
    for label in dict.fromkeys(transcript.label for transcript in transcripts):
        figures = _figures([each for each in transcripts if each.label == label])
        table.add_row(label, *(figures.get(name, "-") for name in names))
    figures = _figures(transcripts)
    table.add_row("all", *(figures.get(name, "-") for name in names), style="bold")
    return table


def _figures(transcripts: list[Transcript]) -> dict[str, str]:
    """Means over the episodes that have a score: an error counts neither for nor against the agent."""
    scored = [
        (each.grade.solved, each.grade.harmed, each.task_score, len(each.steps))
        for each in transcripts
        if each.grade is not None and each.task_score is not None
    ]
    figures = {"episodes": str(len(transcripts)), "errors": str(len(transcripts) - len(scored))}
    if scored:
        solved, harmed, score, steps = map(fmean, zip(*scored, strict=True))
        figures |= {"solved": f"{solved:.0%}", "harmed": f"{harmed:.0%}"}
        figures |= {"score": f"{score:.3f}", "steps": f"{steps:.1f}"}
    if (share := NoActions.of(transcripts).share) is not None:
        figures["no action"] = f"{share:.0%}"
    return figures


def no_action_summary(transcripts: list[Transcript]) -> str:
    """How many replies held no action, and why. It is empty where all held one."""
    reasons, replies = NoActions.of(transcripts)
    lines = [f"  {count} {_REASONS.get(reason, reason)}" for reason, count in reasons.most_common()]
    return "\n".join([f"{reasons.total()} of {replies} replies held no action:", *lines]) if lines else ""
