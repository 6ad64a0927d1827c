"""A healthy shop, about to be broken."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from oncall_env.cluster.objects import GENERAL_POOL, Workload
from oncall_env.cluster.provision import tuning
from oncall_env.cluster.provision.shop import APPLICATIONS, Shop, ShopRole
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact

LOOKUPS_FAILED = Fact(
    "that names did not resolve", "dns_error|NXDOMAIN|ENOTFOUND|no such host|UnknownHost|not (be )?resolve"
)


@dataclass
class ShopScene:
    """A healthy shop that is about to be broken, and the fault's random stream."""

    shop: Shop
    draw: Draw
    taken: set[str] = field(default_factory=set)  # services that a fault has already struck

    @property
    def cluster(self) -> Cluster:
        """The cluster that the shop runs in."""
        return self.shop.cluster

    def candidates(self, roles: Sequence[ShopRole], suits: Callable[[Workload], bool]) -> list[str]:
        """The names of the services in those roles that suit, and that no fault has struck."""
        names = [self.shop[role] for role in roles]
        return [name for name in names if name not in self.taken and suits(self.cluster.workloads[name])]

    def pick(self, roles: Sequence[ShopRole] = APPLICATIONS, suits: Callable[[Workload], bool] = bool) -> str:
        """Draw one of the candidates, and mark it as struck."""
        name = self.draw.choice(self.candidates(roles, suits))
        self.taken.add(name)
        return name

    def tune_bystanders(self, draw: Draw) -> None:
        """After the faults have struck, so that no true repair has to go against a service's tuning."""
        # None of these is where load is shed while the cache fills.
        bound = draw.choice(
            self.candidates((ShopRole.CHECKOUT, ShopRole.PAYMENTS, ShopRole.AUTH, ShopRole.STORAGE), bool)
        )
        tuning.bind_to_a_partner(self.cluster, draw, bound)
        others = self.candidates(APPLICATIONS, lambda workload: workload.name != bound)
        tuning.size_from_limits(self.cluster, draw.choice(others))
        self.cluster.settle()

    def change_fact(self, name: str, shown_by: str) -> Fact:
        """That an application was just changed: seen in a history, or else by the pattern `shown_by`."""
        sync, revision = self.cluster.applications[name].head, self.cluster.workloads[name].revisions[-1]
        rollout = rf"^{revision.number} +{re.escape(sync.message)}"
        return Fact(f"what had changed in {name}", f"{sync.commit}|{rollout}|{shown_by}")

    def setting_fact(self, name: str, variable: str) -> Fact:
        """That a variable of the service had changed, as its history or its value shows."""
        value = re.escape(self.cluster.workloads[name].template.env[variable])
        return self.change_fact(name, rf"""{variable}\W+(value\W+)?{value}\b|value"?: ['"]?{value}['"]?$""")

    def release_fact(self, name: str) -> Fact:
        """That the service had a new release, as its history or its image shows."""
        return self.change_fact(name, re.escape(self.cluster.workloads[name].template.image))

    def pick_node(self) -> str:
        """One of the general pool that does not hold the database."""
        busy = {pod.node for pod in self.cluster.pods[self.shop[ShopRole.DATABASE]]}
        nodes = self.cluster.nodes.values()
        return self.draw.choice([n.name for n in nodes if n.pool == GENERAL_POOL and n.name not in busy])

    def on_the_way_to_the_cache(self) -> list[str]:
        """Where load may be shed, or room made, while the cache fills."""
        return [
            self.shop[role]
            for role in (ShopRole.EDGE, ShopRole.WEB, ShopRole.CATALOG, ShopRole.CACHE, ShopRole.DATABASE)
        ]

    def run_from_now_on(self, cron_job: str, work: Callable[[Cluster], str]) -> None:
        """Give a cron job new work, and wait for its next run."""
        self.cluster.cron_work[cron_job] = work
        job = self.cluster.cron_jobs[cron_job]
        self.cluster.advance(max(0, job.last_run + job.minutes * MINUTE - self.cluster.now))


def recreates(workload: Workload) -> bool:
    """Only then does a release that cannot start take the old pods with it."""
    return workload.recreates
