"""Play recorded episodes again, and fail if any scores differently."""

import argparse
from pathlib import Path

from oncall_env.cli.failures import Refusal
from oncall_env.common.version import VERSION
from oncall_env.evaluation.replay import Replay, replay
from oncall_env.evaluation.transcripts import BadTranscript, read_transcripts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an episodes.jsonl")


def run(arguments: argparse.Namespace) -> int:
    try:
        transcripts = read_transcripts(arguments.file)
    except BadTranscript as error:
        raise Refusal(str(error)) from error
    if on_twin := sum(each.backend == "twin" for each in transcripts):
        transcripts = [each for each in transcripts if each.backend != "twin"]
        if not transcripts:
            raise Refusal("episodes on the twin do not repeat exactly, so they cannot be replayed")
        print(f"Skipped for being from the twin, which does not repeat exactly: {on_twin}.")
    scored = [transcript for transcript in transcripts if transcript.task_score is not None]
    if not scored:
        raise Refusal(f"{arguments.file} holds no episode with a score")

    for version in sorted({transcript.version for transcript in scored} - {VERSION}):
        print(
            f"Recorded with version {version}, replayed with {VERSION}: episodes may differ between versions."
        )
    matches = 0
    for transcript in scored:
        outcome = replay(transcript)
        matches += outcome.same_score
        if differences := _differences(outcome):
            print(f"{transcript.label} seed {transcript.seed}: {'; '.join(differences)}")
    if len(scored) < len(transcripts):
        print(f"Skipped for having no score: {len(transcripts) - len(scored)}.")
    print(f"{matches} of {len(scored)} episodes scored the same.")
    return 0 if matches == len(scored) else 1


def _differences(outcome: Replay) -> list[str]:
    differences = []
    if not outcome.same_score:
        now = outcome.replayed.error or outcome.replayed.task_score
        differences.append(f"recorded score {outcome.recorded.task_score}, replayed {now}")
    if outcome.first_different_step is not None:
        differences.append(f"step {outcome.first_different_step} is the first to differ")
    return differences
