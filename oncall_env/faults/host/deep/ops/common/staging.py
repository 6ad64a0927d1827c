"""Steps that stage these incidents: edits that the config agent keeps, and what colleagues did meanwhile."""

import re
from collections.abc import Mapping

from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact
from oncall_env.host import users
from oncall_env.host.history import Trace
from oncall_env.host.http import HttpRequest
from oncall_env.host.machine import Host
from oncall_env.host.programs.service import flags
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, notes
from oncall_env.host.provision.operations.flags import text_of

_SHARE_RIGHT, _SHARE_WRONG = 0.08, 0.7  # of the incidents, in which a colleague has such a theory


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


def setting_fact(meaning: str, key: str, value: Value) -> Fact:
    """That a line of settings in any format shows."""
    return Fact(meaning, rf'(?i:{key.rpartition(".")[2]})"? ?[:=] ?"?{re.escape(str(value).lower())}\b')
