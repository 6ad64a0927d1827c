"""The keywords that HAProxy knows, from `keywords.tsv`."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files

PROXY_PLACES = ("defaults", "frontend", "backend")


@cache
def keywords(place: str) -> frozenset[str]:
    """Those of a kind of section, or `bind flag`, `server value`, `http-request` or `fetch`."""
    rows = (
        line.partition("\t") for line in files(__package__).joinpath("keywords.tsv").read_text().splitlines()
    )
    own = (
        words
        for places, _, words in rows
        if place == places or (place in places.split() and place in PROXY_PLACES)
    )
    return frozenset(word.replace(":", " ") for words in own for word in words.split())


@cache
def of_proxies() -> frozenset[str]:
    return frozenset().union(*map(keywords, PROXY_PLACES))


def suggestion(word: str, known: frozenset[str]) -> str:
    """What HAProxy adds to its complaint about an unknown keyword."""
    close = get_close_matches(word[:40], sorted(known), n=1)
    return f"; did you mean '{close[0]}' maybe ?" if close else ""
