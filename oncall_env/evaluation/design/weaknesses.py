"""What a run got wrong on hosts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from oncall_env.causes import parse_cause
from oncall_env.common.protocol import Diagnose, RunCommand, Truth
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.faults.host.settings.table import ROWS
from oncall_env.tasks.specs import joinable

_MOST_NAMED = 8
_OVERUSE = 2  # times as often as in solved episodes, and at least once in each failure


@dataclass
class Weaknesses:
    met: Counter[str] = field(default_factory=Counter)  # episodes, by fault
    missed: Counter[str] = field(default_factory=Counter)
    confused: Counter[tuple[str, str]] = field(default_factory=Counter)  # the true cause, and what was said
    overused: dict[str, float] = field(default_factory=dict)  # uses in a failed episode, by tool

    def miss_rate(self, fault: str) -> float:
        """Drawn toward the run's own rate, so that one episode proves little."""
        usual = self.missed.total() / max(1, self.met.total())
        return (self.missed[fault] + usual) / (self.met[fault] + 1)

    def __str__(self) -> str:
        worst = sorted(self.missed, key=self.miss_rate, reverse=True)
        lists: dict[str, list[str]] = {
            "Faults missed": [f"{name} ({self.missed[name]} of {self.met[name]})" for name in worst],
            "Causes confused": [
                f"{true} taken for {said} ({n})" for (true, said), n in self.confused.most_common()
            ],
            "Tools overused": [
                f"{tool} ({uses:.1f} uses in a failure)" for tool, uses in self.overused.items()
            ],
        }
        return "\n".join(
            f"{title}: {', '.join(each[:_MOST_NAMED]) or 'none'}." for title, each in lists.items()
        )


def _by_task(truth: Truth) -> Truth:
    """A spec cannot name a settings fault, but only the task that draws it."""
    task = next((row.task for row in ROWS if row.name == truth.fault), truth.fault)
    return truth.model_copy(update={"fault": task})


def find_weaknesses(run: Iterable[Transcript]) -> Weaknesses:
    found, faults, episodes = Weaknesses(), joinable("test"), list[Transcript]()
    for episode in run:
        truths = [
            each
            for each in map(_by_task, episode.grade.truth if episode.grade else ())
            if each.fault in faults
        ]
        episodes += [episode] if truths else []
        found.met.update(each.fault for each in truths)
        if truths and not episode.solved:
            found.missed.update(each.fault for each in truths)
            wrong = [said for said in _diagnoses(episode) if said not in {each.error_type for each in truths}]
            found.confused.update((truths[0].error_type, said) for said in wrong)
    in_failures, in_successes = (
        _uses([e for e in episodes if e.solved == solved]) for solved in (False, True)
    )
    found.overused = {
        tool: uses
        for tool, uses in in_failures.items()
        if uses >= max(1, _OVERUSE * in_successes.get(tool, 0))
    }
    return found


def _diagnoses(episode: Transcript) -> Iterator[str]:
    for step in episode.steps:
        if isinstance(step.action, Diagnose) and not step.exit_code:
            yield str(parse_cause(step.action.error_type))


def _uses(episodes: Sequence[Transcript]) -> dict[str, float]:
    """Of each tool that opens a command line, per episode."""
    actions = [step.action for each in episodes for step in each.steps]
    lines = [
        action.command.removeprefix("sudo ").split() for action in actions if isinstance(action, RunCommand)
    ]
    counts = Counter(words[0] for words in lines if words and words[0].replace("-", "").isalnum())
    return {tool: count / len(episodes) for tool, count in counts.most_common()}
