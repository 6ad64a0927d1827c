"""Innocent twins: what faults do, done for a good reason. To undo one breaks something, or is collateral."""

from collections.abc import Callable
from typing import NamedTuple

from oncall_env.common.rng import Draw, Streams
from oncall_env.host.machine import Host
from oncall_env.host.provision.innocent_twins import cron, jobs, names, replicas, rules, units


class InnocentTwin(NamedTuple):
    add: Callable[[Host, Draw], None]
    copies: int = 1  # each is drawn by itself, so that their number tells nothing
    before_boot: bool = False  # because a service reads it only when it starts


INNOCENT_TWINS = {
    "name of a local server": InnocentTwin(names.name_a_server, 2, before_boot=True),
    "pinned name": InnocentTwin(names.pin_an_outside_name, 2),
    "DROP rule": InnocentTwin(rules.add_drop_rule, 6),
    "masked unit": InnocentTwin(units.mask_a_unit, 3),
    "memory limit": InnocentTwin(units.raise_memory_limit),
    "descriptor limit": InnocentTwin(units.raise_descriptor_limit),
    "file of variables": InnocentTwin(units.add_environment_file),
    "limit on a daemon": InnocentTwin(units.limit_a_daemon, 2),
    "replication slot": InnocentTwin(replicas.add_live_slot, 3),
    "cron line that is off": InnocentTwin(cron.add_retired_line, 3),
    "job from cron": InnocentTwin(jobs.start_from_cron),
    "job with PORT": InnocentTwin(jobs.start_with_port_in_drop_in),
    "paused job": InnocentTwin(jobs.start_paused),
    "job with a pid file": InnocentTwin(jobs.start_with_pid_file),
    "job with a large log": InnocentTwin(jobs.start_with_large_log),
    "job with a deleted file": InnocentTwin(jobs.start_with_deleted_log),
}


def add_innocent_twins(host: Host, streams: Streams, share: float, *, before_boot: bool = False) -> None:
    """Each with a chance of `share`."""
    for name, twin in INNOCENT_TWINS.items() if share else ():
        if twin.before_boot == before_boot:
            draw = streams.named(name)
            for _ in range(sum(draw.random() < share for _ in range(twin.copies))):
                twin.add(host, draw)
    if share and not before_boot:
        host.systemd.daemon_reload()
