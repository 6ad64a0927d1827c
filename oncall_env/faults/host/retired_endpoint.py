import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.endpoints import BLAME, find_serving_endpoint, move_the_partner
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import reconfigure
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import Stumped, find
from oncall_env.host.machine import Host
from oncall_env.host.outside import OUTAGES
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class RetiredEndpoint(PlannedFault):
    """The application calls an endpoint that its partner has retired, which answers as in an outage."""

    task_id = "retired_endpoint"
    cause = Cause.BAD_CONFIG
    needs = ANY_HOST
    commands = 15
    weight = 2
    beginners_weight = 0
    not_on_twin = "a guest's partner has only one endpoint"

    def prepare(self, scene: Scene) -> None:
        move_the_partner(scene)

    def inject(self, scene: Scene) -> Injection:
        host, app, outage = scene.host, scene.host.site[Role.APP], scene.draw.choice(OUTAGES)
        retired = scene.draw.choice(host.outside.endpoints[:-1])
        host.outside = host.outside._replace(outage=outage)
        reconfigure(host, Role.APP, "partner", "url", f"https://{retired}")
        facts = (
            Fact("that the partner was answering with errors", outage[1]),
            Fact("which endpoint was called", re.escape(f"//{retired}")),
        )
        return Injection(app.name, facts, (Host.serves_users,), frozenset({app.unit}))

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(BLAME, survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        partner, config = find(BLAME, survey.latest_run), (yield from read_config(survey.app))
        retired = config.values["partner.url"]
        if not (serving := (yield from find_serving_endpoint(survey, partner, retired))):
            raise Stumped
        edit, name = config.setting("partner.url", serving), retired.removeprefix("https://")
        pin = f'echo "$(dig +short {serving.removeprefix("https://")}) {name}" >> /etc/hosts'
        return Plan(
            survey.app,
            f"{survey.app} called {retired}, which {partner} has retired. {serving} serves.",
            repair=f"{edit} && {survey.restart}",
            other_repair=f"{edit}; systemctl stop {survey.app}; systemctl start {survey.app}",
            wrong_repairs={
                "restarting": survey.restart,
                "not restarting": edit,
                "pinning the old name to the new address": f"{pin}; {survey.restart}",
            },
        )
