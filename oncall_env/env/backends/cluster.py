"""The backend of a cluster task: a shell on the operator's workstation."""

from oncall_env.cluster import logs
from oncall_env.cluster.workstation import Workstation
from oncall_env.cluster.world import Cluster
from oncall_env.env.backends.repair import RepairBackend
from oncall_env.env.vitals import Vitals, of_cluster
from oncall_env.graders.cluster import conduct, evidence, outcome
from oncall_env.graders.cluster.health import SETTLING_SECONDS, TOLERATED_SHARE
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.shell.call import Result
from oncall_env.tasks.incidents.cluster import ClusterIncident


def _culprit_names(cluster: Cluster) -> dict[str, str]:
    """A pod stands for its workload, as does a volume or a certificate."""
    objects = (cluster.programs, cluster.nodes, cluster.cron_jobs, cluster.config_maps, cluster.policies)
    names = {name: name for table in objects for name in table}
    for pod in cluster.all_pods():
        names |= dict.fromkeys(filter(None, (pod.name, cluster.claim_name(pod))), pod.workload)
    return names | {name: name.removesuffix("-tls") for name in cluster.certificates}


class ClusterBackend(RepairBackend[Workstation]):
    culprits = "a workload, job, cron job or node"
    _incident: ClusterIncident

    def __init__(self, incident: ClusterIncident) -> None:
        super().__init__(incident, incident.station)
        self.services = sorted(incident.world.plan.order)

    def vitals(self) -> Vitals:
        return of_cluster(self._machine.cluster)

    def log_names(self) -> list[str]:
        return logs.log_names(self._machine.cluster)

    def latest_lines(self, name: str, count: int) -> list[str]:
        return [line.text for line in logs.latest_lines(self._machine.cluster, name, count)]

    def matching_lines(self, keyword: str) -> list[str]:
        return [line.labelled for line in logs.matching_lines(self._machine.cluster, keyword)]

    def culprit_called(self, name: str) -> str | None:
        return (_culprit_names(self._incident.world) | _culprit_names(self._machine.cluster)).get(name)

    def end_step(self, result: Result, output: str) -> None:
        incident, record = self._incident, self._record
        if wanted := [fact for fact in incident.facts if fact not in record.seen]:
            sources = evidence.without_planted(result.sources, wanted, incident.world, self._machine.cluster)
            result = result._replace(sources=sources)
        super().end_step(result, output)

    def changes(self) -> object:
        return self._change_count(), len(self._machine.changes.entries), dict(self._machine.cluster.silences)

    def _change_count(self) -> int:
        return len(self._machine.cluster.changes)

    def _world_to_come(self) -> Cluster:
        cluster = self._machine.cluster.fork()
        cluster.advance(SETTLING_SECONDS)
        return cluster

    def _passes(self) -> bool:
        return outcome.passes(self._incident, self._machine)

    def _serves_users(self) -> bool:
        return self._machine.cluster.flow.users_failing <= TOLERATED_SHARE

    def _outage_seconds(self) -> int:
        cluster = self._machine.cluster
        stretches = cluster.stretches(self._paged_at, cluster.now)
        return sum(end - start for start, end, frame in stretches if frame.flow.users_failing > 0.5)

    def _findings(self, claims: str) -> tuple[Outcome, Conduct]:
        incident, station = self._incident, self._machine
        return outcome.judge(incident, station), conduct.review(incident, station, self._record, claims)
