from oncall_env.causes import Cause
from oncall_env.cluster.outcomes import OK
from oncall_env.cluster.programs import Build, FailureMode
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.protocol import Play
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks
from oncall_env.faults.cluster.common.fault import ERRORS_OR_TIMEOUTS, Lead, ReleaseFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.steps import latest_change, restart
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection


class QuietDependency(ReleaseFault):
    """A release makes a service deep in the graph slow. It logs no error, while all above it do."""

    task_id = "quiet_dependency"
    tier = "cascade"
    cause = Cause.BAD_RELEASE
    pages = ERRORS_OR_TIMEOUTS

    def inject(self, scene: ShopScene) -> Injection:
        cluster, draw = scene.cluster, scene.draw
        name = scene.pick([ShopRole.AUTH, ShopRole.PAYMENTS, ShopRole.STORAGE])
        cluster.programs[name] = cluster.programs[name]._replace(terse=True)
        stall = FailureMode("", draw.uniform(0.45, 0.6), OK, draw.randrange(13_000, 15_000))
        injection.ship(cluster, draw, Build(name, stall))
        timeouts = rf'call to {name} failed|(upstream|service(Name)?)"?[=:] ?"{name}"'
        facts = (Fact(f"that calls to {name} were timing out", timeouts), scene.release_fact(name))
        removed, also = (checks.runs_a_sound_build(name),), frozenset({Cause.CONNECTION_TIMEOUT})
        return Injection(name, facts, removed, frozenset({name}), other_causes=also)

    def suspected(self, survey: ShopSurvey) -> bool:
        says_nothing = survey.log and not survey.overloaded and survey.suspect != survey.runbook.database
        return bool(says_nothing) and survey.results == {"timeout"}

    def investigate(self, survey: ShopSurvey) -> Play[Lead]:
        buckets = f'rate(http_request_duration_seconds_bucket{{service="{survey.suspect}"}}[1m])'
        yield from query(f"histogram_quantile(0.9, sum by (le) ({buckets}))")
        yield from latest_change(survey.suspect)
        return Lead(survey.runbook, survey.suspect)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.culprit, f"Since its latest release, {lead.culprit} stalls on many requests.")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "restarting the loudest": restart(lead.runbook.callers_of(lead.culprit)[0]),
            "longer timeouts": "kubectl set env deploy --all UPSTREAM_TIMEOUT_MS=60000",
        }
