"""A run of many episodes in a directory, which can be killed at any moment and taken up again."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.transcripts import EPISODES_FILE, Transcript, read_transcripts
from oncall_env.evaluation.transports import Transport


class Runs(Protocol):
    """A `Runner`, or anything else that plays for an agent."""

    @property
    def agent_name(self) -> str: ...

    @property
    def transport(self) -> Transport: ...

    def run_all(self, setups: list[Setup], concurrency: int, /) -> Generator[Transcript, None, None]:
        """Play the setups, so many at once, and yield a transcript for each. One may be listed twice."""


Spread = Callable[[Runs, list[Setup], int], Generator[Transcript, None, None]]


def in_this_process(runner: Runs, setups: list[Setup], concurrency: int) -> Generator[Transcript, None, None]:
    return runner.run_all(setups, concurrency)


class DirectoryTaken(Exception):
    """The directory belongs to another run."""


def evaluate(
    runner: Runs,
    setups: list[Setup],
    directory: Path,
    concurrency: int = 1,
    report: Callable[[Transcript], None] = lambda transcript: None,
    spread: Spread = in_this_process,
    settings: Mapping[str, Any] = {},
    report_reuse: Callable[[int], None] = lambda count: None,
    repeats: int = 1,
) -> list[Transcript]:
    """Play every setup until it has `repeats` scores in `directory`, and give the transcripts.

    `report` hears of each episode, old or new. `settings` are all that shapes the agent's replies. Scores
    from other settings are never reused.
    """
    path = directory / EPISODES_FILE
    with _sole_use(directory):
        done = _scored_so_far(path, runner, setups, repeats, settings)
        _rewrite(path, done.values())
        report_reuse(len(done))
        for transcript in done.values():
            report(transcript)
        # Round by round, so that a run that is cut short has covered its incidents evenly.
        waiting, numbers = list[Setup](), defaultdict[Setup, deque[int]](deque)
        for repeat, setup in product(range(repeats), setups):
            if (setup, repeat) not in done:
                waiting.append(setup)
                numbers[setup].append(repeat)
        with path.open("ab") as file, closing(spread(runner, waiting, concurrency)) as played:
            for bare in played:
                repeat = numbers[bare.setup].popleft()
                transcript = bare.model_copy(update={"settings": dict(settings), "repeat": repeat})
                file.write(transcript.line())
                file.flush()
                done[transcript.setup, repeat] = transcript
                report(transcript)
        # In the order asked for, so that the file does not depend on timing or interruptions.
        transcripts = [done[episode] for episode in product(setups, range(repeats))]
        _rewrite(path, transcripts)
    return transcripts


@contextmanager
def _sole_use(directory: Path) -> Iterator[None]:
    directory.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(directory / ".lock").acquire(blocking=False)
    except Timeout:
        raise DirectoryTaken(f"another run is writing to {directory}") from None
    with held:
        yield


def _scored_so_far(
    path: Path, runner: Runs, setups: list[Setup], repeats: int, settings: Mapping[str, Any]
) -> dict[tuple[Setup, int], Transcript]:
    found = read_transcripts(path, skip_torn_end=True) if path.exists() else []
    scored = {(each.setup, each.repeat): each for each in found if each.task_score is not None}
    asked = set(setups)
    for (setup, repeat), transcript in scored.items():
        if transcript.agent != runner.agent_name:
            difference = f"by the agent {transcript.agent}"
        elif transcript.version != runner.transport.version:
            difference = f"on version {transcript.version}"
        elif transcript.backend != runner.transport.backend:
            difference = f"on the {transcript.backend}"
        elif changed := _changes(transcript.settings, settings):
            difference = f"with {'; '.join(changed)}"
        elif setup not in asked:
            difference = f"with an episode that this one leaves out ({setup})"
        elif repeat >= repeats:
            difference = f"with --repeats {1 + max(number for _, number in scored)}"
        else:
            continue
        raise DirectoryTaken(f"{path} holds another run, {difference}; choose another directory")
    return scored


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    names = [name for name in {**then, **now} if then.get(name) != now.get(name)]
    return [
        f"{name} {then.get(name)}, which is now {now.get(name)}".replace("None", "unset") for name in names
    ]


def _rewrite(path: Path, transcripts: Iterable[Transcript]) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.writelines(transcript.line() for transcript in transcripts)
    draft.replace(path)
