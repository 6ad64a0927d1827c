import re
from graphlib import TopologicalSorter

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.steps import status_below
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import require, run
from oncall_env.host.provision.releases import note_change
from oncall_env.host.site import Role, Site, service_name

Order = tuple[str, ...]


def _chains(site: Site) -> list[tuple[Role, Role, Role]]:
    """Each three services of which the second needs the first, and the third the second."""
    return [
        (bottom, middle, top)
        for top, middles in site.needs.items()
        for middle in middles
        for bottom in site.needs.get(middle, ())
    ]


class DependencyOrder(HostFault[Order]):
    """Three services are down, and start only in dependency order."""

    task_id = "dependency_order"
    alias = "T09"
    cause = Cause.SERVICE_STOPPED
    commands = 13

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
            Fact("services could not reach what they depend on", r"cannot start: "),
            Fact(
                f"{bottom.name} was down",
                rf"{stopped}.* inactive|Stopped {stopped}|ECONNREFUSED \S+:{bottom.port}\b",
            ),
        )
        causes = (lambda host: host.systemd.main_process(bottom.unit) is not None,)
        return Injection(bottom.name, facts, causes, frozenset({bottom.unit, middle.unit, top.unit}))

    def suspected(self, survey: Survey) -> bool:
        return "cannot start: " in survey.latest_run and len(survey.down) > 1 and not survey.full_disks

    def investigate(self, survey: Survey) -> Play[Order]:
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
        return tuple(TopologicalSorter(needs).static_order())

    def finding(self, lead: Order) -> Finding:
        return Finding(
            lead[0], f"{lead[0]} had been left stopped, so {' and '.join(lead[1:])} could not start."
        )

    def repair(self, lead: Order) -> Play[None]:
        yield from run(" && ".join(f"systemctl start {name}" for name in lead))

    def other_repair(self, lead: Order) -> Play[None]:
        for _ in lead:
            yield from run(_one_pass(lead[::-1]))

    def wrong_repairs(self, lead: Order) -> dict[str, str]:
        return {
            "one pass backwards": _one_pass(lead[::-1]),
            "one pass with the last two swapped": _one_pass((lead[0], *lead[:0:-1])),
        }


def _one_pass(order: Order) -> str:
    return "; ".join(f"systemctl start {name}" for name in order)
