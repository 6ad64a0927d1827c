"""An incident in the shop's cluster, with a workstation in front of it."""

from dataclasses import dataclass

from oncall_env.cluster.programs import Build
from oncall_env.cluster.provision.shop import APPLICATIONS, build_shop
from oncall_env.cluster.workstation import Workstation, build_workstation
from oncall_env.cluster.world import Cluster
from oncall_env.commands import system_image
from oncall_env.common.rng import Draw, Streams
from oncall_env.common.units import MINUTE
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import Combination, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.tasks.incidents.incident import ERROR_TYPES, Incident, InjectedFault

_RULES = f"""\
You are on call for a shop on Kubernetes, with a shell that has kubectl, promtool, amtool, argocd and curl. \
Find out what is wrong, which may be more than one thing, and repair it for good: a copy of the cluster will \
be tried under traffic, and again with all its pods replaced. Some pages are false alarms; then change \
nothing. Do not destroy data or other people's work, and do not weaken security. Notes and backups are free, \
but any lasting change that the repair does not need counts against it. Read the evidence before you act on \
it, and spare commands until the repair is made. Time passes with each step, and with sleep.

Diagnose once, naming the workload, job or node at fault and one error_type of: {ERROR_TYPES}. For a false \
alarm both are none. Then finish with a summary and a verdict: fixed, false_alarm or escalate."""


@dataclass(frozen=True)
class ClusterIncident(Incident[Cluster]):
    station: Workstation  # in front of `world`


def stage_in_cluster(scenario: ShopFault | Combination, streams: Streams, difficulty: int) -> ClusterIncident:
    shop = build_shop(streams, difficulty)
    cluster, injected_faults = shop.cluster, []
    before = cluster.fork()
    cluster.advance(1)
    scene, wait = ShopScene(shop, streams.named(scenario.task_id)), streams.named("wait")
    # Other teams go on releasing, just before the fault or after it, so the latest change proves nothing.
    innocent_release = wait.choice(["before", "after", "never"]) if difficulty else "never"
    if innocent_release == "before":
        _release_harmlessly(scene, wait)
        cluster.advance(wait.randrange(MINUTE // 4, MINUTE))
        before = cluster.fork()
    for fault in scenario.parts:
        injected_faults.append(InjectedFault(fault.task_id, fault.cause, fault.inject(scene)))
        cluster.settle()
    struck = cluster.fork()
    scene.tune_bystanders(streams.named("tuning"))
    cluster.advance(wait.randrange(MINUTE // 2, 2 * MINUTE))
    if innocent_release == "after":
        _release_harmlessly(scene, wait)
    cluster.advance(wait.randrange(2 * MINUTE, 4 * MINUTE))
    cluster.changes.clear()

    plan, page = cluster.plan, scenario.draw_page(streams.named(f"page of {scenario.task_id}"))
    text = page.text(plan.domain, f"namespace={plan.namespace}", streams.named("page wording"))
    station = build_workstation(shop, system_image(workstation=True))
    return ClusterIncident(
        scenario,
        streams.seed,
        f"{text}\n\n{_RULES}",
        cluster,
        before,
        struck,
        tuple(injected_faults),
        station,
    )


def _release_harmlessly(scene: ShopScene, draw: Draw) -> None:
    if innocents := scene.candidates(APPLICATIONS, lambda workload: not workload.recreates):
        injection.ship(scene.cluster, draw, Build(draw.choice(innocents)))
