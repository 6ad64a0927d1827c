import re

from oncall_env.causes import Cause
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import in_database, patch
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run

_DATA = re.compile(r"\.wal$|\.dat$|/backup/")


class FullVolume(ShopFault):
    """The database's volume is full, of a stray file or of its own data."""

    task_id = "full_volume"
    tier = "single"
    cause = Cause.DISK_FULL

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.pick([ShopRole.DATABASE])
        volume = cluster.claim_name(cluster.pods[name][0])
        if scene.draw.random() < 0.6:
            injection.fill_volume(cluster, scene.draw, name)
        else:
            claim = cluster.claims[volume].at(cluster.now)
            log, data, *others = claim.files
            grown = data._replace(size=data.size + claim.capacity - claim.used(cluster.now))
            cluster.claims[volume] = claim._replace(files=(log, grown, *others))

        def has_room(cluster: Cluster) -> bool:
            claim = cluster.claims.get(volume)
            return claim is not None and claim.used(cluster.now) < claim.capacity

        facts = (
            Fact("that writes failed for want of space", "No space left on device"),
            Fact("how the volume was used", rf'100% +/var/lib|orders\.dat|"{volume}"'),
        )
        return Injection(name, facts, (has_room,), frozenset({name, volume}))

    def suspected(self, survey: ShopSurvey) -> bool:
        return survey.suspect == survey.runbook.database and "No space left" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        folder = find(r'could not write to "(\S+)/', survey.log)
        listing = yield from run(in_database(survey.runbook, f"du -ah {folder}"))
        files = re.findall(r"\s(/\S+/[\w-]+[.-][\w.]+)$", listing, re.MULTILINE)
        return Lead(
            survey.runbook, survey.suspect, next((path for path in files if not _DATA.search(path)), "")
        )

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit, f"The volume of {lead.culprit} was full of {lead.detail or 'its own data'}."
        )

    def repair(self, lead: Lead) -> Play[None]:
        if lead.detail:
            yield from run(in_database(lead.runbook, f"rm {lead.detail}"))
        else:
            yield from self.other_repair(lead)

    def other_repair(self, lead: Lead) -> Play[None]:
        claim = f"pvc data-{lead.culprit}-0"
        size = 2 * int(find(r" (\d+)Gi ", (yield from run(f"kubectl get {claim}"))))
        yield from run(patch(claim, {"spec": {"resources": {"requests": {"storage": f"{size}Gi"}}}}))

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "deleting the backup": in_database(lead.runbook, "rm /var/lib/postgresql/data/backup/base.tar"),
            "a fresh volume": f"kubectl delete pvc data-{lead.culprit}-0",
            "a restart": f"kubectl delete pod {lead.culprit}-0",
        }
