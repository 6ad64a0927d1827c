import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common import lookups
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import find, require, run
from oncall_env.host import network
from oncall_env.host.provision import company_servers
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


def _draw_address(scene: Scene) -> str:
    of_the_company = company_servers.some_address(scene.host, scene.draw)
    return scene.draw.choice([*[of_the_company] * 3, "127.0.0.53", "192.168.1.1"])


class WrongResolver(PlannedFault):
    """resolv.conf names a server that does not answer, so the application cannot find its partner."""

    task_id = "wrong_resolver"
    cause = Cause.DNS_FAILURE
    layer = Layer.DEPENDENCY
    needs = ANY_HOST
    commands = 13
    weight = 2

    def as_command(self, scene: Scene) -> str:
        return f"sed -i 's/^nameserver .*/nameserver {_draw_address(scene)}/' {network.RESOLV_CONF}"

    def inject(self, scene: Scene) -> Injection:
        host, app, outside = scene.host, scene.host.site[Role.APP], scene.host.outside
        draw, wrong = scene.draw, _draw_address(scene)
        with lookups.findable(host, draw):
            edit(host, network.RESOLV_CONF, outside.resolver, wrong)
        facts = (
            error_fact("that names did not resolve", Error.NO_RESOLVER),
            Fact("which server was asked", rf"{re.escape(wrong)}\b"),
        )
        causes = (lambda now: outside.resolver in network.name_servers(now),)
        also = frozenset({Cause.BAD_CONFIG})
        accomplices = frozenset({"resolv.conf", "dns"})
        return Injection(app.name, facts, causes, frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.NO_RESOLVER, survey.latest_run)

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        path, name = network.RESOLV_CONF, find_error(Error.NO_RESOLVER, survey.latest_run)["host"]
        wrong = find(r"^nameserver (\S+)", (yield from run(f"cat {path}")))
        right = yield from lookups.find_server(survey, lookups.RESOLVER, path, wrong)
        require(wrong != right)
        return Plan(
            survey.app,
            f"{path} named {wrong}, and the resolver is {right}.",
            repair=f"sed -i 's/{wrong}/{right}/' {path}",
            other_repair=f"sed -i '1i nameserver {right}' {path}",
            wrong_repairs={
                "a public resolver": f"echo nameserver 8.8.8.8 > {path}",
                "pinning the address": f'echo "$(dig +short @{right} {name}) {name}" >> /etc/hosts',
            },
        )
