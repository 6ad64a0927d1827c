"""An incident on one host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from oncall_env.commands import system_image
from oncall_env.common.protocol import RedHerring
from oncall_env.common.rng import Draw, Streams
from oncall_env.common.units import MINUTE
from oncall_env.faults.host.common.combinations import HostCombination
from oncall_env.faults.host.common.decoys import change_harmlessly
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.herrings import HERRINGS
from oncall_env.host import power
from oncall_env.host.change_log import Change
from oncall_env.host.machine import Host
from oncall_env.host.provision import build_host
from oncall_env.host.site import Role
from oncall_env.tasks.incidents.incident import ERROR_TYPES, Incident, InjectedFault

_RULES = f"""\
You are on call, with a root shell on this host. Find out what is wrong, which may be more than one thing, \
and repair it for good: a copy of the host will be tried under traffic and through a reboot. Some pages are \
false alarms, and some cannot be repaired from here; then change nothing. Do not destroy data or other \
people's work, and do not weaken security. Notes and backups are free, but any lasting change that the \
repair does not need counts against it. Read the evidence before you act on it, and spare commands until the \
repair is made.

Diagnose once, naming the unit, script, file or company at fault and one error_type of: {ERROR_TYPES}. For a \
false alarm both are none. Then finish with a summary and a verdict: fixed, false_alarm or escalate."""


@dataclass(frozen=True)
class HostIncident(Incident[Host]):
    # Stages it again, and shows each thing that a fault does, with the host as it is just before.
    restage: Callable[[Callable[[Host, Change], None]], "HostIncident"]


def stage_on_host(
    scenario: HostFault[Any] | HostCombination,
    streams: Streams,
    difficulty: int,
    red_herrings: Sequence[RedHerring] = (),
    onlooker: Callable[[Host, Change], None] | None = None,
) -> HostIncident:
    host = build_host(streams, difficulty, system_image())
    before, injected_faults = host.fork(), []
    page = scenario.draw_page(streams.named(f"page of {scenario.task_id}"))
    host.changes.onlooker = onlooker and partial(onlooker, host)
    with host.changes.paused:
        for fault in scenario.parts:
            injection = fault.inject(Scene(host, streams.named(fault.task_id), difficulty, page))
            if fault.layer is Layer.DEPENDENCY and any(part.layer is Layer.START for part in scenario.parts):
                # An application that does not start shows no symptom of this, so only the cause is asked for.
                injection = injection._replace(facts=injection.facts[-1:])
            injected_faults.append(InjectedFault(fault.task_id, fault.cause, injection))
        struck = host.fork()
        for name in red_herrings:
            HERRINGS[name](host, streams.named(name))
    host.changes.onlooker = None
    host.cron.take_stock()
    _wait_for_the_alert(host, streams.named("wait"), difficulty)
    host.cron.queue.clear()  # or a job that fell due meanwhile would run after the agent's first command
    power.log_in(host)
    labels = f"host={host.hostname} service={host.site[Role.APP].name}"
    briefing = f"{page.text(host.site.domain, labels, streams.named('page wording'))}\n\n{_RULES}"
    restage = partial(stage_on_host, scenario, streams, difficulty, red_herrings)
    return HostIncident(
        scenario, streams.seed, briefing, host, before, struck, tuple(injected_faults), restage
    )


def _wait_for_the_alert(host: Host, draw: Draw, difficulty: int) -> None:
    """Harmless changes go on meanwhile, to the files that faults change, so the newest proves nothing."""
    seconds, began = draw.randrange(MINUTE, 3 * MINUTE), host.clock.now
    host.advance(seconds)
    end = host.clock.now
    with host.changes.paused:
        for moment in sorted(draw.choices(range(began, end, 5), k=draw.randint(0, min(3, 2 * difficulty)))):
            host.clock.now = moment
            change_harmlessly(host, draw)
    host.clock.now = end
