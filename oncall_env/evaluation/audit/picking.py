"""The third leak check: no attribute in a listing picks the culprit more often than chance does."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from oncall_env.common.rng import stream
from oncall_env.evaluation.audit.listings import Item
from oncall_env.evaluation.audit.report import Guess

Listing = Sequence[Item]
_PRIOR = 4  # items' worth of doubt about a word


def tail(chances: Sequence[float], hits: int) -> float:
    """The exact chance of so many hits or more: a binomial test, where each trial has its own chance."""
    exactly = [1.0]
    for chance in chances:
        pairs = zip([*exactly, 0.0], [0.0, *exactly], strict=True)
        exactly = [missed * (1 - chance) + hit * chance for missed, hit in pairs]
    return min(1.0, sum(exactly[hits:]))


def every_pick(mix: str, kind: str, listings: Sequence[Listing]) -> Iterator[Guess]:
    """The listings must come from different hosts."""
    rng = stream("ties")
    shuffled = [rng.sample(listing, len(listing)) for listing in listings]

    def tried(way: str, pick: Callable[[Listing], Item], tests: Sequence[Listing]) -> Guess:
        chances = [sum(item.is_guilty for item in listing) / len(listing) for listing in tests]
        hits = sum(pick(listing).is_guilty for listing in tests)
        return Guess(
            kind=mix,
            source=way,
            question=f"the culprit among {kind}",
            observations=len(tests),
            accuracy=round(hits / len(tests), 4),
            chance=round(sum(chances) / len(tests), 4),
            p_value=tail(chances, hits),
        )

    for name in sorted({name for listing in listings for name in listing[0].attributes}):
        tests = [listing for listing in shuffled if all(name in item.attributes for item in listing)]
        if tests:
            yield tried(f"the lowest {name}", partial(min, key=partial(_value, name)), tests)
            yield tried(f"the highest {name}", partial(max, key=partial(_value, name)), tests)
        if tests[1:] and isinstance(_value(name, tests[0][0]), str):
            yield tried(f"a word of the {name}", partial(max, key=_learn(name, tests[::2])), tests[1::2])


def best_pick(mix: str, kind: str, listings: Sequence[Listing]) -> Guess | None:
    """Its p allows for the number of ways that were tried."""
    if not (guesses := list(every_pick(mix, kind, listings))):
        return None
    best = min(guesses, key=lambda guess: guess.p_value)
    return best.model_copy(update={"p_value": min(1.0, best.p_value * len(guesses))})


def _value(name: str, item: Item) -> Any:
    return item.attributes[name]


def _learn(name: str, listings: Sequence[Listing]) -> Callable[[Item], float]:
    """How much more often than by chance the items with an item's words were guilty."""

    def words(item: Item) -> list[str]:
        return sorted(set(re.findall(r"[a-z]+|\d+", _value(name, item).lower())))

    seen, excess = Counter[str](), dict[str, float]()
    for listing in listings:
        chance = sum(item.is_guilty for item in listing) / len(listing)
        for item in listing:
            seen.update(words(item))
            excess |= {word: excess.get(word, 0) + item.is_guilty - chance for word in words(item)}
    return lambda item: sum(excess.get(word, 0) / (seen[word] + _PRIOR) for word in words(item))
