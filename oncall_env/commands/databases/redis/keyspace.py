"""The keys of a host's Redis: those that the application has cached lately, and an operator's own."""

import re
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from oncall_env.commands.databases.redis.replies import OK, RedisError, Reply, Status
from oncall_env.commands.options import UsageError
from oncall_env.common.globs import matches_glob
from oncall_env.common.units import KB
from oncall_env.host.change_log import Verb
from oncall_env.host.crontabs import NEVER
from oncall_env.host.machine import Host
from oncall_env.host.programs.redis import Entry, Redis, is_cached, limits
from oncall_env.host.programs.redis.limits import LIFETIME
from oncall_env.host.workload import REQUESTS_PER_SECOND

_KEY_OVERHEAD = 56  # bytes
_FIRST_ID, _IDS, _STRIDE = 1000, 89_989, 7919  # so that no id comes twice in a lifetime
_MOST_WRITTEN = 256 * KB
WRONG_TYPE = "WRONGTYPE Operation against a key holding the wrong kind of value"


def integer(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,18}", text):
        raise RedisError("ERR value is not an integer or out of range")
    return int(text)


def memory_usage(key: str, entry: Entry) -> int:
    return _KEY_OVERHEAD + (len(key) + entry.size) // 8 * 8


def _matches(key: str, pattern: str) -> bool:
    return matches_glob(key, pattern.replace("[^", "[!"))


@lru_cache(maxsize=4)
def _cached(resource: str, first: int, last: int, size: int) -> Mapping[str, Entry]:
    """What the requests of those seconds left."""
    entries = {}
    for request in range(first * REQUESTS_PER_SECOND, (last + 1) * REQUESTS_PER_SECOND):
        stored, number = request // REQUESTS_PER_SECOND, _FIRST_ID + request * _STRIDE % _IDS
        entries[f"{resource}:{number}"] = Entry(f'{{"id":{number}}}', stored, stored + LIFETIME, size)
    return entries


