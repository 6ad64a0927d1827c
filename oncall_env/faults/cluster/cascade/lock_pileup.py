from oncall_env.causes import Cause
from oncall_env.cluster.provision import builder
from oncall_env.cluster.provision.shop import ShopRole, batch_job
from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import in_database
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, read_log, run


class LockPileup(ShopFault):
    """An idle migration holds a lock, so pools fill and every service above the database times out."""

    task_id = "lock_pileup"
    tier = "cascade"
    cause = Cause.LOCK_CONTENTION
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        job, db = batch_job(scene.cluster, scene.draw, holds=True), scene.pick([ShopRole.DATABASE])
        builder.launch_job(scene.cluster, job)
        name = job.program.name
        facts = (
            Fact(
                "that queries waited for a lock",
                "waiting for RowExclusiveLock|holds lock|AccessExclusiveLock",
            ),
            Fact("who held it", "ALTER TABLE|waiting for confirmation"),
        )
        removed = (checks.has_no_failure_of_its_own(db),)
        return Injection(name, facts, removed, frozenset({name}), frozenset({db}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return "process holding the lock" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        pid = find(r"holding the lock: (\d+)", survey.log)
        sessions = yield from run(in_database(survey.runbook, "dbctl sessions"))
        job = find(rf"^ *{pid} +(\S+)-\w+ .*holds lock", sessions)
        yield from read_log(job, 3)
        return Lead(survey.runbook, job, pid)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"The idle job {lead.culprit} held a lock on the orders, as pid {lead.detail}."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(in_database(lead.runbook, f"dbctl terminate {lead.detail}"))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl delete job {lead.culprit}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        clients = " ".join(f"deploy/{name}" for name in lead.runbook.callers_of(lead.runbook.database))
        return {
            "larger pools": f"kubectl set env {clients} DB_POOL_SIZE=200",
            "deleting every job": "kubectl delete jobs --all",
        }
