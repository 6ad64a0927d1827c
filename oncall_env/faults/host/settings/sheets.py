"""A program's settings as the text of its files. Faults and the expert edit them in the same way."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fractions import Fraction
from math import ceil
from typing import ClassVar, NamedTuple, Self

from oncall_env.host.programs.postgres import values as postgres_values
from oncall_env.host.programs.postgres.config import AUTO_FILE
from oncall_env.host.programs.redis import config as redis_config
from oncall_env.host.programs.service.config import SECTIONS, read_values, setting_for
from oncall_env.host.programs.service.dialects import KEYS
from oncall_env.host.programs.service.formats import ConfigFormat
from oncall_env.host.programs.settings_table import InvalidSetting


@dataclass(frozen=True)
class Sheet(ABC):
    """Its edits return another sheet."""

    texts: Mapping[str, str]  # by path, in the order in which they are read

    @property
    @abstractmethod
    def known_keys(self) -> Collection[str]:
        """Those that the program has."""

    @property
    @abstractmethod
    def values(self) -> dict[str, str]:
        """As they are written, and the last for each key."""

    @abstractmethod
    def meaning(self, key: str) -> str | None:
        """The value in the program's own unit, or its default. None if the program would refuse it."""

    @abstractmethod
    def with_value(self, key: str, text: str) -> Self:
        """In the line that is in force, or else in a new one."""

    @abstractmethod
    def without(self, key: str) -> Self:
        """Less the line that is in force."""

    @abstractmethod
    def renamed(self, key: str, new: str) -> Self:
        """With another key in the line that is in force."""

    def spelled(self, key: str, amount: int) -> str:
        """A number in the key's own unit, as somebody would write it."""
        return str(amount)

    def spelling(self, key: str) -> str:
        """The key as the files have it."""
        return key

    def written(self, key: str, text: str) -> str:
        """A value as the files have it."""
        return text

    def as_unknown(self, key: str) -> str:
        """What `values` would call the key if the program did not know it. Typos are made in this."""
        return key

    def could_hold(self, key: str, text: str) -> bool:
        """Whether a reader would see what was meant by a slip that was made in the key's own unit."""
        return True

    def number(self, key: str) -> int:
        return int(self.meaning(key) or 0)

    def meant_by(self, unknown: str) -> str | None:
        """The known key that is most like it."""
        known = {self.as_unknown(key): key for key in self.known_keys}
        return next((known[each] for each in get_close_matches(unknown, known, 1, 0.7)), None)


class Line(NamedTuple):
    path: str
    number: int  # from 0
    parts: re.Match[str]  # with the groups `key` and `value`


@dataclass(frozen=True)
class LineSheet(Sheet):
    """Each line sets one key, and a later one overrides an earlier."""

    pattern: ClassVar[re.Pattern[str]]

    @abstractmethod
    def line_for(self, key: str, text: str) -> str: ...

    @abstractmethod
    def included(self) -> list[str]:
        """The files and folders that the first file names."""

    def lines(self, key: str = "") -> list[Line]:
        """All that set a key, or those that set this one."""
        every = (
            Line(path, number, parts)
            for path, text in self.texts.items()
            for number, parts in enumerate(map(self.pattern.fullmatch, text.splitlines()))
            if parts
        )
        return [line for line in every if key in ("", line.parts["key"])]

    @property
    def values(self) -> dict[str, str]:
        return {line.parts["key"]: line.parts["value"] for line in self.lines()}

    def with_value(self, key: str, text: str) -> Self:
        return self._edited(key, "value", text) if self.lines(key) else self.appended(key, text)

    def without(self, key: str) -> Self:
        return self._with_lines(self.lines(key)[-1], [])

    def renamed(self, key: str, new: str) -> Self:
        return self._edited(key, "key", new)

    def appended(self, key: str, text: str, path: str = "") -> Self:
        """With a line at the end of that file, or of the first."""
        path = path or next(iter(self.texts))
        longer = f"{self.texts.get(path, '')}{self.line_for(key, text)}\n"
        return replace(self, texts={**self.texts, path: longer})

    def _edited(self, key: str, group: str, text: str) -> Self:
        line = self.lines(key)[-1]
        old, (start, end) = line.parts.string, line.parts.span(group)
        return self._with_lines(line, [old[:start] + text + old[end:]])

    def _with_lines(self, line: Line, new: list[str]) -> Self:
        lines = self.texts[line.path].splitlines()
        lines[line.number : line.number + 1] = new
        return replace(self, texts={**self.texts, line.path: "".join(f"{each}\n" for each in lines)})


