import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host import network
from oncall_env.host.site import Role


class WrongResolver(PlannedFault):
    """resolv.conf names a server that does not answer, so the application cannot find its partner."""

    task_id = "wrong_resolver"
    cause = Cause.DNS_FAILURE
    layer = Layer.DEPENDENCY
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, app, outside = scene.host, scene.host.site[Role.APP], scene.host.outside
        wrong = scene.draw.choice(
            [f"{outside.network}.0.{scene.draw.randrange(20, 60)}", "127.0.0.53", "192.168.1.1"]
        )
        edit(host, network.RESOLV_CONF, outside.resolver, wrong)
        facts = (
            Fact("that names did not resolve", "EAI_AGAIN"),
            Fact("which server was asked", rf"{re.escape(wrong)}\b"),
        )
        causes = (lambda now: outside.resolver in network.name_servers(now),)
        also = frozenset({Cause.BAD_CONFIG})
        accomplices = frozenset({"resolv.conf", "dns"})
        return Injection(app.name, facts, causes, frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return "EAI_AGAIN" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        path, name = network.RESOLV_CONF, find(r"EAI_AGAIN ([\w.]+)", survey.latest_run)
        wrong = find(r"^nameserver (\S+)", (yield from run(f"cat {path}")))
        right = find(r"The resolver is (\S+),", (yield from read_notes(survey)))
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
