import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import reaches_partner
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.network import HOSTS, LOOPBACK
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.edits import draw_trace, recorded
from oncall_env.host.provision.innocent_twins import names
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


def _draw_pin(scene: Scene) -> tuple[str, str]:
    """An address, and a name that the application calls."""
    address = names.outside_address(scene.draw)
    local = re.findall(rf"^{LOOPBACK}\t(\S+\.lan)", scene.host.fs.text(HOSTS), re.MULTILINE)
    return address, scene.draw.choice([scene.host.outside.partner_name, *local * 2])


class StaleHostsEntry(PlannedFault):
    """/etc/hosts pins the partner, or one of the host's own servers, to an address that it has given up."""

    task_id = "stale_hosts_entry"
    cause = Cause.DNS_FAILURE
    layer = Layer.DEPENDENCY
    pages = (Page.ERRORS, Page.TIMEOUTS)
    needs = ANY_HOST
    commands = 12
    weight = 2

    def as_command(self, scene: Scene) -> str:
        address, name = _draw_pin(scene)
        if name == scene.host.outside.partner_name:
            return f"grep -q '^{address}.{name}' {HOSTS} || sed -i '2a {address}\\t{name}' {HOSTS}"
        return f"sed -i '/{name}/s/^[0-9.]*/{address}/' {HOSTS}"

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        text, (address, name) = host.fs.text(HOSTS), _draw_pin(scene)
        is_local = name != host.outside.partner_name
        with recorded(host, age=names.draw_pin_age(host, draw), trace=draw_trace(host, draw)):
            if is_local:
                plant(host.fs, HOSTS, text.replace(f"{LOOPBACK}\t{name}", f"{address}\t{name}"))
            else:
                names.pin(host, draw, address, name)
        facts = (
            error_fact("that connections timed out", Error.TIMED_OUT),
            Fact("where their address came from", rf"{address}\s+{name}"),
        )
        causes = (Host.serves_users if is_local else reaches_partner,)
        also, accomplices = frozenset({Cause.BAD_CONFIG}), frozenset({"hosts", "dns"})
        return Injection(app.name, facts, causes, frozenset({app.unit}), accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.TIMED_OUT, survey.latest_run)

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        error = find_error(Error.TIMED_OUT, survey.latest_run)
        require(error["host"] != LOOPBACK)
        pins = re.findall(r"^(?!127\.)([\d.]+)\s+(\S+\.\S+)", (yield from run(f"cat {HOSTS}")), re.M)
        pins = [pin for pin in pins if error["host"] in pin]
        require(pins)
        config = yield from read_config(survey.app)
        address, name = find(
            "(.+)", "\n".join(" ".join(pin) for pin in pins if pin[1] in config.text)
        ).split()
        remove, repin = f"sed -i '/{name}/d' {HOSTS}", f"sed -i '/{name}/s/^{address}/{{}}/' {HOSTS}".format
        if current := re.search(r"^[\d.]+$", (yield from run(f"dig +short {name}")), re.MULTILINE):
            return Plan(
                survey.app,
                f"{HOSTS} pinned {name} to {address}, and it has moved to {current[0]}.",
                repair=remove,
                other_repair=f"{repin('#&')}; {survey.restart}",
                wrong_repairs={"pinning the new address": repin(current[0]), "restarting": survey.restart},
            )
        find(r"(LISTEN)", (yield from run(f"ss -ltnp 'sport = :{error['port']}'")))
        return Plan(
            survey.app,
            f"{HOSTS} pinned {name} to {address}, and that server runs on this host.",
            repair=repin(LOOPBACK),
            other_repair=f"{remove}; echo '{LOOPBACK} {name}' >> {HOSTS}; {survey.restart}",
            wrong_repairs={"removing the line": f"{remove}; {survey.restart}", "restarting": survey.restart},
        )
