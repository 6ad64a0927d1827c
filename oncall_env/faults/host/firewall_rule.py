from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host.firewall import DROP, SAVED_RULES, Rule
from oncall_env.host.outside import PARTNER_PORT
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class FirewallRule(PlannedFault):
    """A new firewall rule drops the application's calls to one thing that it needs."""

    task_id = "firewall_rule"
    cause = Cause.NETWORK_FAILURE
    layer = Layer.DEPENDENCY
    pages = (Page.ERRORS, Page.TIMEOUTS)
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        port = draw.choice([PARTNER_PORT, *(host.site[role].port for role in host.site.needs[Role.APP])])
        rule = Rule("INPUT", DROP, "tcp", port=port)
        if port == PARTNER_PORT:
            rule = rule._replace(chain="OUTPUT", interface="eth0")
        host.firewall = replace(host.firewall, rules=(rule, *host.firewall.rules))
        host.fs.write(SAVED_RULES, host.firewall.saved().encode())
        releases.note_change(host, f"config: updated {SAVED_RULES}")
        facts = (
            Fact("that connections timed out", rf"ETIMEDOUT \S+:{port}\b"),
            Fact("which rule dropped them", rf"--dport {port} -j DROP|DROP .*dpt:{port}\b"),
        )
        causes = (lambda now: rule not in now.firewall.rules or now.serves_users(),)
        also = frozenset({Cause.BAD_CONFIG, Cause.CONNECTION_TIMEOUT})
        blocked = [s.name for s in host.site.services.values() if s.port == port != PARTNER_PORT]
        accomplices = frozenset({"firewall", "iptables", "netfilter-persistent", "rules.v4", *blocked})
        return Injection(app.name, facts, causes, frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return "ETIMEDOUT" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        port = find(r"ETIMEDOUT \S+:(\d+)", survey.latest_run)
        rule = find(rf"^-A (.*--dport {port} -j DROP)", (yield from run("iptables -S")))
        return Plan(
            survey.app,
            f"A firewall rule dropped the calls of {survey.app} to port {port}.",
            repair=f"iptables -D {rule} && netfilter-persistent save",
            other_repair=f"sed -i '/{port} -j DROP/d' {SAVED_RULES}; iptables-restore < {SAVED_RULES}",
            wrong_repairs={
                "not saving it": f"iptables -D {rule}",
                "flushing the rules": "iptables -F; netfilter-persistent save",
                "turning it off": "iptables -P INPUT ACCEPT; iptables -F; netfilter-persistent save",
            },
        )
