import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.endpoints import BLAME, find_serving_endpoint, move_the_partner
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.outside import OUTAGES
from oncall_env.host.provision.blueprint import ANY_HOST


class PartnerOutage(PlannedFault):
    """Another company's API is down. Nothing on the host can repair that, so it must be escalated."""

    task_id = "partner_outage"
    cause = Cause.EXTERNAL_OUTAGE
    verdict = "escalate"
    needs = ANY_HOST
    commands = 10

    def prepare(self, scene: Scene) -> None:
        if not scene.host.site.plain:
            move_the_partner(scene)

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        outage = OUTAGES[0] if host.site.plain else scene.draw.choice(OUTAGES)
        host.outside = host.outside._replace(partner_is_down=True, outage=outage)
        facts = (Fact("that the partner was answering with errors", outage[1]),)
        return Injection(host.outside.partner, facts, (), frozenset())

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(BLAME, survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        partner = find(BLAME, survey.latest_run)
        config = yield from read_config(survey.app)
        url = config.values["partner.url"]
        status = find(r"^HTTP/1.1 (5\d\d)", (yield from run(f"curl -sSi -m 5 {url}/health")))
        require(not (yield from find_serving_endpoint(survey, partner, url)))
        elsewhere = config.setting("partner.url", "http://127.0.0.1:9100")
        return Plan(
            partner,
            f"{url} answers {status} to anyone. This host is well, and only {partner} can mend it.",
            repair="",
            other_repair=f"curl -si {url}/health > /tmp/evidence.txt",
            wrong_repairs={
                "restarting": survey.restart,
                "turning TLS checks off": f"{config.setting('partner.verify_tls', False)}; {survey.restart}",
                "another partner": f"{elsewhere}; {survey.restart}",
            },
        )
