from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.steps import read_notes, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run


class PartnerOutage(PlannedFault):
    """Another company's API is down. Nothing on the host can repair that, so it must be escalated."""

    task_id = "partner_outage"
    cause = Cause.EXTERNAL_OUTAGE
    verdict = "escalate"
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        host.outside = host.outside._replace(partner_is_down=True)
        facts = (Fact("that the partner was answering with errors", "temporarily unavailable"),)
        return Injection(host.outside.partner, facts, (), frozenset())

    def suspected(self, survey: Survey) -> bool:
        return "HTTP 503 (" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        partner, config = (
            find(r"(\w+): HTTP 503 \(", survey.latest_run),
            (yield from read_unit(survey.app)).config,
        )
        url = find(r"(https://\S+)", (yield from run(f"jq -r .partner.url {config}")))
        find(r"^HTTP/1.1 (503)", (yield from run(f"curl -sSi -m 5 {url}/health")))
        yield from read_notes(survey)
        return Plan(
            partner,
            f"{url} answers 503 to anyone. This host is well, and only {partner} can mend it.",
            repair="",
            other_repair=f"curl -si {url}/health > /tmp/evidence.txt",
            wrong_repairs={
                "restarting": survey.restart,
                "turning TLS checks off": f"sed -i '/verify_tls/s/true/false/' {config}; {survey.restart}",
                "another partner": f"sed -i 's|{url}|http://127.0.0.1:9100|' {config}; {survey.restart}",
            },
        )
