"""What Redis answers, and how its client prints that."""

import json
from collections.abc import Sequence
from typing import TypeAlias

from oncall_env.commands.options import UsageError

Reply: TypeAlias = "str | int | Sequence[Reply] | None"

_COMMANDS = (
    "acl append asking auth bgrewriteaof bgsave bitcount bitfield bitfield_ro bitop bitpos blmove blmpop "
    "blpop brpop brpoplpush bzmpop bzpopmax bzpopmin client cluster command config copy dbsize debug "
    "decr decrby del discard dump echo eval eval_ro evalsha evalsha_ro exec exists expire expireat "
    "expiretime failover fcall fcall_ro flushall flushdb function geoadd geodist geohash geopos "
    "georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore get getbit "
    "getdel getex getrange getset hdel hello hexists hget hgetall hincrby hincrbyfloat hkeys hlen hmget "
    "hmset hrandfield hscan hset hsetnx hstrlen hvals incr incrby incrbyfloat info keys lastsave latency "
    "lcs lindex linsert llen lmove lmpop lolwut lpop lpos lpush lpushx lrange lrem lset ltrim memory "
    "mget migrate module monitor move mset msetnx multi object persist pexpire pexpireat pexpiretime "
    "pfadd pfcount pfdebug pfmerge pfselftest ping psetex psubscribe psync pttl publish pubsub "
    "punsubscribe quit randomkey readonly readwrite rename renamenx replconf replicaof reset restore "
    "restore-asking role rpop rpoplpush rpush rpushx sadd save scan scard script sdiff sdiffstore select "
    "set setbit setex setnx setrange shutdown sinter sintercard sinterstore sismember slaveof slowlog "
    "smembers smismember smove sort sort_ro spop spublish srandmember srem sscan ssubscribe strlen "
    "subscribe substr sunion sunionstore sunsubscribe swapdb sync time touch ttl type unlink unsubscribe "
    "unwatch wait watch xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread "
    "xreadgroup xrevrange xsetid xtrim zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard "
    "zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore "
    "zrangestore zrank zrem zremrangebylex zremrangebyrank zremrangebyscore zrevrange zrevrangebylex "
    "zrevrangebyscore zrevrank zscan zscore zunion zunionstore "
)


class Status(str):
    """A reply that is printed without quotes, such as OK."""


OK = Status("OK")


class RedisError(Exception):
    """Its message is the server's."""


def not_understood(words: Sequence[str]) -> Exception:
    """Redis's own error if it has no such command, and else a refusal."""
    if words[0].lower() in _COMMANDS.split():
        return UsageError(f"unsupported command '{' '.join(words)}'")
    arguments = "".join(f"'{word}' " for word in words[1:])
    return RedisError(f"ERR unknown command '{words[0]}', with args beginning with: {arguments}")


def raw(reply: Reply) -> str:
    """As it is printed without a terminal."""
    if isinstance(reply, str | int):
        return str(reply)
    return "\n".join(map(raw, reply or ()))


def as_csv(reply: Reply) -> str:
    if isinstance(reply, str | int):
        return json.dumps(reply)
    return "NULL" if reply is None else ",".join(map(as_csv, reply))


def annotated(reply: Reply) -> str:
    """As it is printed on a terminal."""
    if isinstance(reply, str):
        return reply if isinstance(reply, Status) else json.dumps(reply)
    if isinstance(reply, int):
        return f"(integer) {reply}"
    if not reply:
        return "(nil)" if reply is None else "(empty array)"
    width = len(str(len(reply)))
    items = (annotated(item).replace("\n", "\n" + " " * (width + 2)) for item in reply)
    return "\n".join(f"{number:{width}}) {item}" for number, item in enumerate(items, start=1))
