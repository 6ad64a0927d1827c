"""A command line's effort, from what the shell sees it do and never from its text."""

import posixpath
from collections.abc import Callable, Iterable


class Tally:
    """Each call of one of our commands counts one, and so does each file or folder that a text tool opens.

    What a folder's listing leads to is part of that listing, so `grep -r` and a glob count once.
    """

    def __init__(self, change_count: Callable[[], int]) -> None:
        self.total = 0
        self._change_count = change_count
        self._changes_seen = change_count()
        self._at_last_change = 0
        self._listed: set[str] = set()

    @property
    def since_last_change(self) -> int:
        """The part of the total that only looked, after the line's last change to the world."""
        self.note_changes()
        return self.total - self._at_last_change

    def note_changes(self) -> None:
        if self._changes_seen != (count := self._change_count()):
            self._changes_seen, self._at_last_change = count, self.total

    def note_opened(self, path: str, entries: Iterable[str] = ()) -> None:
        self.note_changes()
        path = posixpath.normpath(path)
        self.total += path not in self._listed
        self._listed.discard(path)
        self._listed.update(posixpath.join(path, name) for name in entries)
