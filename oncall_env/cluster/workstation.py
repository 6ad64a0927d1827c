"""The operator's machine: a host with no services of its own, in front of a cluster."""

from collections.abc import Mapping
from importlib import import_module
from typing import Self

from oncall_env.cluster import dns
from oncall_env.cluster.monitoring import storefront
from oncall_env.cluster.monitoring.web import Answer, Ask
from oncall_env.cluster.provision.runbook import runbook
from oncall_env.cluster.provision.shop import Shop
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import stream
from oncall_env.common.units import DAY, GB, HOUR
from oncall_env.host import network, power
from oncall_env.host.accounts import SYSTEM_USERS, Accounts
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.layout import Directory, File, Layout, plant
from oncall_env.host.machine import Hardware, Host
from oncall_env.host.site import Site
from oncall_env.host.software import DEBIAN

RUNBOOK = "/root/RUNBOOK.md"
KUBECONFIG = "/root/.kube/config"
PUBLIC_ADDRESS = "203.0.113.80"  # of the shop's load balancer
TOOL_PORTS = {"prometheus": 9090, "alertmanager": 9093, "jaeger": 16686}
EFFORT_PER_POD = 20  # each time that the cluster settles

_NO_SITE = Site("", "", {}, {}, {}, "", "", "", "", RUNBOOK, "")
_ACCOUNTS = Accounts(user for user in SYSTEM_USERS if user.name not in ("postgres", "redis"))


class Workstation(Host):
    """The host that the operator's shell runs on. It reaches a `cluster`, which keeps to its clock."""

    longest_wait = HOUR // 2
    _cluster: Cluster

    @property
    def cluster(self) -> Cluster:
        """It catches up with this machine's clock whenever it is looked at."""
        self._cluster.advance(self.clock.now - self._cluster.now)
        return self._cluster

    @property
    def change_count(self) -> int:
        return super().change_count + len(self._cluster.changes)

    def advance(self, seconds: int) -> None:
        super().advance(seconds)
        cluster = self._cluster
        if (lag := self.clock.now - cluster.now) >= self.longest_wait:  # or a later step would pay for it
            frames = len(cluster.frames)
            cluster.advance(lag)
            self.fs.effort += (len(cluster.frames) - frames) * cluster.pod_count * EFFORT_PER_POD

    def fork(self) -> Self:
        clone = super().fork()
        clone._cluster = self._cluster.fork()
        return clone

    @property
    def api_name(self) -> str:
        return f"k8s.{self._cluster.plan.company}.internal"

    @property
    def api_address(self) -> str:
        return f"{self._cluster.plan.network}.0.10"

    @property
    def has_dns(self) -> bool:
        return dns.answers_operators(self.cluster)

    @property
    def tool_addresses(self) -> dict[str, str]:
        return {name: f"{self._cluster.plan.network}.0.{30 + n}" for n, name in enumerate(TOOL_PORTS)}

    @property
    def addresses(self) -> dict[str, str]:
        """By the names that the cluster's DNS knows."""
        return {
            **self.tool_addresses,
            self.api_name: self.api_address,
            self._cluster.plan.domain: PUBLIC_ADDRESS,
        }

    def resolve(self, name: str) -> str:
        """By /etc/hosts, and then by the cluster's DNS. Raises UnknownName."""
        try:
            return network.resolve(self, name)
        except network.UnknownName:
            if name in self.addresses and self.has_dns:
                return self.addresses[name]
            raise

    def serves(self, address: str) -> bool:
        """Whether the shop or one of its tools is at this address."""
        return address == PUBLIC_ADDRESS or address in self.tool_addresses.values()

    def fetch(self, address: str, port: int, ask: Ask) -> Answer:
        """From an address that it `serves`. Raises ConnectionRefusedError."""
        if address == PUBLIC_ADDRESS and port in (80, 443):
            self.entropy += 1
            return storefront.visit(self.cluster, f"operator {self.entropy}")
        for name, at in self.tool_addresses.items():
            if (address, port) == (at, TOOL_PORTS[name]):
                # Imported only now, since most commands and every host episode do without them.
                tool = import_module(f"oncall_env.cluster.monitoring.{name}")
                answer: Answer = tool.answer(self.cluster, ask)
                return answer
        raise ConnectionRefusedError


def _kubeconfig(station: Workstation, namespace: str) -> str:
    servers = {"prod": station.api_name, "breakglass": station.api_address}
    clusters = "".join(
        f"- cluster:\n    server: https://{at}:6443\n  name: {name}\n" for name, at in servers.items()
    )
    contexts = "".join(
        f"- context:\n    cluster: {name}\n    namespace: {namespace}\n    user: oncall\n  name: {name}\n"
        for name in servers
    )
    return (
        f"apiVersion: v1\nclusters:\n{clusters}contexts:\n{contexts}current-context: prod\nkind: Config\n"
        f"users:\n- name: oncall\n  user:\n    token: {stream(station.seed, 'token').randbytes(24).hex()}\n"
    )


def build_workstation(shop: Shop, image: Filesystem) -> Workstation:
    """With the operator logged in, at the cluster's present time."""
    cluster, plan = shop.cluster, shop.cluster.plan
    hardware = Hardware(2, 4 * GB, f"{plan.network}.0.20", f"{plan.network}.0.5")
    station = Workstation(f"ops-{plan.seed % 9 + 1}", plan.seed, hardware, _ACCOUNTS, _NO_SITE, image, DEBIAN)
    station._cluster = cluster
    station.clock.now = cluster.born - DAY - plan.seed % (5 * DAY)
    files: Mapping[str, Layout] = {
        "/etc/hostname": f"{station.hostname}\n",
        "/etc/hosts": f"127.0.0.1\tlocalhost\n{hardware.address}\t{station.hostname}\n",
        "/etc/passwd": _ACCOUNTS.passwd_file(),
        "/etc/group": _ACCOUNTS.group_file(),
        "/etc/fstab": "/dev/vda1\t/\text4\terrors=remount-ro\t0\t1\n",
        "/etc/motd": f"{station.hostname}: the operators' host for {plan.domain}.\nRead {RUNBOOK} first.\n",
        "/root/.kube": Directory({"config": File(_kubeconfig(station, plan.namespace), mode=0o600)}, 0o700),
        RUNBOOK: runbook(shop),
    }
    for path, layout in files.items():
        plant(station.fs, path, layout)
    power.boot(station)
    station.clock.now = cluster.now
    with station.changes.paused:
        power.log_in(station)
    station.cron.take_stock()
    return station
