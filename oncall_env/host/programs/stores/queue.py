"""The job queue: the application adds jobs to the left of a list, and the consumer takes from its right."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from oncall_env.host.machine import Host
from oncall_env.host.programs.stores.access import store
from oncall_env.host.stored import Queue
from oncall_env.host.workload import ITEMS

SECONDS_PER_JOB = 10
USABLE = "{}.{}"  # the form of an amount


def job_text(queue: Queue, number: int, form: str = USABLE) -> str:
    """By default as the application writes it."""
    amount = form.format(number * 37 % 480 + 4, f"{number * 13 % 100:02}")
    record = ITEMS[number * 7919 % len(ITEMS)]
    return f'{{"id":{number},"task":"{queue.task}","record":{record},"amount":"{amount}"}}'


def _fields(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict) and type(fields.get("id")) is int:
            return fields
    return {"id": 0}


def listed_jobs(host: Host) -> set[int]:
    """Those that are in any list."""
    return {_fields(text)["id"] for items in host.stored.lists.values() for text in items}


def set_list(host: Host, key: str, items: Sequence[str]) -> None:
    """Redis keeps no empty list."""
    lists = {**host.stored.lists, key: tuple(items)}
    store(host, lists={name: each for name, each in lists.items() if each})


def waiting(host: Host, queue: Queue) -> tuple[str, ...]:
    return host.stored.lists.get(queue.lists[0], ())


def add_jobs(host: Host, queue: Queue, count: int, form: str = USABLE) -> range:
    """Returns their ids."""
    ids = range(queue.next_id, queue.next_id + count)
    set_list(
        host,
        queue.lists[0],
        (*(job_text(queue, each, form) for each in reversed(ids)), *waiting(host, queue)),
    )
    unusable = queue.unusable if form == USABLE else queue.unusable.union(ids)
    store(
        host,
        queue=queue._replace(next_id=ids.stop, unfinished=queue.unfinished.union(ids), unusable=unusable),
    )
    return ids


def fill(host: Host, queue: Queue) -> None:
    """Add the jobs of users' writes since the last tick."""
    due = host.clock.now // SECONDS_PER_JOB - queue.filled // SECONDS_PER_JOB
    if (count := min(due, queue.limit - len(waiting(host, queue)))) > 0:
        add_jobs(host, queue._replace(filled=host.clock.now), count)


def drain(host: Host, queue: Queue) -> int | None:
    """Run the waiting jobs in order. Returns the id of one that fails, which is tried again for ever."""
    left, unfinished, repeated, stuck = list(waiting(host, queue)), set(queue.unfinished), set[int](), None
    while left:
        fields = _fields(left[-1])
        if not re.fullmatch(r"[0-9]+\.[0-9]{2}", str(fields.get("amount"))):
            stuck = fields["id"]
            break
        number, _ = fields["id"], left.pop()
        # A job that nobody asked for finds no record, and does nothing.
        if number in queue.unusable or (
            number < queue.next_id and fields == _fields(job_text(queue, number))
        ):
            repeated |= {number} - unfinished
            unfinished.discard(number)
    set_list(host, queue.lists[0], left)
    store(host, queue=queue._replace(unfinished=frozenset(unfinished), repeated=queue.repeated | repeated))
    return stuck


def owed(host: Host) -> set[int]:
    """The jobs in its lists that have not run, less those that could not and were given up."""
    if not (queue := host.stored.queue):
        return set()
    given_up = queue.unusable.difference(_fields(text)["id"] for text in waiting(host, queue))
    return (listed_jobs(host) & queue.unfinished) - given_up