class PostgresSheet(LineSheet):
    pattern = re.compile(r"\s*(?P<key>[\w.-]+)\s*=?\s*'?(?P<value>[^'#]*?)'?\s*(#.*)?")
    known_keys = (*postgres_values.SETTINGS, "include", "include_dir", "include_if_exists")

    def line_for(self, key: str, text: str) -> str:
        return f"{key} = {text}" if text.isalnum() else f"{key} = '{text}'"

    def included(self) -> list[str]:
        folder, values = posixpath.dirname(next(iter(self.texts))), self.values
        named = [line.parts["value"] for line in self.lines() if line.parts["key"].startswith("include")]
        altered = [f"{values['data_directory']}/{AUTO_FILE}"] if "data_directory" in values else []
        return [*(posixpath.join(folder, name) for name in named), *altered]

    def meaning(self, key: str) -> str | None:
        with suppress(InvalidSetting):
            setting, text = postgres_values.setting_named(key), self.values.get(key)
            return setting.default if text is None else postgres_values.value_of(setting, text)
        return None

    def spelled(self, key: str, amount: int) -> str:
        return postgres_values.shown(postgres_values.setting_named(key), str(amount))


class RedisSheet(LineSheet):
    pattern = re.compile(r"\s*(?P<key>[\w-]+) +(?P<value>.*)")
    known_keys = (*redis_config.SETTINGS, "include", "user", "rename-command")

    def line_for(self, key: str, text: str) -> str:
        return f"{key} {text}"

    def included(self) -> list[str]:
        return [line.parts["value"] for line in self.lines("include")]

    def meaning(self, key: str) -> str | None:
        with suppress(InvalidSetting, KeyError):
            setting, text = redis_config.SETTINGS[key], self.values.get(key)
            words = redis_config.split_words(text or "")
            return setting.default if text is None else redis_config.value_of(setting, words)
        return None

    def spelled(self, key: str, amount: int) -> str:
        return f"{amount >> 20}mb" if key == "maxmemory" and not amount % 2**20 else str(amount)


@dataclass(frozen=True)
class ServiceSheet(Sheet):
    """One file, in any format. A number that stands there as a string is shown in its quotes."""

    form: ConfigFormat

    known_keys = KEYS

    @property
    def path(self) -> str:
        return next(iter(self.texts))

    @property
    def _typed(self) -> Mapping[str, object]:
        """Raises ConfigSyntaxError."""
        return read_values(self.form, self.texts[self.path])

    @property
    def sections(self) -> list[str]:
        return [each for each in SECTIONS if any(key.startswith(f"{each}.") for key in self._typed)]

    @property
    def values(self) -> dict[str, str]:
        return {
            key: f'"{value}"'
            if isinstance(value, str) and value.isdigit() and _is_number(key)
            else str(value)
            for key, value in self._typed.items()
        }

    def meaning(self, key: str) -> str | None:
        setting, value = setting_for(key), self._typed.get(key)
        if value is None:
            return (setting and setting.default) or None
        return None if _is_number(key) and not isinstance(value, int) else str(value)

    def with_value(self, key: str, text: str) -> Self:
        value: object = text.strip('"') if self.form.is_typed else text
        return self._of({**self._typed, key: int(text) if _is_number(key) and text.isdigit() else value})

    def without(self, key: str) -> Self:
        return self._of({name: value for name, value in self._typed.items() if name != key})

    def renamed(self, key: str, new: str) -> Self:
        """The number stays as it is written, though only a known key gives it a unit."""
        value = self.form.written(key, self._typed[key])
        if (scale := self.form.scale(new)) != 1 and re.fullmatch(r"\d+(\.\d+)?", str(value)):
            value = ceil(Fraction(str(value)) * scale)
        return self._of(dict((new, value) if pair[0] == key else pair for pair in self._typed.items()))

    def spelling(self, key: str) -> str:
        return self.form.spelling(key)

    def written(self, key: str, text: str) -> str:
        return str(self.form.written(key, int(text))) if text.isdigit() and _is_number(key) else text

    def as_unknown(self, key: str) -> str:
        return self.form.as_unknown(key)

    def could_hold(self, key: str, text: str) -> bool:
        return self.form.scale(key) == 1 or text.endswith(("ms", "KB"))

    def _of(self, values: Mapping[str, object]) -> Self:
        return replace(self, texts={self.path: self.form.dump(values)})


def _is_number(key: str) -> bool:
    setting = setting_for(key)
    return bool(setting and setting.type == "integer")
