"""Label matchers, which Prometheus and Alertmanager share."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Self

from pydantic_core import SchemaError, SchemaValidator, core_schema

_MATCHER = re.compile(r"\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)(.*)", re.ASCII | re.DOTALL)


@lru_cache(maxsize=64)
def whole_match(pattern: str) -> Callable[[str], bool]:
    """Raises ValueError. Python's `re` can backtrack for ever; pydantic's engine, like Go's, cannot."""
    try:
        schema = core_schema.str_schema(pattern=f"^(?s:{pattern})$", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:
        raise ValueError(f"error parsing regexp: `{pattern}`") from None


class Matcher(NamedTuple):
    """A condition on one label, such as `severity=~"page|ticket"`."""

    name: str
    operator: str  # =, !=, =~ or !~
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """As Alertmanager writes one, with or without quotes. Raises ValueError."""
        if not (found := _MATCHER.fullmatch(text)):
            raise ValueError(f"bad matcher format: {text}")
        name, operator, value = found[1], found[2], found[3].strip()
        if value.startswith('"'):
            try:
                value = json.loads(value).encode().decode()  # half a surrogate pair cannot be printed
            except ValueError:
                raise ValueError(f"bad matcher format: {text}") from None
        if "~" in operator:
            whole_match(value)
        return cls(name, operator, value)

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        """Raises ValueError."""
        operators = ("=~", "!~") if given.get("isRegex") else ("=", "!=")
        operator = operators[given.get("isEqual") is False]
        return cls.parse(f"{given.get('name', '')}{operator}{json.dumps(str(given.get('value', '')))}")

    def as_json(self) -> dict[str, object]:
        is_equal, is_regex = not self.operator.startswith("!"), "~" in self.operator
        return {"isEqual": is_equal, "isRegex": is_regex, "name": self.name, "value": self.value}

    def __str__(self) -> str:
        return f"{self.name}{self.operator}{json.dumps(self.value, ensure_ascii=False)}"

    def accepts(self, text: str) -> bool:
        matched = whole_match(self.value)(text) if "~" in self.operator else text == self.value
        return matched != self.operator.startswith("!")