class Keyspace:
    """One database, for one command. `Lists` has the commands for lists."""

    def __init__(self, host: Host, pid: int, server: Redis, database: int, is_in_use: bool) -> None:
        self._host, self._pid, self._server, self._database = host, pid, server, database
        self._now, self._is_cache = host.clock.now, is_in_use and not database

    @cached_property
    def entries(self) -> Mapping[str, Entry]:
        server, site = self._server, self._host.site
        held, total = (
            limits.held_bytes(self._host, self._host.processes[self._pid], server),
            site.workload.cache_bytes,
        )
        first, size = self._now + 1 - round(LIFETIME * held / total), total // LIFETIME // REQUESTS_PER_SECOND
        cached = _cached(site.resource, first, self._now, size) if self._is_cache else {}
        own = {key: entry for (number, key), entry in self._written().items() if number == self._database}
        own |= {} if self._database else self._of_jobs()
        if not (own or server.deleted):
            return cached
        self._host.fs.effort += len(cached) // 4
        return {key: e for key, e in cached.items() if server.deleted.get(key, 0) < e.stored} | own

    def _of_jobs(self) -> dict[str, Entry]:
        """A list has an entry too, which gives its size."""
        stored, entries = self._host.stored, {}
        for key, (size, writer, time, expires) in stored.live_blobs(self._now).items():
            sample = f'{{"producer":"{writer}","rows":[]}}'
            entries[key] = Entry(sample, time, None if expires == NEVER else expires, size - len(sample))
        sizes = {key: sum(map(len, items)) for key, items in stored.lists.items()}
        return entries | {key: Entry("", self._now, None, size) for key, size in sizes.items()}

    def _is_a_list(self, key: str) -> bool:
        return not self._database and key in self._host.stored.lists

    def _forget(self, keys: Container[str]) -> None:
        """Those among the lists and the jobs' keys."""
        stored = self._host.stored
        lists = {key: each for key, each in stored.lists.items() if key not in keys}
        blobs = {key: each for key, each in stored.blobs.items() if key not in keys}
        if not self._database and len(lists) + len(blobs) < len(stored.lists) + len(stored.blobs):
            self._host.changes.record(Verb.CONFIGURE, "the keys in Redis")
            self._host.stored = stored._replace(lists=lists, blobs=blobs)

    def _written(self) -> dict[tuple[int, str], Entry]:
        return {k: e for k, e in self._server.written.items() if e.expires is None or e.expires > self._now}

    def _change(self, is_the_applications: bool, **changes: Any) -> None:
        self._server = replace(self._server, **changes)
        self._host.processes.update(self._pid, program=self._server)
        if is_the_applications:
            self._host.changes.record(Verb.CONFIGURE, "the keys in Redis")

    def _store(self, key: str, entry: Entry) -> None:
        process = self._host.processes[self._pid]
        if refusal := self._server.refusal_to_write(self._host, process):
            raise RedisError(refusal)
        if limits.is_out_of_memory(self._host, process, self._server):
            raise RedisError(limits.OUT_OF_MEMORY)
        written = {**self._written(), (self._database, key): entry}
        if sum(memory_usage(name, each) for (_, name), each in written.items()) > _MOST_WRITTEN:
            raise UsageError(f"unsupported: storing more than {_MOST_WRITTEN // KB} KiB")
        self._forget({key})
        self._change(is_cached(self._host, self._database, key), written=written)

    def _delete(self, keys: list[str]) -> int:
        gone = {key for key in keys if key in self.entries}
        cached = dict.fromkeys((key for key in gone if is_cached(self._host, self._database, key)), self._now)
        written = {k: e for k, e in self._written().items() if k[0] != self._database or k[1] not in gone}
        self._forget(gone)
        self._change(bool(cached), written=written, deleted={**self._server.deleted, **cached})
        return len(gone)

    def _flush(self, everything: bool) -> Reply:
        written = {k: e for k, e in self._written().items() if not everything and k[0] != self._database}
        is_cache = everything or not self._database
        if is_cache:
            self._host.stored = self._host.stored._replace(lists={}, blobs={})
        self._change(is_cache, written=written, flushed=self._now if is_cache else self._server.flushed)
        return OK

    def read(self, words: list[str]) -> Reply:
        """Raises LookupError for a command that is not one of these."""
        match words:
            case ["dbsize"]:
                return len(self.entries)
            case ["keys", pattern]:
                return [key for key in self.entries if _matches(key, pattern)]
            case ["scan", cursor, *options]:
                return self._scan(cursor, options)
            case ["randomkey"]:
                return next(iter(self.entries), None)
            case ["exists", *keys] if keys:
                return sum(key in self.entries for key in keys)
            case ["mget", *keys] if keys:
                return [None if self._is_a_list(key) else self._about("get", key) for key in keys]
            case ["getrange", key, first, last]:
                return str(self._about("get", key) or "")[integer(first) : integer(last) + 1 or None]
            case [name, key] if name in _OF_A_MISSING_KEY:
                return self._about(name, key)
            case [name, key, *_] if name in _OF_OTHER_TYPES:
                if key in self.entries:
                    raise RedisError(WRONG_TYPE)
                return _OF_OTHER_TYPES[name]
        raise LookupError

    def _about(self, name: str, key: str) -> Reply:
        if not (entry := self.entries.get(key)):
            return _OF_A_MISSING_KEY[name]
        value, stored, expires, _ = entry
        facts: dict[str, Reply] = {
            "get": value,
            "type": Status("string"),
            "strlen": entry.size,
            "ttl": -1 if expires is None else expires - self._now,
            "pttl": -1 if expires is None else (expires - self._now) * 1000,
            "memory usage": memory_usage(key, entry),
            "object encoding": "int" if value.isdigit() else "embstr" if entry.size < 45 else "raw",
            "object idletime": self._now - stored,
        }
        if self._is_a_list(key) and name in ("get", "strlen"):
            raise RedisError(WRONG_TYPE)
        of_a_list: dict[str, Reply] = {"type": Status("list"), "object encoding": "quicklist"}
        return (facts | of_a_list if self._is_a_list(key) else facts)[name]

    def _scan(self, cursor: str, options: list[str]) -> Reply:
        """The cursor is a place in the order of names."""
        given = dict(zip(map(str.lower, options[::2]), options[1::2], strict=False))
        if not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise RedisError("ERR invalid cursor")
        if (
            len(options) % 2
            or given.keys() - {"match", "count", "type"}
            or integer(given.get("count", "1")) < 1
        ):
            raise RedisError("ERR syntax error")
        end = int(cursor) + integer(given.get("count", "10"))
        page = sorted(self.entries)[int(cursor) : end]
        keys = [key for key in page if given.get("type") in (None, self._about("type", key))]
        found = [key for key in keys if _matches(key, given.get("match", "*"))]
        return [str(end if end < len(self.entries) else 0), found]

    def write(self, words: list[str]) -> Reply:
        """Raises LookupError for a command that is not one of these."""
        match words:
            case ["set", key, value, *options]:
                return self._set(key, value, [option.lower() for option in options])
            case ["setex", key, seconds, value]:
                return self._set(key, value, ["ex", seconds])
            case ["del" | "unlink", *keys] if keys:
                return self._delete(keys)
            case ["flushall" | "flushdb", *mode] if "".join(mode).lower() in ("", "async", "sync"):
                return self._flush(words[0] == "flushall")
            case ["incr" | "decr", key]:
                entry = self.entries.get(key, Entry("0", self._now))
                number = integer(entry.value) + (1 if words[0] == "incr" else -1)
                self._store(key, entry._replace(value=str(number)))
                return number
            case ["expire", key, seconds]:
                return self._expire(key, self._now + integer(seconds))
            case ["persist", key]:
                return self._expire(key, None)
        raise LookupError

    def _expire(self, key: str, time: int | None) -> int:
        if time is not None and time <= self._now:
            return self._delete([key])
        if not (entry := self.entries.get(key)) or (time is None and entry.expires is None):
            return 0
        stored = self._host.stored
        if self._is_a_list(key):
            raise UsageError("unsupported: a list that expires")
        if key in stored.blobs and not self._database:
            self._host.changes.record(Verb.CONFIGURE, "the keys in Redis")
            blob = stored.blobs[key]._replace(expires=time or NEVER)
            self._host.stored = stored._replace(blobs={**stored.blobs, key: blob})
        else:
            self._store(key, entry._replace(expires=time))
        return 1

    def _set(self, key: str, value: str, options: list[str]) -> Reply:
        condition, expires = {"nx", "xx"} & {*options}, None
        match [option for option in options if option not in condition]:
            case ["ex" | "px" as unit, amount]:
                if integer(amount) < 1:
                    raise RedisError("ERR invalid expire time in 'set' command")
                expires = self._now + (int(amount) if unit == "ex" else -(-int(amount) // 1000))
            case [option, *_]:
                raise UsageError(f"unsupported option '{option}' of SET")
        if ("nx" if key in self.entries else "xx") in condition:
            return None
        self._store(key, Entry(value, self._now, expires))
        return OK


_OF_A_MISSING_KEY: dict[str, Reply] = {
    **dict.fromkeys(("get", "memory usage", "object encoding", "object idletime")),
    **dict.fromkeys(("ttl", "pttl"), -2),
    "type": Status("none"),
    "strlen": 0,
}
_OF_OTHER_TYPES: dict[str, Reply] = {  # what they answer for a missing key
    **dict.fromkeys(("llen", "hlen", "scard", "zcard", "xlen", "hexists", "sismember"), 0),
    **dict.fromkeys(("lrange", "hgetall", "hkeys", "hvals", "smembers", "zrange", "xrange"), ()),
    **dict.fromkeys(("hget", "lindex", "zscore")),
}
