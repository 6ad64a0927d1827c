"""What earlier shifts wrote down: theories, right or wrong, stopgaps, and settings that must stay."""

import re
from functools import partial

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MB, MINUTE
from oncall_env.host.history import Trace
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations.connections import (
    IDLE_TIMEOUT,
    IN_FLIGHT,
    called_backends,
    configured,
    keep_alive,
)
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.site import Role

CRON_NAMES = Pool(("restart-{}", "{}-bounce", "tmp-{}"), ("{}-recycle",))
# How a note ends that is about a stopgap which a repair must take out
UNTIL_FIXED = Pool(
    (
        "Whoever fixes the cause: take this out again.",
        "This only hides the problem, and has to go with the real fix.",
        "Not meant to outlive the incident, please undo it when you close this.",
    ),
    ("The incident is not over until this is reverted.",),
)
# And one about a stopgap that has to stay
_FOR_NOW = Pool(
    (
        "It stays until their fix ships next quarter.",
        "Temporary, but leave it in until its ticket is closed.",
        "Their team will take it out, not us.",
    ),
    ("Keep it for as long as we run this version.",),
)
ANNOUNCEMENT = "The next mobile release sends attachments of up to {} MB, which we must take."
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
    IN_FLIGHT: "In the load test it lost writes above that.",
    IDLE_TIMEOUT: "With more, idle connections from other hosts use up its descriptors.",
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


def must_stay(host: Host, draw: Draw, role: Role, key: str, age: int) -> None:
    """Note that a service's setting may not go back the way it came, and hold the operator to that."""
    name, value = host.site[role].name, configured(host, role)[key]
    is_floor = key.endswith("keep_alive_s")
    reason = _REASONS[key.partition(".")[2] if is_floor else key]
    bound = "less" if is_floor else "more"
    spelled = form_of(host.site[role]).spelling(key)
    rule = f"{spelled} of {name} is {value}, and must be no {bound}"
    if rule in host.fs.text(host.site.operations.notes):
        return
    add(host, draw, f"{rule} (OPS-{draw.randrange(100, 999)}). {reason}", age)
    lapse = f"{spelled} of {name} was {'lowered' if is_floor else 'raised'}, though the notes rule that out"
    oblige(host, lapse, partial(_is_within, role, key, int(value), -1 if is_floor else 1))


def _is_within(role: Role, key: str, bound: int, sign: int, host: Host) -> bool:
    """A service that is down fails the trial anyway."""
    process = host.systemd.main_process(host.site[role].unit)
    if not (process and isinstance(process.program, ConfiguredProgram)):
        return True
    return bool(sign * process.program.config.values[key] <= sign * bound)


def write(host: Host, draw: Draw) -> None:
    """A healthy host's. What must stay here is never what a fault has to change."""
    names = {"app": host.site[Role.APP].name, "partner": host.outside.partner}
    for text in draw.sample(_CHATTER, 3):
        add(host, draw, text.format(**names), draw.randrange(5 * HOUR, 12 * DAY))
    if draw.random() < 0.4:
        add(host, draw, draw.choice(_HUNCHES).format(**names), draw.randrange(MINUTE, 9 * MINUTE))
    if draw.random() < 0.5:  # and the limits allow it
        size = -(-host.site.workload.upload_size // MB)
        add(host, draw, ANNOUNCEMENT.format(size), draw.randrange(9 * DAY, 12 * DAY))
    backend = draw.choice(called_backends(host))
    if draw.random() < 0.4:
        must_stay(host, draw, Role.APP, keep_alive(backend), draw.randrange(DAY, 12 * DAY))
    if draw.random() < 0.4:
        must_stay(host, draw, backend, IN_FLIGHT, draw.randrange(6 * DAY, 12 * DAY))
    if draw.random() < 0.5:
        name, age = host.site[backend].name, draw.randrange(HOUR, 12 * HOUR)
        path = f"/etc/cron.d/{draw.pick(CRON_NAMES).format(name)}"
        with recorded(host, f"Restart {name} each week", age=age, trace=Trace.ALONE):
            plant(host.fs, path, f"{draw.randrange(60)} 3 * * 0 root systemctl restart {name}\n")
        add(host, draw, f"{name} leaks a little, so {path} now restarts it. {draw.pick(_FOR_NOW)}", age)
