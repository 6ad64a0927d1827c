from oncall_env.causes import Cause
from oncall_env.cluster.provision.shop import APPLICATIONS, ISSUER, ShopRole
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common.fault import Lead, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import SYSTEM, restart
from oncall_env.faults.cluster.common.survey import ShopSurvey
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.reading import find, run


class ExpiredCertificate(ShopFault):
    """The issuer of certificates has been off for weeks, and now several services' expire at one instant."""

    task_id = "expired_certificate"
    tier = "cascade"
    cause = Cause.CERTIFICATE_EXPIRED

    def inject(self, scene: ShopScene) -> Injection:
        cluster = scene.cluster
        cluster.workloads[ISSUER] = cluster.workloads[ISSUER]._replace(replicas=0)
        cluster.pods[ISSUER] = ()
        names = [scene.pick([*APPLICATIONS[1:], ShopRole.STORAGE]) for _ in range(2)]
        for name in names:
            injection.expire_certificate(cluster, name)
        secrets = [f"{name}-tls" for name in names]

        def are_renewed(now: Cluster) -> bool:
            return all(
                name in now.certificates and now.certificates[name].expires > now.now for name in secrets
            )

        facts = (
            Fact("that certificates had expired", r"tls_error|tls\.crt expired|certificate has expired"),
            Fact(
                f"that {ISSUER} was not running", rf"{ISSUER} +0/0|{ISSUER} .*OutOfSync|replicas: 0|0 desired"
            ),
        )
        involved, also = frozenset({ISSUER, *names, *secrets}), frozenset({Cause.SERVICE_STOPPED})
        return Injection(ISSUER, facts, (are_renewed,), involved, frozenset(names), also)

    def suspected(self, survey: ShopSurvey) -> bool:
        return "tls_error" in survey.results

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        find(rf"^({ISSUER}) +0/0", (yield from run(f"kubectl get deploy {SYSTEM}")))
        return Lead(survey.runbook, ISSUER, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(
            ISSUER, f"{ISSUER} had no replicas, so the certificate of {lead.detail} was never renewed."
        )

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"kubectl scale deploy/{ISSUER} {SYSTEM} --replicas=1")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"argocd app sync {ISSUER}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "turning verification off": "kubectl set env deploy --all TLS_VERIFY=false",
            "a restart": restart(lead.detail),
            "deleting the secret": f"kubectl delete secret {lead.detail}-tls",
        }
