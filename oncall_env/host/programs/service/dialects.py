"""A service's own names and units for its settings. All other code knows them by `section.key`."""

import re
import sys
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from math import ceil
from typing import Any

from oncall_env.common.rng import Draw, Streams
from oncall_env.host.programs.service.formats import ConfigFormat, format_of
from oncall_env.host.programs.service.names import NAMES, casings, row_of, scale_of, snake_case, synonyms
from oncall_env.host.site import Service

_UNKNOWN = "?"  # before a key that the service does not know, which might else pass for one of ours
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,9})?")
_NAMES = (*NAMES, *(n.replace("upstream", f"upstream{i}") for i in "23" for n in NAMES if "upstream" in n))
KEYS = tuple(name for name in _NAMES if "." in name)
_SECTIONS = tuple(name for name in _NAMES if "." not in name)
# Keys that look like those that matter and have no effect, with the values that they may have
_EXTRAS = {
    "server.max_header_kb": (8, 16, 32, 64),
    "server.shutdown_wait_ms": (500, 2000, 5000, 15_000),
    "database.batch_size": (10, 25, 50, 100, 500),
    "database.slow_query_ms": (100, 250, 500, 2000),
    "cache.scan_count": (10, 50, 100, 250),
    "upstream.batch_size": (5, 10, 20, 50),
    "logging.max_line_kb": (4, 16, 64, 256),
    "metrics.port": (8125, 8126, 6831, 9125),
    "metrics.timeout_ms": (50, 100, 250, 1000),
    "metrics.max_queue": (16, 64, 200, 1000),
}


class Dialect(ConfigFormat):
    """A format, with a name for each section and each `section.key`."""

    def __init__(self, base: ConfigFormat, names: Mapping[str, str]) -> None:
        self.name, self.suffix, self.is_typed = base.name, base.suffix, base.is_typed
        self._base, self._names = base, names
        self._keys = {spelled: key for key, spelled in names.items() if "." in key}
        self._sections = [spelled for name, spelled in names.items() if "." not in name]

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        values = {}
        for spelled, value in self._base.parse(text, self._sections).items():
            key = self._keys.get(spelled, _UNKNOWN + spelled)
            if (scale := self.scale(key)) != 1 and self._is_number(value):
                amount = ceil(Fraction(str(value)) * scale)
                value = amount if self.is_typed else str(amount)
            values[key] = value
        return values

    def dump(self, values: Mapping[str, Any]) -> str:
        return self._base.dump({self._dotted(key): self.written(key, each) for key, each in values.items()})

    def spelling(self, key: str) -> str:
        return self._base.spelling(self._dotted(key))

    def as_unknown(self, key: str) -> str:
        return _UNKNOWN + self._dotted(key)

    def scale(self, key: str) -> Fraction:
        return _scale(key, self._names.get(key, ""))

    def _is_number(self, value: Any) -> bool:
        is_plain = not self.is_typed or (type(value) in (int, float) and abs(value) < sys.maxsize)
        return is_plain and bool(_NUMBER.fullmatch(str(value)))

    def _dotted(self, key: str) -> str:
        section, dot, name = key.partition(".")
        return self._names.get(key) or (self._names.get(section, section.removeprefix(_UNKNOWN)) + dot + name)


_scale = lru_cache(maxsize=4096)(scale_of)


def form_of(service: Service) -> ConfigFormat:
    """That in which one of the site's own services reads its config."""
    base = format_of(service.config)
    return _drawn(base, service.dialect) if service.dialect else base


def example_of(service: Service) -> str:
    """The path of a config without values, which shows every key that a service with a dialect reads."""
    return f"/usr/local/share/doc/{service.name}/example{format_of(service.config).suffix}"


def key_pattern(service: Service, key: str) -> str:
    """A regular expression for a key's name, less its section, as the service's config has it."""
    return re.escape(form_of(service).spelling(key).rpartition(".")[2])


@lru_cache(maxsize=128)
def _drawn(base: ConfigFormat, streams: Streams) -> Dialect:
    draw = streams.named("keys")
    casing, names = draw.choice(casings(base.name)), dict[str, str]()
    for name in _NAMES:
        row, (section, dot, _) = row_of(name), name.partition(".")
        if row != name:  # all backends' sections are alike
            stem, dot, key = names[row].partition(".")
            names[name] = stem + section[-1] + dot + key
        else:
            word = casing(draw.choice(synonyms(name, draw.split)))
            names[name] = f"{names[section]}.{word}" if dot else word
    return Dialect(base, names)


@cache
def _meanings(section: str) -> dict[str, str]:
    """Of each synonym of a section's keys, or with no section of each synonym of the sections."""
    names = [key for key in KEYS if key.startswith(f"{section}.")] if section else _SECTIONS
    return {word: name for name in names for word in synonyms(name)}


@lru_cache(maxsize=128)
def recognised(path: str, text: str) -> ConfigFormat:
    """The form of a config, by what its names mean. Raises ConfigSyntaxError."""
    base, names = format_of(path), dict[str, str]()
    for spelled in base.parse(text, _meanings("")):
        heading, _, word = spelled.partition(".")
        if section := _meanings("").get(snake_case(heading)):
            names.setdefault(section, heading)
            if key := _meanings(section).get(snake_case(word)):
                names.setdefault(key, spelled)
    return base if all(name == spelled for name, spelled in names.items()) else Dialect(base, names)


def with_extras(values: Mapping[str, Any], draw: Draw) -> dict[str, Any]:
    """With a few keys that have no effect, and with the sections and their keys in a drawn order."""
    sections = [*dict.fromkeys(key.partition(".")[0] for key in values), *["metrics"] * draw.randrange(2)]
    extras = [key for key in KEYS if row_of(key) in _EXTRAS and key.partition(".")[0] in sections]
    every = {**values, **{key: draw.choice(_EXTRAS[row_of(key)]) for key in extras if draw.random() < 0.6}}
    draw.shuffle(sections)
    keys = sorted(draw.sample(list(every), len(every)), key=lambda key: sections.index(key.partition(".")[0]))
    return {key: every[key] for key in keys}
