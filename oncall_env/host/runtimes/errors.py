"""The kinds of error that every runtime has words for, and regular expressions made from those words."""

import errno
import re
from enum import Enum, auto
from functools import cache
from string import Formatter


class Error(Enum):
    """Beside each kind are the fields that its wording must have."""

    MISSING_FILE = auto()  # path
    PERMISSION_DENIED = auto()  # path
    DISK_FULL = auto()  # path
    OTHER_FILE_ERROR = auto()  # path
    LOG_BLOCKED = auto()  # path
    ADDRESS_IN_USE = auto()  # port
    CANNOT_LISTEN = auto()  # port
    REFUSED = auto()  # port
    RESET = auto()
    TIMED_OUT = auto()  # port, and either host or address
    UNKNOWN_NAME = auto()  # host
    NO_RESOLVER = auto()  # host
    READ_TIMEOUT = auto()
    POOL_TIMEOUT = auto()
    BODY_TOO_LARGE = auto()  # size
    OVERLOADED = auto()
    OUT_OF_DESCRIPTORS = auto()
    OUT_OF_HEAP = auto()
    THRASHING = auto()
    MISSING_CODE = auto()  # path
    MISSING_PACKAGE = auto()  # package
    CONFIG_SYNTAX = auto()  # path, detail
    BAD_SETTING = auto()  # path, detail
    ALREADY_RUNNING = auto()  # path, pid


FILE_ERRORS = {
    errno.ENOENT: Error.MISSING_FILE,
    errno.EACCES: Error.PERMISSION_DENIED,
    errno.ENOSPC: Error.DISK_FULL,
}
_PEER = r"[\w.-]*\w"
_FIELDS = {
    "path": r"/[^\s'\"\\]*[^\s'\"\\:,]",
    "host": _PEER,
    "port": r"\d+\b",
    "size": r"\d+\b",
    "pid": r"\d+\b",
    "package": r"[\w-][\w./-]*",
    "detail": ".*",
    "tls": "S?",
}


def fields_of(error: OSError) -> dict[str, object]:
    """What a wording may say of a failed system call."""
    number, reason = error.errno or 0, str(error.strerror)
    return {
        "errno": number,
        "code": errno.errorcode.get(number, "UNKNOWN"),
        "Reason": reason,
        "reason": reason.lower(),
        "path": error.filename,
    }


@cache
def pattern_of(template: str, known: tuple[tuple[str, str], ...] = (), *, captures: bool = False) -> str:
    """For the first line of a wording. `host` stands for a peer's address as for its name."""
    values, parts, captured = dict(known), [], set()
    for text, field, _, _ in Formatter().parse(template.partition("\n")[0]):
        parts.append(re.escape(text).replace('"', r'\\?"'))  # a log in JSON escapes its quotes
        name = "host" if field == "address" else field
        if name in values:
            parts.append(re.escape(values[name]) + r"\b" * values[name][-1:].isalnum())
        elif name:
            is_first = captures and name not in captured
            parts.append(f"(?{f'P<{name}>' if is_first else ':'}{_FIELDS.get(name, '.*?')})")
            captured.add(name)
    return "".join(parts)
