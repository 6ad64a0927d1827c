"""A service's log. It is written synchronously, and a write to a full disk is tried again for ever."""

import errno
import itertools
import json
import os
import time
from datetime import UTC, datetime

_LEVELS = {"warn": "warning", "fatal": "critical"}


class Log:
    blocks = False  # until the service has started, a line that does not fit is dropped
    blocked_at = 0.0

    def __init__(self, path: str, style: str) -> None:
        self._path, self._style = path, style
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o640)

    def _line(self, level: str, message: str, fields: dict[str, object]) -> bytes:
        now, level = datetime.now(UTC).isoformat(timespec="milliseconds")[:-6], _LEVELS.get(level, level)
        if self._style == "STRUCTLOG":
            entry = {"timestamp": f"{now}Z", "level": level, "event": message, **fields}
            return json.dumps(entry, separators=(",", ":")).encode() + b"\n"
        pairs = "".join(f" {key}={value}" for key, value in fields.items())
        return f"{now.replace('T', ' ').replace('.', ',')} {level.upper()} app: {message}{pairs}\n".encode()

    def record(self, level: str, message: str, copies: int = 1, **fields: object) -> None:
        rest, tries = self._line(level, message, fields) * copies, itertools.count()
        while rest:
            try:
                rest = rest[os.write(self._file, rest) :]
            except OSError as error:
                if error.errno != errno.ENOSPC or not self.blocks:
                    return
                if next(tries) % 50 == 0:
                    os.write(2, self._line("warn", f"logger blocked: {error}: '{self._path}'", {}))
                time.sleep(0.1)
                self.blocked_at = time.time()

    def say(self, level: str, message: str, **fields: object) -> None:
        """To the journal as well."""
        os.write(2, self._line(level, message, fields))
        self.record(level, message, 1, **fields)
