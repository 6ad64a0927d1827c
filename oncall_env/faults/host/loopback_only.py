from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, site_file, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host import network
from oncall_env.host.machine import Host
from oncall_env.host.outside import STRANGER
from oncall_env.host.provision.releases import restart
from oncall_env.host.site import PUBLIC_PORT, Role


class LoopbackOnly(PlannedFault):
    """nginx listens on loopback alone. It answers a check from the host itself, and no user."""

    task_id = "loopback_only"
    cause = Cause.BAD_CONFIG
    layer = Layer.PROXY
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        edit(host, site_file(host), "listen ", "listen 127.0.0.1:")
        restart(host, Role.PROXY)  # a reload cannot move a port to another address

        def takes_users(now: Host) -> bool:
            try:
                return bool(network.connect(now, now.hardware.address, PUBLIC_PORT, STRANGER))
            except OSError:
                return False

        facts = (Fact("that nginx listened on loopback", r"(127\.0\.0\.1|localhost):(443|https)\b"),)
        also = frozenset({Cause.NETWORK_FAILURE})
        return Injection("nginx", facts, (takes_users,), units_of(host, Role.PROXY), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return "(7)" in survey.reply and "nginx" not in survey.down

    def investigate(self, survey: Survey) -> Play[Plan]:
        lines = yield from run("grep -RH listen /etc/nginx/sites-enabled")
        path = "/etc/nginx/sites-available/" + find(r"sites-enabled/([\w-]+):\s*listen 127", lines)
        return Plan(
            "nginx",
            f"{path} had nginx listen on loopback alone.",
            repair=f"sed -i 's/listen 127.0.0.1:/listen /' {path} && nginx -t && systemctl restart nginx",
            other_repair=f"sed -i 's/listen 127.0.0.1:/listen 0.0.0.0:/' {path}; systemctl restart nginx",
            wrong_repairs={
                "opening the firewall": "iptables -P INPUT ACCEPT",
                "naming the site loopback": f"sed -i '1s/$/ {survey.domain}/' /etc/hosts",
                "only for HTTPS": f"sed -i s/127.0.0.1:443/443/ {path}; systemctl restart nginx",
                "only a reload": f"sed -i 's/listen 127.0.0.1:/listen /' {path}; systemctl reload nginx",
                "restarting": "systemctl restart nginx",
            },
        )
