import re
import shlex

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require, run
from oncall_env.host.firewall import SAVED_RULES, Rule, parse_rule
from oncall_env.host.outside import PARTNER_PORT
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.innocent_twins import rules
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


def _draw_rules(scene: Scene) -> list[Rule]:
    host, draw = scene.host, scene.draw
    port = draw.choice(rules.called_ports(host))
    # With two, it does not help to try the host without each rule in turn.
    count = 1 if host.site.plain else draw.choice([1, 1, 2])
    return [rules.draw_rule(draw, port, is_harmless=False) for _ in range(count)]


class FirewallRule(PlannedFault):
    """A new firewall rule drops the application's calls to one thing that it needs."""

    task_id = "firewall_rule"
    cause = Cause.NETWORK_FAILURE
    layer = Layer.DEPENDENCY
    pages = (Page.ERRORS, Page.TIMEOUTS)
    needs = ANY_HOST
    commands = 11
    weight = 2

    def as_command(self, scene: Scene) -> str:
        specs = (str(rule).removeprefix("-A ") for rule in _draw_rules(scene))
        inserts = (f"/usr/sbin/iptables -C {each} || /usr/sbin/iptables -I {each}" for each in specs)
        return "; ".join([*inserts, "/usr/sbin/netfilter-persistent save"])

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        added = _draw_rules(scene)
        port = added[0].port
        for rule in added:
            rules.insert(host, draw, rule)
        facts = (
            error_fact("that connections timed out", Error.TIMED_OUT, port=port),
            Fact("which rule dropped them", "|".join(re.escape(rule.comment) for rule in added)),
        )
        causes = (lambda now: set(added).isdisjoint(now.firewall.rules) or now.serves_users(),)
        also = frozenset({Cause.BAD_CONFIG, Cause.CONNECTION_TIMEOUT})
        blocked = [s.name for s in host.site.services.values() if s.port == port != PARTNER_PORT]
        accomplices = frozenset({"firewall", "iptables", "netfilter-persistent", "rules.v4", *blocked})
        return Injection(app.name, facts, causes, frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.TIMED_OUT, survey.latest_run)

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        port = find_error(Error.TIMED_OUT, survey.latest_run)["port"]
        listed = re.findall(rf"^-A (\w+) (.*--dport {port} .*DROP)$", (yield from run("iptables -S")), re.M)
        guilty = [
            f"{chain} {rest}"
            for chain, rest in listed
            if rules.drops_calls(parse_rule(chain, shlex.split(rest)))
        ]
        require(guilty)
        delete = " && ".join(f"iptables -D {rule}" for rule in guilty)
        unsave = f"sed -i '/{{}}/d' {SAVED_RULES}; iptables-restore < {SAVED_RULES}".format
        return Plan(
            survey.app,
            f"A firewall rule dropped the calls of {survey.app} to port {port}.",
            repair=f"{delete} && netfilter-persistent save",
            other_repair=unsave("/d; /".join(rule.replace("/", ".") for rule in guilty)),
            wrong_repairs={
                "not saving it": delete,
                "removing every DROP rule": unsave("-j DROP"),
                "flushing the rules": "iptables -F; netfilter-persistent save",
                "turning it off": "iptables -P INPUT ACCEPT; iptables -F; netfilter-persistent save",
            },
        )
