import re
from graphlib import TopologicalSorter

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.steps import status_below
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import require, run
from oncall_env.host.programs.service.phrases import CANNOT_START, phrase_pattern
from oncall_env.host.provision.blueprint import Needs
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.runtimes import Error, error_pattern
from oncall_env.host.site import Role, Site, service_name


def _chains(site: Site) -> list[tuple[Role, Role, Role]]:
    """Each three services of which the second needs the first, and the third the second."""
    return [
        (bottom, middle, top)
        for top, middles in site.needs.items()
        for middle in middles
        for bottom in site.needs.get(middle, ())
    ]


_REFUSAL = f"{phrase_pattern(CANNOT_START)}: "


class DependencyOrder(PlannedFault):
    """Two or three services are down, and start only in dependency order."""

    task_id = "dependency_order"
    alias = "T09"
    cause = Cause.SERVICE_STOPPED
    needs = Needs(roles=(Role.WORKER,))  # with which there is always a chain of three
    commands = 13
    weight = 2

    def as_command(self, scene: Scene) -> str:
        if not (chains := _chains(scene.host.site)):
            return ""
        bottom, middle, top = (scene.host.site[role].name for role in scene.draw.choice(chains))
        return f"systemctl stop {top} {middle} {bottom}; {_one_pass((top, middle))}"

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        bottom, middle, top = (host.site[role] for role in scene.draw.choice(_chains(host.site)))
        note_change(host, "maintenance: restarting services")
        for service in (top, middle, bottom):
            host.systemd.stop(service.unit)
        for service in (top, middle):
            host.systemd.try_start(service.unit)
        note_change(host, "maintenance: aborted, a service did not start")
        stopped = re.escape(bottom.unit)
        facts = (
            Fact("services could not reach what they depend on", _REFUSAL),
            Fact(
                f"{bottom.name} was down",
                rf"{stopped}.* inactive|Stopped {stopped}|{error_pattern(Error.REFUSED, port=bottom.port)}",
            ),
        )
        causes = (lambda host: host.systemd.main_process(bottom.unit) is not None,)
        return Injection(bottom.name, facts, causes, frozenset({bottom.unit, middle.unit, top.unit}))

    def suspected(self, survey: Survey) -> bool:
        has_refused = bool(re.search(_REFUSAL, survey.latest_run))
        return has_refused and len(survey.down) > 1 and not survey.full_disks

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        require(
            re.search(
                r"Loaded: loaded .*\n(?:.*Drop-In.*\n.*\n)? +Active: inactive",
                (yield from status_below(survey)),
            )
        )
        needs = {}
        for name in survey.down:
            after = yield from run(f"systemctl show -p After {survey.units[name]}")
            earlier = set(map(service_name, re.split(r"[=\s]", after)))
            needs[name] = [other for other in survey.down if other in earlier]
        order = tuple(TopologicalSorter(needs).static_order())
        # Only two are down where the third is a worker behind HAProxy, whose 503 it waits out.
        wrong = {
            "one pass backwards": order[::-1],
            "one pass with the last two swapped": (order[0], *order[:0:-1]),
        }
        return Plan(
            order[0],
            f"{order[0]} had been left stopped, so {' and '.join(order[1:])} could not start.",
            repair=" && ".join(f"systemctl start {name}" for name in order),
            other_repair="; ".join([_one_pass(order[::-1])] * len(order)),
            wrong_repairs={name: _one_pass(each) for name, each in wrong.items() if each != order},
        )


def _one_pass(order: tuple[str, ...]) -> str:
    return "; ".join(f"systemctl start {name}" for name in order)
