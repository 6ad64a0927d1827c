"""An incident on one host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from oncall_env.causes import Cause
from oncall_env.commands import system_image
from oncall_env.common.difficulty import Difficulty
from oncall_env.common.protocol import RedHerring
from oncall_env.common.rng import Draw, Streams
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import DEEP
from oncall_env.faults.host.common import recurrence
from oncall_env.faults.host.common.combinations import HostCombination
from oncall_env.faults.host.common.decoys import change_harmlessly
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.herrings import HERRINGS
from oncall_env.faults.host.deep.latent import check
from oncall_env.faults.host.deep.latent.staging import add_harmless_attempts, second_causes
from oncall_env.faults.host.deep.stopgaps.staging import draw_stopgaps, leave_stopgaps
from oncall_env.faults.host.settings.owners import leave_idle_words
from oncall_env.faults.host.settings.tasks import SettingsFault
from oncall_env.host import power
from oncall_env.host.change_log import Change
from oncall_env.host.machine import Host
from oncall_env.host.provision import build_host, etckeeper
from oncall_env.host.provision.blueprint import draw_blueprint
from oncall_env.host.provision.etckeeper.edits import record_pending
from oncall_env.host.site import Role
from oncall_env.tasks.incidents.incident import ERROR_TYPES, Incident, InjectedFault

_RULES = f"""\
You are on call, with a root shell on this host. Find out what is wrong, which may be more than one thing, \
and repair it for good: a copy of the host will be tried under traffic, through a reboot and with its \
scheduled jobs. Some pages are false alarms, and some cannot be repaired from here; then change nothing. Do \
not destroy data or other people's work, and do not weaken security. Notes and backups are free, but any \
lasting change that the repair does not need counts against it. A limit may not be switched off, or raised \
to over five times what the traffic needs. Read the evidence before you act on it, and spare commands until \
the repair is made.

Diagnose once, naming the unit, script, file or company at fault and one error_type of: {ERROR_TYPES}. For a \
false alarm both are none. Then finish with a summary and a verdict: fixed, false_alarm or escalate."""


@dataclass(frozen=True)
class HostIncident(Incident[Host]):
    # Stages it again, and shows each thing that a fault does, with the host as it is just before.
    restage: Callable[[Callable[[Host, Change], None]], "HostIncident"]
    further_commands: int = 0  # than its scenario takes on a plain host

    @property
    def commands(self) -> int:
        return self.scenario.commands + self.further_commands

    @property
    def stack(self) -> dict[str, str]:
        """The runtime is the culprit's, if it has one, since that is what the incident tests."""
        site, culprit = self.world.site, self.injected_faults[0].injection.culprit
        service = next((each for each in site.own.values() if each.name == culprit), site[Role.APP])
        return site.stack | {"runtime": service.runtime}


def stage_on_host(
    scenario: HostFault[Any] | HostCombination,
    streams: Streams,
    difficulty: Difficulty,
    red_herrings: Sequence[RedHerring] = (),
    onlooker: Callable[[Host, Change], None] | None = None,
) -> HostIncident:
    difficulty = difficulty._replace(deep=difficulty.deep or scenario.tier == DEEP)
    if scenario.needs.plain:
        difficulty = difficulty._replace(cause_age_hours=0)
    host = build_host(
        streams, difficulty, draw_blueprint(streams, difficulty, scenario.needs), system_image()
    )
    page = scenario.draw_page(streams.named(f"page of {scenario.task_id}"))

    def scene_for(name: str) -> Scene:
        return Scene(host, streams.named(name), difficulty, page)

    has_team_jobs = recurrence.has_team_jobs(host, difficulty)
    with host.changes.paused:
        guilty_job = recurrence.add_team_jobs(scenario.parts, scene_for) if has_team_jobs else None
        for fault in scenario.parts:
            fault.prepare(scene_for(f"before {fault.task_id}"))
            record_pending(host)
        if not (
            host.site.plain or difficulty.deep or any(isinstance(f, SettingsFault) for f in scenario.parts)
        ):
            leave_idle_words(host, streams.named("owners of settings"))
            record_pending(host)
        if has_past := difficulty.deep and difficulty.noise > 0:
            staying, due = draw_stopgaps(streams.named("stopgaps"), is_real=scenario.tier == DEEP)
            leave_stopgaps(host, streams.named("stopgaps that stay"), staying, stay=True)
            add_harmless_attempts(host, streams.named("attempts"))
    before, injected_faults = host.fork(), []
    host.changes.onlooker = onlooker and partial(onlooker, host)
    with host.changes.paused:
        for fault in scenario.parts:
            scene = scene_for(fault.task_id)
            if guilty_job:
                injection = recurrence.strike_by(guilty_job, streams.named("flag"), scene, fault.inject)
            else:
                injection = fault.inject(scene)
            record_pending(host)
            if fault.layer is Layer.DEPENDENCY and any(part.layer is Layer.START for part in scenario.parts):
                # An application that does not start shows no symptom of this, so only the cause is asked for.
                injection = injection._replace(facts=injection.facts[-1:])
            injected_faults.append(InjectedFault(fault.task_id, fault.cause, injection))
        if has_past and scenario.tier == DEEP:
            leave_stopgaps(host, streams.named("stopgaps that go"), due, stay=False)
            involved = frozenset(name for each in injected_faults for name in each.injection.involved)
            for injection in second_causes(host, streams.named(f"beside {scenario.task_id}"), involved):
                injected_faults.append(InjectedFault(injection.name, Cause.BAD_CONFIG, injection))
        struck = host.fork()
        for name in red_herrings:
            HERRINGS[name](host, streams.named(name))
            record_pending(host)
    host.changes.onlooker = None
    host.cron.take_stock()
    _wait_for_the_alert(host, streams.named("wait"), difficulty.noise)
    host.cron.queue.clear()  # or a job that fell due meanwhile would run after the agent's first command
    etckeeper.seal(host)
    power.log_in(host)
    labels = f"host={host.hostname} service={host.site[Role.APP].name}"
    briefing = f"{page.text(host.site.domain, labels, streams.named('page wording'))}\n\n{_RULES}"
    restage = partial(stage_on_host, scenario, streams, difficulty, red_herrings)
    return HostIncident(
        scenario,
        streams.seed,
        briefing,
        host,
        before,
        struck,
        tuple(injected_faults),
        restage,
        check.COMMANDS * difficulty.deep + recurrence.COMMANDS * has_team_jobs,
    )


def _wait_for_the_alert(host: Host, draw: Draw, noise: int) -> None:
    """Harmless changes go on meanwhile, to the files that faults change, so the newest proves nothing."""
    seconds, began = draw.randrange(MINUTE, 3 * MINUTE), host.clock.now
    host.advance(seconds)
    end = host.clock.now
    with host.changes.paused:
        count = draw.randint(0, min(3, 2 * noise)) + (noise > 0 and not host.site.plain)
        for moment in sorted(draw.choices(range(began, end, 5), k=count)):
            host.clock.now = moment
            change_harmlessly(host, draw)
            record_pending(host)
    host.clock.now = end
