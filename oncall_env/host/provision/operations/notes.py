"""What earlier shifts wrote down: theories, right or wrong, promises, and bounds on settings."""

import math
import re
from functools import partial

from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MB, MINUTE
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.operations.connections import (
    HEDGE,
    IDLE_TIMEOUT,
    IN_FLIGHT,
    called_backends,
    configured,
    keep_alive,
)
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.site import Role

# `fine` is a value within the bound, and `bad` one that is not.
BOUNDS = (
    "Never take {setting} {beyond} {bound} (OPS-{ticket}).",
    "We tried {bad} for {setting}, and regretted it. It may not go {beyond} {bound}.",
    "OPS-{ticket} rules out anything {beyond} {bound} for {setting}. {fine} would be allowed.",
    "The wiki lets {setting} go as far as {bad}, but the real limit is {bound}.",
    "The limit for {setting} is {bound}, not {fine} as I said in the meeting.",
    "Load test of {setting}: {fine} passed, {bound} just passed, {bad} failed. Stay within what passed.",
    "Agreed for {setting}: nothing {beyond} {bound}, though some wanted {bad} and others {fine}.",
    "Some proposed {fine} as the limit on {setting}, but we settled on {bound}.",
)
# `more` was never agreed, and `less` is not enough.
ANNOUNCEMENTS = (
    "The next mobile release sends attachments of up to {size} MB, which we must take.",
    "Sales asked for attachments of {more} MB. We agreed to take {size} MB, from this week.",
    "We must accept uploads of {size} MB from now on. The {less} MB in the first draft was too little.",
    "Contract signed: files of {size} MB have to get through. {more} MB is talk for another year.",
    "Most attachments will stay under {less} MB, but we promised {size} MB, within {more} MB a day.",
    "Of the sizes on the table for uploads, {less}, {size} and {more} MB, we are bound to the middle one.",
    "Each customer may store {more} MB, and we now have to take {size} MB in a single attachment.",
)
_CHATTER = (
    "Quiet shift. One page for latency, which cleared before I had logged in.",
    "{partner} announced maintenance for next month. Nothing to do yet.",
    "A customer reported a failed export. It was their own proxy.",
    "Saw a few errors from {app} around the last release. They stopped by themselves.",
    "The disk graphs look busy every half hour. That is the batch jobs, and it has always been so.",
)
_HUNCHES = (
    "Paged again. I suspect today's release of {app}, but had no time to look.",
    "{partner} has felt slow to me all day. If this pages again, it is probably them.",
    "{app}'s memory is up on last week. A leak?",
)
_REASONS = {
    IN_FLIGHT: "With more, it loses writes.",
    IDLE_TIMEOUT: "With more, idle connections from other hosts use up its descriptors.",
    HEDGE: "With more, or with 0, which turns hedging off, the slowest replies break our contract.",
    "keep_alive_s": "With less, we ran out of source ports at the peak.",
}


def add(host: Host, draw: Draw, text: str, age: int = 0) -> None:
    """Add an entry, written `age` seconds ago by one of the host's people."""
    path, time = host.site.operations.notes, host.clock.now - age
    earlier = host.fs.find(path)
    entries = re.findall(r"## .*\n.*\n\n", host.fs.text(path)) if earlier else []
    entries.append(
        f"## {format_time(time, '%Y-%m-%d %H:%M')} {draw.choice(host.history.authors)}\n{text}\n\n"
    )
    entries.sort(key=lambda entry: entry[:19])
    plant(host.fs, path, "".join(entries), mtime=max(time, earlier.mtime if earlier else 0))


def announce(host: Host, draw: Draw, size: int, age: int) -> None:
    """How many MB an attachment may have."""
    less, more = max(1, int(size * draw.uniform(0.5, 0.8))), rounded_up(size * draw.uniform(5, 12))
    add(host, draw, draw.choice(ANNOUNCEMENTS).format(size=size, less=less, more=more), age)


def set_bound(host: Host, draw: Draw, role: Role, key: str, age: int, bound: int = 0) -> None:
    """Note how far a service's setting may go, by default no further, and hold the operator to that."""
    bound, is_floor = bound or int(configured(host, role)[key]), key.endswith("keep_alive_s")
    setting = f"{form_of(host.site[role]).spelling(key)} of {host.site[role].name}"
    beyond, sign = ("below", -1) if is_floor else ("above", 1)
    lapse = f"{setting} was off or {beyond} {bound}, though the notes rule that out"
    if any(each.lapse == lapse for each in host.site.obligations):
        return
    fine, bad = (bound + way * math.ceil(bound * draw.uniform(0.2, 0.5)) for way in (-sign, sign))
    rule = draw.choice(BOUNDS).format(
        setting=setting, beyond=beyond, bound=bound, fine=fine, bad=bad, ticket=draw.randrange(100, 999)
    )
    add(host, draw, f"{rule} {_REASONS[key.partition('.')[2] if is_floor else key]}", age)
    oblige(host, lapse, partial(_is_within, role, key, bound, sign))


def _is_within(role: Role, key: str, bound: int, sign: int, host: Host) -> bool:
    """A service that is down fails the trial anyway."""
    process = host.systemd.main_process(host.site[role].unit)
    if not (process and isinstance(process.program, ConfiguredProgram)):
        return True
    value = process.program.config.values[key]
    return bool(value and sign * value <= sign * bound)


def write(host: Host, draw: Draw) -> None:
    """A healthy host's. What must stay here is never what a fault has to change."""
    names = {"app": host.site[Role.APP].name, "partner": host.outside.partner}
    for text in draw.sample(_CHATTER, 3):
        add(host, draw, text.format(**names), draw.randrange(5 * HOUR, 12 * DAY))
    if draw.random() < 0.4:
        add(host, draw, draw.choice(_HUNCHES).format(**names), draw.randrange(MINUTE, 9 * MINUTE))
    if draw.random() < 0.5:  # and the limits allow it
        size = -(-host.site.workload.upload_size // MB)
        announce(host, draw, size, draw.randrange(9 * DAY, 12 * DAY))
    backend = draw.choice(called_backends(host))
    if draw.random() < 0.4:
        set_bound(host, draw, Role.APP, keep_alive(backend), draw.randrange(DAY, 12 * DAY))
    if draw.random() < 0.4:
        set_bound(host, draw, backend, IN_FLIGHT, draw.randrange(6 * DAY, 12 * DAY))
    if configured(host, backend)[HEDGE] and draw.random() < 0.6:
        set_bound(host, draw, backend, HEDGE, draw.randrange(HOUR, DAY))
