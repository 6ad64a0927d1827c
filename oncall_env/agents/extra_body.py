"""What may be written down of the extra fields of a request, which can hold a gateway's keys."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

_SECRET_NAME = re.compile(
    r"key(?!word)|(?<!stop_)(?<![be]os_)token(?!s|iz)|secret|passw|auth|credential|cookie|header|signature",
    re.IGNORECASE,
)
_PLAIN_WORDS = re.compile(r"[A-Za-z_ ]{0,20}")


def without_secrets(value: Any, path: str = "") -> Any:
    """Text that is not plainly a setting becomes a hash, by which a run still notices that it changed."""
    if isinstance(value, dict):
        return {name: without_secrets(each, f"{path}.{name}") for name, each in value.items()}
    if isinstance(value, list):
        return [without_secrets(each, path) for each in value]
    if not isinstance(value, str):
        return value
    if _SECRET_NAME.search(path):
        return "[secret]"
    is_plain = _PLAIN_WORDS.fullmatch(value)
    return value if is_plain else f"[hash {hashlib.sha256(ascii(value).encode()).hexdigest()[:8]}]"


def secrets_in(value: Any, path: str = "") -> Iterator[str]:
    """The texts that `without_secrets` hides."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from secrets_in(each, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from secrets_in(each, path)
    elif without_secrets(value, path) != value and isinstance(value, str):
        yield value
