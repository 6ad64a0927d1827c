"""The write-ahead log on disk, and the replication slots that hold it back.

The last checkpoint is always in one segment. What is written while a slot holds the log back piles up in one
file after it.
"""

import re
from contextlib import suppress

from oncall_env.common.units import GB
from oncall_env.host.machine import Host

SEGMENT_SIZE = GB
SEGMENT_NAME = "[0-9A-F]{24}"
NEXT_SEGMENT = "pg_wal/xlogtemp.1"
SLOTS = "pg_replslot"
# In place of a position, for a slot whose replica fetches all that is new every so often.
KEEPS_UP, LIVE_SLOT_STATE = 0, "\0\1"
_PER_LOG = 2**32 // SEGMENT_SIZE
_HEADER = 0x28


def start_of(segment: str) -> int:
    """The position of its first record."""
    return (int(segment[8:16], 16) * _PER_LOG + int(segment[16:], 16)) * SEGMENT_SIZE + _HEADER


def segment_at(position: int) -> str:
    return "00000001{:08X}{:08X}".format(*divmod(position // SEGMENT_SIZE, _PER_LOG))


def redo(host: Host) -> int:
    """The position of the last checkpoint."""
    return (400 + host.seed % 9_000) * SEGMENT_SIZE + _HEADER


def redo_file(host: Host) -> str:
    """Its segment, within the data directory."""
    return f"pg_wal/{segment_at(redo(host))}"


def end(host: Host, data: str) -> int:
    """The position at which the server writes."""
    newest = host.fs.find(f"{data}/{NEXT_SEGMENT}")
    return redo(host) + (newest.size if newest else 0)


def slot_state(oldest_needed: str) -> str:
    """The contents of a slot's file `state`."""
    return f"\0{oldest_needed}"


def read_slots(host: Host, data: str) -> dict[str, int | None]:
    """Each with the position from which it needs the log."""
    folder, slots = host.fs.find(f"{data}/{SLOTS}"), dict[str, int | None]()
    for name in sorted(folder.entries) if folder else ():
        state = host.fs.find(f"{data}/{SLOTS}/{name}/state")
        segment = re.fullmatch(slot_state(f"({SEGMENT_NAME})").encode(), state.settings if state else b"")
        slots[name] = start_of(segment[1].decode()) if segment else redo(host)
        if state and state.settings == LIVE_SLOT_STATE.encode():
            slots[name] = KEEPS_UP
    return slots


def remove(host: Host, path: str) -> None:
    """As the server's own doing."""
    with host.changes.paused, suppress(OSError):
        host.fs.remove_tree(path)


def remove_unneeded(host: Host, data: str, needed_from: int | None) -> None:
    """All that is older than a position. Without one, all but the segment of the last checkpoint."""
    folder, checkpoint = host.fs.find(f"{data}/pg_wal"), redo(host)
    oldest = segment_at(min(needed_from or checkpoint, checkpoint))
    for name in list(folder.entries) if folder else ():
        is_old = re.fullmatch(SEGMENT_NAME, name) and name < oldest
        if is_old or (needed_from is None and name.startswith("xlogtemp")):
            remove(host, f"{data}/pg_wal/{name}")
