"""The formats of a service's config. Each holds values by `section.key`."""

import configparser
import json
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import yaml

Value: TypeAlias = str | int | bool
_ONE = Fraction(1)


class ConfigSyntaxError(ValueError):
    """The text is not in the format. The message is the parser's own."""


class ConfigFormat(ABC):
    """`name` is what an error calls it."""

    name: str
    suffix: str
    is_typed = False  # or every value is text

    @abstractmethod
    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        """`sections` are those that the reader expects. Raises ConfigSyntaxError."""

    @abstractmethod
    def dump(self, values: Mapping[str, Any]) -> str:
        """One value to a line."""

    def spelling(self, key: str) -> str:
        """As the file and the service's errors have it."""
        return key

    def as_unknown(self, key: str) -> str:
        """What `parse` would call the key if it did not know it, as it does not know a mistyped one."""
        return key

    def scale(self, key: str) -> Fraction:
        """How many of the key's own unit one of the file's is."""
        return _ONE

    def written(self, key: str, value: Any) -> Any:
        """A value in the file's unit."""
        if (scale := self.scale(key)) == 1 or type(value) is not int or abs(value) > sys.maxsize:
            return value
        amount = value / scale
        return int(amount) if amount.denominator == 1 else float(amount)


def _nested(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        section, _, key = name.partition(".")
        sections.setdefault(section, {})[key] = value
    return sections


def _flat(document: object) -> dict[str, Any]:
    """What stands where a section should is kept under the section's name."""
    values: dict[str, Any] = {}
    for section, keys in document.items() if isinstance(document, dict) else ():
        is_section = keys and isinstance(keys, dict)
        values |= {f"{section}.{k}": v for k, v in keys.items()} if is_section else {str(section): keys}
    return values


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Json(ConfigFormat):
    name, suffix, is_typed = "JSON", ".json", True

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        try:
            return _flat(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise ConfigSyntaxError(error) from None

    def dump(self, values: Mapping[str, Any]) -> str:
        """As `json.dumps(indent=2)` lays it out, at a fraction of the cost."""
        sections = (
            f'  "{name}": {{\n    ' + json.dumps(keys, separators=(",\n    ", ": "))[1:-1] + "\n  }"
            for name, keys in _nested(values).items()
        )
        return "{\n" + ",\n".join(sections) + "\n}\n"


class Yaml(ConfigFormat):
    name, suffix, is_typed = "YAML", ".yaml", True

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        try:
            return _flat(yaml.safe_load(text))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise ConfigSyntaxError(str(error).replace('"<unicode string>"', "'reader'")) from None

    def dump(self, values: Mapping[str, Any]) -> str:
        return "".join(
            f"{name}:\n" + "".join(f"  {key}: {json.dumps(value)}\n" for key, value in keys.items())
            for name, keys in _nested(values).items()
        )


class Ini(ConfigFormat):
    name, suffix = "INI", ".ini"

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        parser = configparser.ConfigParser(interpolation=None)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ConfigSyntaxError(error) from None
        return _flat({name: dict(parser[name]) for name in parser.sections()})

    def dump(self, values: Mapping[str, Any]) -> str:
        return "\n".join(
            f"[{name}]\n" + "".join(f"{key} = {_as_text(value)}\n" for key, value in keys.items())
            for name, keys in _nested(values).items()
        )


class Properties(ConfigFormat):
    name, suffix = "properties", ".properties"
    _LINE = re.compile(r"^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=:]?[ \t]*(.*?)\r?$", re.MULTILINE)

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        if re.search(r"(?m)^[ \t]*[^\s#!].*\\u(?![0-9a-fA-F]{4})", text):
            raise ConfigSyntaxError("Malformed \\uxxxx encoding.")
        return dict(self._LINE.findall(re.sub(r"\\\r?\n[ \t]*", "", text)))

    def dump(self, values: Mapping[str, Any]) -> str:
        return "".join(f"{key}={_as_text(value)}\n" for key, value in values.items())


class DotEnv(ConfigFormat):
    name, suffix = "dotenv", ".env"
    _LINE = re.compile(r"""(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|([^\s"'].*?|))(?:\s+#.*)?""")

    def parse(self, text: str, sections: Iterable[str]) -> dict[str, Any]:
        values, prefixes = {}, sorted((f"{each.upper()}_" for each in sections), key=len, reverse=True)
        for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
            if not line or line.startswith("#"):
                continue
            if not (parts := self._LINE.fullmatch(line)):
                raise ConfigSyntaxError(f"could not parse statement starting at line {number}")
            name = parts[1]
            prefix = next((each for each in prefixes if name.isupper() and name.startswith(each)), "")
            key = f"{prefix[:-1]}.{name.removeprefix(prefix)}".lower() if prefix else name
            values[key] = parts[2] or parts[3] or parts[4] or ""
        return values

    def dump(self, values: Mapping[str, Any]) -> str:
        return "".join(f"{self.spelling(key)}={_as_text(value)}\n" for key, value in values.items())

    def spelling(self, key: str) -> str:
        return key.replace(".", "_").upper() if "." in key else key


JSON, YAML, INI, PROPERTIES, DOTENV = FORMATS = Json(), Yaml(), Ini(), Properties(), DotEnv()


def format_of(path: str) -> ConfigFormat:
    """Of a config under its proper name."""
    return next(each for each in FORMATS if path.endswith(each.suffix))
