"""A pod's container, as a host that the ordinary file commands and the shell can work on."""

from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import PodProgram
from oncall_env.cluster.workstation import Workstation
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.in_pod import files
from oncall_env.commands.cluster.in_pod.volume import MountedClaim
from oncall_env.common.rng import stable_hash
from oncall_env.host.machine import Hardware, Host
from oncall_env.host.software import DEBIAN

EXEC_PID = 57


class Container(Host):
    """It lasts for one call. Only its volume can be written to, and that is kept in the pod's claim."""

    def __init__(self, station: Workstation, pod: Pod, tools: frozenset[str]) -> None:
        cluster = station.cluster
        node = cluster.nodes[pod.node]
        hardware = Hardware(node.cpu // 1000, node.memory, pod.address, "")
        seed = stable_hash(station.seed, pod.name, cluster.now)
        super().__init__(pod.name, seed, hardware, station.accounts, station.site, files.image(tools), DEBIAN)
        self.station = station
        self.pod = pod
        self.has_ended = False  # the pod went, or its container died, while the call waited
        self._claim: MountedClaim | None = None
        with self.changes.paused:
            files.furnish(self.fs, cluster, pod)
            if name := cluster.claim_name(pod):
                self._claim = MountedClaim(self.fs, cluster.claims[name].at(cluster.now), self.program.volume)
            files.seal(self.fs)
        self.sync()

    @property
    def cluster(self) -> Cluster:
        return self.station.cluster

    @property
    def program(self) -> PodProgram:
        return self.cluster.programs[self.pod.workload]

    @property
    def namespace(self) -> str:
        return self.cluster.workloads[self.pod.workload].namespace

    def environment(self) -> dict[str, str]:
        return {
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOSTNAME": self.pod.name,
            "HOME": "/root",
            "KUBERNETES_SERVICE_HOST": files.API_SERVICE,
            "KUBERNETES_SERVICE_PORT": "443",
            **self.pod.template.env,
        }

    def sync(self) -> None:
        """Hand the cluster what has changed on the volume, and catch up with it."""
        cluster = self.cluster
        if self._claim:
            self._claim.sync(cluster)
        pod = cluster.find_pod(self.pod.name)
        if pod and pod.running and pod.started == self.pod.started:
            self.pod = pod
        else:
            self.has_ended = True
        self.clock.now = cluster.now + cluster.nodes[self.pod.node].clock_skew

    def advance(self, seconds: int) -> None:
        self.sync()
        self.station.advance(seconds)
        self.sync()
