"""A service's config, in INI or dotenv."""

import configparser
import io
import math
import os
import re
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream


class ConfigError(Exception):
    __module__ = "builtins"  # so that a traceback gives its bare name


def _parse(path: str, is_ini: bool) -> dict[str, str]:
    text = Path(path).read_text()
    if is_ini:
        parser = configparser.ConfigParser(interpolation=None)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ValueError(f"{path} is not valid INI: {error}") from None
        return {f"{name}.{key}": value for name in parser.sections() for key, value in parser[name].items()}
    values = {}
    for key, value, original, is_wrong in parse_stream(io.StringIO(text)):
        if is_wrong or (key and value is None):
            place = f"could not parse statement starting at line {original.line}"
            raise ValueError(f"{path} is not valid dotenv: {place}")
        if key and value is not None:
            values[key] = value
    return values


class Config(dict[str, Any]):
    """By `section.key`, as the build's table of settings types and bounds them."""

    def __init__(self, path: str, build: dict[str, Any]) -> None:
        found = _parse(path, build["format"] == "INI")
        for key, setting in build["settings"].items():
            name, text = setting["spelling"], found.get(setting["spelling"], setting["default"] or None)
            if text is None:
                raise ConfigError(f"{path}: missing required key {name}")
            if setting["scale"] != 1 and name in found:
                if not re.fullmatch(r"-?\d+(\.\d+)?", text):
                    raise ConfigError(f"{path}: {name} must be a number")
                text = str(math.ceil(float(text) * setting["scale"]))
            try:
                self[key] = _checked(text, setting["type"], setting["accepts"])
            except ValueError as expected:
                raise ConfigError(f"{path}: {name} must be {expected}") from None

    @property
    def listen(self) -> tuple[str, int] | None:
        port = os.environ.get("PORT", "")
        if "server.port" not in self:
            return None
        return self["server.host"], int(port) if port.isdigit() else self["server.port"]


def _checked(text: str, kind: str, accepts: str) -> object:
    if kind == "integer":
        if not re.fullmatch(r"-?\d+", text):
            raise ValueError("an integer")
        low, _, high = accepts.partition("..")
        if accepts and not int(low) <= int(text) <= int(high):
            raise ValueError(f"between {low} and {high}")
        return int(text)
    if kind == "bool":
        if text.lower() not in ("true", "false"):
            raise ValueError("true or false")
        return text.lower() == "true"
    if kind == "enum" and (text := text.lower()) not in accepts.split("|"):
        raise ValueError(f"one of {accepts.replace('|', ', ')}")
    return text
