import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import site_file, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import find, run
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.outside import STRANGER
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.releases import restart
from oncall_env.host.site import PUBLIC_PORT, Role

_LOOPBACK = ("127.0.0.1", "localhost")


def _draw_listeners(scene: Scene) -> tuple[str, str]:
    """An address, and a pattern for the ports that move to it."""
    if scene.host.site.plain:
        return network.LOOPBACK, "80|443"
    return scene.draw.choice(_LOOPBACK), scene.draw.choice(["80|443", "443"])


class LoopbackOnly(PlannedFault):
    """The proxy listens on loopback alone. It answers a check from the host itself, and no user."""

    task_id = "loopback_only"
    cause = Cause.BAD_CONFIG
    layer = Layer.PROXY
    needs = ANY_HOST
    commands = 10
    weight = 2

    def as_command(self, scene: Scene) -> str:
        proxy, (address, ports) = proxy_of(scene.host.site), _draw_listeners(scene)
        edit = rf"s/({proxy.listen} )(\S*:)?({ports})\b/\1{address}:\3/"
        return f"sed -i -E '{edit}' {site_file(scene.host)}; systemctl restart {proxy.name}"

    def inject(self, scene: Scene) -> Injection:
        host, proxy, path = scene.host, proxy_of(scene.host.site), site_file(scene.host)
        address, ports = _draw_listeners(scene)
        text = re.sub(rf"({proxy.listen} )(?:\S*:)?({ports})\b", rf"\g<1>{address}:\2", host.fs.text(path))
        host.fs.write(path, text.encode())
        restart(host, Role.PROXY)  # not every proxy can move a port to another address in a reload

        def takes_users(now: Host) -> bool:
            try:
                return bool(network.connect(now, now.hardware.address, PUBLIC_PORT, STRANGER))
            except OSError:
                return False

        facts = (Fact(f"that {proxy.name} listened on loopback", r"(127\.0\.0\.1|localhost):(443|https)\b"),)
        also = frozenset({Cause.NETWORK_FAILURE})
        return Injection(proxy.name, facts, (takes_users,), units_of(host, Role.PROXY), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return "(7)" in survey.reply and survey.proxy.name not in survey.down

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        proxy, restart = survey.proxy, f"systemctl restart {survey.proxy.name}"
        lines = yield from run(f"grep -Hw {proxy.listen} {proxy.config_files}")
        path, address = find(r"^(/\S+?):.*:443", lines), find(r" (127\S*|localhost):443", lines)

        def listen_on(other: str) -> str:
            return f"sed -i 's/{proxy.listen} {address}:/{proxy.listen} {other}/' {path}"

        return Plan(
            proxy.name,
            f"{path} had {proxy.name} listen on loopback alone.",
            repair=f"{listen_on(proxy.any_address)} && {proxy.test} && {restart}",
            other_repair=f"{listen_on('0.0.0.0:')}; {restart}",
            wrong_repairs={
                "opening the firewall": "iptables -P INPUT ACCEPT",
                "naming the site loopback": f"sed -i '1s/$/ {survey.domain}/' /etc/hosts",
                "only editing": listen_on(proxy.any_address),
                "restarting": restart,
            },
        )
