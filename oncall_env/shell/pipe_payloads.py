"""Contents that a pipe cannot carry: bytes that are not text, and logical sizes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from oncall_env.shell.pipelines import Pipelines

RELAY = "/dev/.pipe"  # and a number: it gives back the bytes that the text written to it stands for


class Contents(NamedTuple):
    data: bytes
    size: int  # logical: at least the length of `data`


class PipePayloads:
    """Commands exchange text. What the text stands for is kept here until the command line ends.

    That is how `gzip -c big.log > big.gz` writes real gzip, and `cat big.log > copy` needs room.
    """

    def __init__(self, script: str) -> None:
        self._by_text: dict[str, Contents] = {}
        self._script = script
        self._pipelines = Pipelines(script)
        self.relays: dict[str, bytes] = {}  # what was written to each

    def send(self, contents: Contents) -> str:
        """The latest sender of a text decides what it stands for."""
        text = contents.data.decode(errors="replace")
        if text and (contents.size > len(contents.data) or "\ufffd" in text):
            self._by_text[text] = contents
        elif self._by_text:
            self._by_text.pop(text, None)
        return text

    def relayed(self, path: str) -> bytes:
        data = self.relays.pop(path, b"")
        sent = self._by_text.get(data.decode(errors="replace"))
        return sent.data if sent else data

    def is_redirected(self, name: str) -> bool:
        """Whether the line gives that command a file for its input, and not a pipe."""
        return bool(re.search(rf"\b{re.escape(name)}( -\w+){{0,9}} *<(?![<(])", self._script))

    def into_file(self, path: str, data: bytes) -> Contents:
        return self._receive(data, self._pipelines.limit_into_file, path)

    def into_command(self, name: str, data: bytes) -> Contents:
        return self._receive(data, self._pipelines.limit_into_command, name)

    def _receive(self, data: bytes, limit_into: Callable[[str], int | None], receiver: str) -> Contents:
        limit = limit_into(receiver)
        sent = self._by_text.get(data.decode(errors="replace")) if self._by_text else None
        if sent is None:
            return Contents(data, len(data))
        return sent if limit is None else Contents(sent.data, max(len(sent.data), min(sent.size, limit)))
