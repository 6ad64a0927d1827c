"""A process's threads. The process table keeps only their number."""

from itertools import count, islice
from typing import NamedTuple

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process

_NAMES = {  # of those after the first, where a program names them
    "redis-server": ("bio_close_file", "bio_aof_fsync", "bio_lazy_free", "jemalloc_bg_thd"),
    "rsyslogd": ("in:imuxsock", "in:imklog", "rs:main Q:Reg"),
    "systemd-timesyn": ("sd-resolve",),
}


class Thread(NamedTuple):
    id: int
    task: Process  # its process, with the thread's own name and use of the processor


def thread_ids(host: Host) -> dict[int, list[int]]:
    """By pid. Each takes the next numbers that no process has."""
    table = every_process(host)
    taken, ids = set(table), {}
    for pid, process in sorted(table.items()):
        ids[pid] = [pid]
        if process.threads > 1:
            ids[pid] += islice((number for number in count(pid) if number not in taken), process.threads - 1)
            taken.update(ids[pid])
    return ids


def threads(process: Process, ids: list[int]) -> list[Thread]:
    """The first does all the work."""
    names = dict(zip(ids[1:], _NAMES.get(process.comm, ()), strict=False))
    others = [Thread(each, process._replace(comm=names.get(each, process.comm), cpu=0.0)) for each in ids[1:]]
    return [Thread(process.pid, process), *others]
