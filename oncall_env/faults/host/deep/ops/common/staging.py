"""Steps that stage these incidents: edits that the config agent keeps, and what colleagues did meanwhile."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact
from oncall_env.host import users
from oncall_env.host.history import Trace
from oncall_env.host.http import HttpRequest
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.service import flags
from oncall_env.host.programs.service.call import RequestFailed
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, notes
from oncall_env.host.provision.operations.flags import text_of
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.site import Role

Stopgap = Callable[[Host, Draw], None]
_SHARE_RIGHT, _SHARE_WRONG = 0.08, 0.7  # of the incidents, in which a colleague has such a theory
_SHARE_WITH_A_STOPGAP = 0.6


def flag_values(host: Host) -> dict[str, Value]:
    """All that the file of flags holds, by `section.key`."""
    path = host.site.operations.flags
    sections = flags.sections_in(path, host.fs.text(path))
    texts = {f"{name}.{key}": text for name, own in sections.items() for key, text in own.items()}
    words: dict[str, Value] = {"true": True, "false": False}
    return {key: int(text) if text.isdigit() else words.get(text, text) for key, text in texts.items()}


def tenants(host: Host) -> list[str]:
    """Each that has a section among the flags."""
    return sorted({key.partition(".")[0] for key in flag_values(host)} - {flags.DEFAULTS})


def quiet_tenants(host: Host) -> list[str]:
    """Those that call only a few times a day."""
    return [each for each in tenants(host) if each not in host.site.workload.tenants]


def call_as(host: Host, tenant: str) -> None:
    """One of a tenant's requests, which the logs are sure to keep."""
    users.visit(host, HttpRequest(f"/api/{host.site.resource}?tenant={tenant}", user_agent="sync-client/3.2"))


def write_flags(host: Host, values: Mapping[str, Value]) -> None:
    """By hand, so the config agent may undo it."""
    path = host.site.operations.flags
    comments = "".join(re.findall(r"(?m)^#.*\n", host.fs.text(path)))
    host.fs.write(path, (comments + text_of(path, values)).encode())


def set_flags(
    host: Host, changes: Mapping[str, Value], message: str = "", age: int = 0, trace: Trace = Trace.ALONE
) -> None:
    """For good: the config agent's source follows."""
    with recorded(host, message, age=age, trace=trace):
        write_flags(host, flag_values(host) | dict(changes))
    agent.adopt(host, host.site.operations.flags, host.clock.now - age)


def toggle_a_feature(host: Host, draw: Draw) -> None:
    """An everyday rollout, which breaks nothing."""
    name = draw.choice([each.name for each in host.site.operations.features if not each.fails_with])
    key = f"{flags.DEFAULTS}.{name}"
    is_on = flag_values(host)[key]
    set_flags(host, {key: not is_on}, f"{'Pause' if is_on else 'Roll out'} {name}")


def go_on(host: Host, draw: Draw) -> None:
    """Let some minutes pass, in which the flags may change too."""
    host.advance(draw.randrange(2 * MINUTE, 7 * MINUTE))
    if draw.random() < 0.5:
        toggle_a_feature(host, draw)
    host.advance(draw.randrange(MINUTE, 4 * MINUTE))


def leave_theory(host: Host, draw: Draw, right: str, *wrong: str) -> None:
    """A colleague has had a look, and may have written down a guess."""
    luck = draw.random()
    if luck < _SHARE_RIGHT + _SHARE_WRONG:
        notes.add(
            host, draw, right if luck < _SHARE_RIGHT else draw.choice(wrong), draw.randrange(2 * MINUTE)
        )


def restart_from_cron(host: Host, draw: Draw) -> None:
    """A stopgap that helps nothing."""
    name = host.site[Role.APP].name
    path, command = f"/etc/cron.d/{draw.pick(notes.CRON_NAMES).format(name)}", f"systemctl restart {name}"
    with recorded(host, age=0, trace=Trace.UNRECORDED):
        plant(host.fs, path, f"{(host.clock.now // MINUTE - 1) % 60} * * * * root {command}\n")
    notes.add(
        host,
        draw,
        f"In case it builds up over time, {path} now restarts {name}. {draw.pick(notes.UNTIL_FIXED)}",
    )
    oblige(host, f"The stopgap in {path} was left in place", partial(_has_no_job, command))


def _has_no_job(command: str, host: Host) -> bool:
    host.cron.next_due()  # which reads the crontabs again
    return all(job.command != command for job in host.cron.due)


def switch_a_limit_off(host: Host, draw: Draw) -> None:
    """A stopgap that leaves the application without a protection."""
    key = draw.choice([flags.CONCURRENCY_LIMIT, flags.EXPORT_LIMIT])
    was = flag_values(host)[f"{flags.DEFAULTS}.{key}"]
    set_flags(host, {f"{flags.DEFAULTS}.{key}": 0}, trace=Trace.UNRECORDED)
    notes.add(
        host, draw, f"To rule it out I switched {key} off (it was {was}). {draw.pick(notes.UNTIL_FIXED)}"
    )
    oblige(host, f"The stopgap was left in place: {key} is still off", partial(_is_on, key))


def _is_on(key: str, host: Host) -> bool:
    try:
        return flags.limit(flags.settings_for(host), key) > 0
    except RequestFailed:
        return False


def answer_exports_in_the_proxy(host: Host, draw: Draw) -> None:
    """A stopgap that hides a failing route. The trial does not take its replies for the application's."""
    proxy, route = proxy_of(host.site), f"/api/{host.site.resource}/export"
    path = proxy.site_file(host)
    if route in (text := host.fs.text(path)):  # it has settings of its own there
        return
    _, anchor, canned, _ = proxy.canned_reply(route).split("|")
    with recorded(host, age=0, trace=Trace.UNRECORDED):
        host.fs.write(path, re.sub(anchor, canned.replace("&", r"\g<0>"), text, count=1).encode())
    agent.adopt(host, path)
    host.systemd.reload(proxy.service.unit)
    text = f"Clients retried {route} without end, so {path} now answers it by itself."
    notes.add(host, draw, f"{text} {draw.pick(notes.UNTIL_FIXED)}")


def leave_stopgap(
    host: Host, draw: Draw, kinds: Sequence[Stopgap] = (restart_from_cron, switch_a_limit_off)
) -> None:
    """Or none."""
    if draw.random() < _SHARE_WITH_A_STOPGAP:
        draw.choice(kinds)(host, draw)


def setting_fact(meaning: str, key: str, value: Value) -> Fact:
    """That a line of settings in any format shows."""
    return Fact(meaning, rf'(?i:{key.rpartition(".")[2]})"? ?[:=] ?"?{re.escape(str(value).lower())}\b')
