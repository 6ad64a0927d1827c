import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import HOUR
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import reaches_partner
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host import network
from oncall_env.host.layout import plant
from oncall_env.host.site import Role


class StaleHostsEntry(PlannedFault):
    """/etc/hosts pins the partner to an address that it has given up."""

    task_id = "stale_hosts_entry"
    cause = Cause.DNS_FAILURE
    layer = Layer.DEPENDENCY
    pages = (Page.ERRORS, Page.TIMEOUTS)
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, app, name = scene.host, scene.host.site[Role.APP], scene.host.outside.partner_name
        address = f"192.0.2.{scene.draw.randrange(2, 20)}"
        text = f"{host.fs.text(network.HOSTS)}{address}\t{name}\n"
        plant(host.fs, network.HOSTS, text, mtime=host.clock.now - scene.draw.randrange(HOUR, 2 * HOUR))
        facts = (
            Fact("that calls to the partner timed out", rf"ETIMEDOUT {address}:"),
            Fact("where that address came from", rf"{address}\s+{name}"),
        )
        also = frozenset({Cause.BAD_CONFIG})
        accomplices = frozenset({"hosts", "dns"})
        return Injection(app.name, facts, (reaches_partner,), frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(r"ETIMEDOUT \S+:443", survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        address, path = find(r"ETIMEDOUT (\S+):443", survey.latest_run), network.HOSTS
        name = find(rf"^{address}\s+(\S+)", (yield from run(f"cat {path}")))
        current = find(r"^([\d.]+)$", (yield from run(f"dig +short {name}")))
        return Plan(
            survey.app,
            f"{path} pinned {name} to {address}, and it has moved to {current}.",
            repair=f"sed -i '/{name}/d' {path}",
            other_repair=f"sed -i 's/^{address}/#&/' {path}; {survey.restart}",
            wrong_repairs={
                "pinning the new address": f"sed -i 's/{address}/{current}/' {path}",
                "restarting": survey.restart,
            },
        )
