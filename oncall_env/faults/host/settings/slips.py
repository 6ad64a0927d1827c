"""The slips that people make in a key or a value, and the way back from one."""

import re

from oncall_env.common.rng import Draw

# What was meant, and what was written.
_SLIPS = (
    *(("{}MB", wrong) for wrong in ("{}mb", "{}MiB", "{}M")),
    *(("{}GB", wrong) for wrong in ("{}G", "{}Gb")),
    *(("{}mb", wrong) for wrong in ("{}mib", "{} mb")),
    *(("{}m", "{}meg"), ("{}ms", "{}msec"), ("{}s", "{}sec"), ("{}min", "{}m")),
    *(("allkeys-{}", "all-keys-{}"), ("volatile-{}", "volatile_{}"), ("no{}", "no-{}")),
    *(("{}000", "{},000"), ("{}0", "{}O"), ("{}", "{};"), ("{}", '"{}"')),
)
_UNITS_IN_KEYS = {"_ms": "ms", "_kb": "KB", "_s": "s"}


def _rewritten(text: str, key: str, is_undone: bool) -> list[str]:
    units = [("{}", "{}" + unit) for ending, unit in _UNITS_IN_KEYS.items() if key.endswith(ending)]
    results = []
    for meant, written in (*_SLIPS, *units):
        source, target = (written, meant) if is_undone else (meant, written)
        if found := re.fullmatch("(.+)".join(map(re.escape, source.split("{}"))), text):
            results.append(target.format(found[1]))
    return results


def slips_in(key: str, text: str) -> list[str]:
    """What somebody might write for this value. The program may accept some of them."""
    return _rewritten(text, key, is_undone=False)


def readings_of(key: str, text: str) -> list[str]:
    """What may have been meant by it, the likeliest first."""
    return _rewritten(text, key, is_undone=True)


def typos_in(word: str, draw: Draw) -> list[str]:
    """Several, in a drawn order."""
    at = draw.randrange(1, len(word) - 1) if len(word) > 2 else 0
    typos = [
        word[:at] + word[at + 1 :],
        word[:at] + word[at] + word[at:],
        word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        re.sub(r"[_-]", "", word, count=1),
        word.removesuffix("s") if word.endswith("s") else f"{word}s",
    ]
    return [each for each in draw.sample(typos, len(typos)) if each != word]
