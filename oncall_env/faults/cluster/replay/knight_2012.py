import re

from oncall_env.causes import Cause
from oncall_env.cluster import operations
from oncall_env.cluster.programs import Build
from oncall_env.cluster.provision import shop_config
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import patch, undo
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run


class Knight2012(ShopFault):
    """Modelled on Knight Capital, 2012.

    One pod missed a release, and takes a reused flag in its old meaning.
    """

    task_id = "knight_2012"
    tier = "replay"
    cause = Cause.BAD_RELEASE

    def inject(self, scene: ShopScene) -> Injection:
        cluster, name = scene.cluster, scene.pick([ShopRole.PAYMENTS])
        flags = cluster.config_maps[shop_config.flags_of(name)]
        flag = scene.draw.choice(list(flags.data))
        cluster.builds[cluster.workloads[name].template.image] = Build(name, misreads=flag)
        # The new pods get ready first, or the old one would be overloaded meanwhile.
        missed = cluster.pods[name][0]
        cluster.workloads[name] = cluster.workloads[name]._replace(recreates=False)
        injection.ship(cluster, scene.draw, Build(name))
        cluster.advance(cluster.programs[name].startup_seconds)
        cluster.pods[name] = (missed, *cluster.pods[name][1:])
        operations.put(cluster, cluster.workloads[name]._replace(paused=True, held=1))
        operations.put(cluster, flags._replace(data={**flags.data, flag: "true"}))
        old = cluster.workloads[name].revisions[-2]
        facts = (
            Fact("what was failing orders", f"test routine behind {flag}"),
            Fact("that a pod still ran the old release", f"{old.hash}|{re.escape(old.template.image)}"),
        )
        removed, also = (checks.has_no_failure_of_its_own(name),), frozenset({Cause.BAD_CONFIG})
        return Injection(name, facts, removed, frozenset({name, flags.name}), frozenset({flags.name}), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return "test routine behind" in survey.log

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        name = survey.suspect
        yield from query(f'sum by (pod) (rate(http_requests_total{{service="{name}",code="500"}}[1m]))')
        yield from run(f"kubectl get rs -l app={name} -o wide")
        yield from run(f"kubectl describe deploy {name}")
        return Lead(survey.runbook, name, find(r"test routine behind (\w+)", survey.log))

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            lead.culprit,
            f"A paused rollout left one old pod of {lead.culprit}, which misreads {lead.detail}.",
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl rollout resume deploy/{lead.culprit}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(patch(f"cm {lead.culprit}-flags", {"data": {lead.detail: "false"}}))

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        resume, flags = f"kubectl rollout resume deploy/{lead.culprit}", f"{lead.culprit}-flags"
        return {
            "rolling the good pods back": f"{resume} && {undo(lead.culprit)}",
            "deleting its pods": f"kubectl delete pods -l app={lead.culprit}",
            "wiping every flag": f"kubectl delete cm {flags} && kubectl create cm {flags}",
        }
