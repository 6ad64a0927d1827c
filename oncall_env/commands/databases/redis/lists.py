"""The lists of a host's Redis, which are all in its first database."""

import re

from oncall_env.commands.databases.redis.keyspace import WRONG_TYPE, Keyspace, integer
from oncall_env.commands.databases.redis.replies import OK, RedisError, Reply
from oncall_env.commands.options import UsageError
from oncall_env.common.units import KB
from oncall_env.host.change_log import Verb
from oncall_env.host.machine import Host
from oncall_env.host.programs.redis.limits import OUT_OF_MEMORY
from oncall_env.host.programs.stores import cache
from oncall_env.host.programs.stores.queue import set_list

_MOST_STORED = 256 * KB
_SIDES = ("left", "right")
# Their every form is known, so any other has the wrong number of arguments.
_KNOWN = "llen lrange lindex lpush rpush lpop rpop rpoplpush lmove lrem ltrim lset"


def _span(items: list[str], start: str, stop: str) -> list[str]:
    """Both ends are included."""
    return items[integer(start) : integer(stop) + 1 or None]


class Lists:
    """For one command."""

    def __init__(self, host: Host, keys: Keyspace) -> None:
        self._host, self._keys = host, keys

    def _items(self, key: str) -> list[str]:
        if key not in self._host.stored.lists and key in self._keys.entries:
            raise RedisError(WRONG_TYPE)
        return list(self._host.stored.lists.get(key, ()))

    def _put(self, key: str, items: list[str]) -> None:
        others = (each for name, each in self._host.stored.lists.items() if name != key)
        if sum(len(item) + 8 for each in (items, *others) for item in each) + len(key) > _MOST_STORED:
            raise UsageError(f"unsupported: storing more than {_MOST_STORED // KB} KiB")
        self._host.changes.record(Verb.CONFIGURE, "the keys in Redis")
        set_list(self._host, key, items)

    def _require_room(self) -> None:
        if cache.is_full(self._host):
            raise RedisError(OUT_OF_MEMORY)

    def _push(self, key: str, side: str, values: list[str]) -> int:
        self._require_room()
        items = self._items(key)
        self._put(key, items := [*reversed(values), *items] if side == "left" else [*items, *values])
        return len(items)

    def _pop(self, key: str, side: str, count: int) -> list[str]:
        items = self._items(key)[:: 1 if side == "left" else -1]
        self._put(key, items[count:][:: 1 if side == "left" else -1])
        return items[:count]

    def _take(self, key: str, side: str, count: str | None = None) -> Reply:
        if count is not None and not re.fullmatch("[0-9]{1,18}", count):
            raise RedisError("ERR value is out of range, must be positive")
        if not self._items(key):
            return None
        taken = self._pop(key, side, int(count or 1))
        return taken if count else taken[0]

    def _move(self, source: str, target: str, taken: str, put: str) -> Reply:
        self._require_room()
        if not {taken, put} <= {*_SIDES}:
            raise RedisError("ERR syntax error")
        if not self._items(source):
            return None
        self._items(target)  # which fails before anything is taken
        moved = self._pop(source, taken, 1)
        self._push(target, put, moved)
        return moved[0]

    def _remove(self, key: str, count: int, value: str) -> int:
        items = self._items(key)
        places = [place for place, item in enumerate(items) if item == value]
        gone = {*(places[count:] if count < 0 else places[: count or None])}
        self._put(key, [item for place, item in enumerate(items) if place not in gone])
        return len(gone)

    def _copy(self, key: str, new: str) -> int:
        self._require_room()
        if key == new:
            raise RedisError("ERR source and destination objects are the same")
        if new in self._keys.entries:
            return 0
        self._put(new, self._items(key))
        return 1

    def _rename(self, key: str, new: str) -> Reply:
        items = self._items(key)
        if new not in self._host.stored.lists:
            self._keys.write(["del", new])
        self._put(new, items)
        self._put(key, items if key == new else [])
        return OK

    def _place(self, key: str, index: str) -> int | None:
        length = len(self._items(key))
        return integer(index) if length and -length <= integer(index) < length else None

    def execute(self, words: list[str]) -> Reply:
        """Raises LookupError for a command that is not one of these."""
        match words:
            case ["llen", key]:
                return len(self._items(key))
            case ["lrange", key, start, stop]:
                return _span(self._items(key), start, stop)
            case ["lindex", key, index]:
                return None if (place := self._place(key, index)) is None else self._items(key)[place]
            case ["lpos", key, value]:
                return items.index(value) if value in (items := self._items(key)) else None
        return self._change(words)

    def _change(self, words: list[str]) -> Reply:
        match words:
            case ["lpush" | "rpush" as name, key, *values] if values:
                return self._push(key, _SIDES[name[0] == "r"], values)
            case ["lpop" | "rpop" as name, key, *count] if len(count) < 2:
                return self._take(key, _SIDES[name[0] == "r"], *count)
            case ["rpoplpush", source, target]:
                return self._move(source, target, "right", "left")
            case ["lmove", source, target, taken, put]:
                return self._move(source, target, taken.lower(), put.lower())
            case ["lrem", key, count, value]:
                return self._remove(key, integer(count), value)
            case ["ltrim", key, start, stop]:
                self._put(key, _span(self._items(key), start, stop))
                return OK
            case ["lset", key, index, value]:
                self._require_room()
                if (place := self._place(key, index)) is None:
                    raise RedisError("ERR index out of range" if self._items(key) else "ERR no such key")
                items = self._items(key)
                items[place] = value
                self._put(key, items)
                return OK
            case ["rename" | "copy" as name, key, new] if key in self._host.stored.lists:
                return self._copy(key, new) if name == "copy" else self._rename(key, new)
            case ["rename", key, _] if key not in self._keys.entries:
                raise RedisError("ERR no such key")
            case [name, *_] if name in _KNOWN.split():
                raise RedisError(f"ERR wrong number of arguments for '{name}' command")
        raise LookupError
