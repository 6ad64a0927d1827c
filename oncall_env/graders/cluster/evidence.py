"""What the agent writes into the cluster and reads back is its own echo, and no evidence."""

import re
from collections.abc import Iterator, Mapping, Sequence

from oncall_env.cluster.world import Cluster
from oncall_env.faults.fault import Fact


def _texts(value: object) -> Iterator[str]:
    """All that an object holds. An entry also comes with its key, in the ways that tools print the two."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield key
            yield from _texts(inner)
            if isinstance(inner, str):
                yield from (f"{key}={inner}", f"{key}: {inner}", f'"{key}": "{inner}"')
    elif isinstance(value, tuple):
        for inner in value:
            yield from _texts(inner)


def without_planted(sources: Sequence[str], facts: Sequence[Fact], paged: Cluster, now: Cluster) -> list[str]:
    """A step's sources, less each phrase that would show a fact and that the agent has stored itself."""
    patterns = [re.compile(fact.pattern, re.MULTILINE) for fact in facts] if now.changes else []
    patterns = [pattern for pattern in patterns if any(map(pattern.search, sources))]
    written = set(_texts(tuple(change.stored for change in now.changes if patterns)))
    if written:
        written.difference_update(_texts(vars(paged.snapshot())))
    planted = {match[0] for pattern in patterns for text in written for match in pattern.finditer(text)}
    kept = list(sources)
    for phrase in sorted(planted):
        # Something takes its place, or the two halves around it could join up into the phrase again.
        kept = [source.replace(phrase, "\0") for source in kept]
    return kept
