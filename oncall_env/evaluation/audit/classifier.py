"""The second leak check: the words of the first observation tell no more than the page does."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncall_env.common.protocol import Observation
from oncall_env.common.rng import stream
from oncall_env.evaluation.audit.report import Guess
from oncall_env.faults.pages import Page

SHUFFLES = 1999
_PAGES = {alert: page.name for page in Page for alert, _ in (*page.value.train, *page.value.test)}


class Sample(NamedTuple):
    seed: int
    page: str
    words: frozenset[str]
    label: str

    @classmethod
    def of(cls, seed: int, first: Observation, label: str) -> "Sample":
        words = re.findall(r"\w+", " ".join(map(str, first.model_dump().values())))
        page = next((_PAGES[word] for word in words if word in _PAGES), "")
        return cls(seed, page, frozenset(words), label)


class NaiveBayes:
    """Over whether each word is there, with every label as likely as any other."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        everywhere = Counter(word for sample in samples for word in sample.words)
        usual = {word: count / len(samples) for word, count in everywhere.items() if 1 < count < len(samples)}
        self._with_none: dict[str, float] = {}  # the log-likelihood of a text with none of the words
        self._weights: dict[str, dict[str, float]] = {}  # what each word adds to that
        for label, size in sorted(Counter(sample.label for sample in samples).items()):
            counts = Counter(word for sample in samples if sample.label == label for word in sample.words)
            # Smoothing toward a word's usual rate keeps a label with few samples from losing by default.
            rates = {word: (counts[word] + rate) / (size + 1) for word, rate in usual.items()}
            self._with_none[label] = math.fsum(math.log(1 - rate) for rate in rates.values())
            self._weights[label] = {word: math.log(rate / (1 - rate)) for word, rate in rates.items()}

    def guess(self, words: frozenset[str]) -> str:
        def likelihood(label: str) -> float:
            return self._with_none[label] + math.fsum(self._weights[label].get(word, 0) for word in words)

        return max(self._weights, key=likelihood)


def try_to_guess(kind: str, question: str, samples: Sequence[Sample]) -> Guess | None:
    """Learn from half of the seeds and guess the rest. Chance is how those guesses do on shuffled labels."""
    pages = list(_guesses_by_page(samples))
    if not pages:
        return None
    rng, accuracy = stream("shuffles"), _accuracy(pages)
    by_chance = [
        _accuracy([(guesses, rng.sample(labels, len(labels))) for guesses, labels in pages])
        for _ in range(SHUFFLES)
    ]
    return Guess(
        kind=kind,
        question=question,
        observations=sum(len(labels) for _, labels in pages),
        accuracy=round(accuracy, 4),
        chance=round(sum(by_chance) / SHUFFLES, 4),
        p_value=(1 + sum(each >= accuracy - 1e-9 for each in by_chance)) / (1 + SHUFFLES),
    )


def _guesses_by_page(samples: Sequence[Sample]) -> Iterator[tuple[list[str], list[str]]]:
    # Tasks of one seed share a world, so a seed is never on both sides.
    learning = set(sorted({sample.seed for sample in samples})[::2])
    for page in sorted({sample.page for sample in samples}):
        known = [sample for sample in samples if sample.page == page and sample.seed in learning]
        unknown = [sample for sample in samples if sample.page == page and sample.seed not in learning]
        if known and len({sample.label for sample in unknown}) > 1:
            model = NaiveBayes(known)
            yield [model.guess(sample.words) for sample in unknown], [sample.label for sample in unknown]


def _accuracy(pages: Sequence[tuple[list[str], list[str]]]) -> float:
    """The mean, over each label of each page, of the share that was guessed right."""
    shares: list[float] = []
    for guesses, labels in pages:
        right = Counter(label for guess, label in zip(guesses, labels, strict=True) if guess == label)
        shares += [right[label] / count for label, count in Counter(labels).items()]
    return sum(shares) / len(shares)
