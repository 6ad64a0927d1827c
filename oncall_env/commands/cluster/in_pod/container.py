"""A pod's container, as a host that the ordinary commands and the shell can work on."""

from oncall_env.cluster.kubelet import memory_at
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.programs import PodProgram, Style
from oncall_env.cluster.workstation import Workstation
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.in_pod import files, usage
from oncall_env.commands.cluster.in_pod.volume import MountedClaim
from oncall_env.common.rng import stable_hash
from oncall_env.host.machine import Hardware, Host
from oncall_env.host.processes import INIT, Process
from oncall_env.host.software import DEBIAN

EXEC_PID = 57
_COMMAND_LINES = {
    Style.JSON: "node server.js",
    Style.JAVA: "java -jar app.jar",
    Style.NGINX: "nginx: master process nginx -g daemon off;",
    Style.POSTGRES: "postgres",
    Style.REDIS: "redis-server *:6379",
}
_THREADS = 4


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
        self.shell_pid = EXEC_PID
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

    @property
    def company_hosts(self) -> dict[str, str]:
        """The addresses of machines outside the cluster, by name."""
        plan, station = self.cluster.plan, self.station
        servers = {name: f"{plan.network}.0.{51 + index}" for index, name in enumerate(plan.name_servers)}
        return {**servers, plan.time_server: f"{plan.network}.0.123", station.api_name: station.api_address}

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
        if not self.has_ended:
            self.processes.table = {process.pid: process for process in self._processes()}

    def _processes(self) -> list[Process]:
        """The main process, and ps, which is the only command here that looks at them."""
        cluster, pod, now = self.cluster, self.pod, self.clock.now
        argv = tuple(_COMMAND_LINES.get(self.program.style, pod.workload).split())
        ps = Process(("ps",), "ps", pid=EXEC_PID, ppid=0, env=self.environment(), started=now)
        main = ps._replace(
            argv=argv,
            comm=argv[0].rstrip(":")[:15],
            pid=INIT,
            cpu=100 * usage.cores(cluster.frames[-1], pod),
            threads=_THREADS,
            base_rss=memory_at(pod, cluster.now),
            started=now - (cluster.now - pod.started),
        )
        return [main, ps]

    def advance(self, seconds: int) -> None:
        self.sync()
        self.station.advance(seconds)
        self.sync()
