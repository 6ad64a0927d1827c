from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, reconfigure, site_file, spare_port, units_of
from oncall_env.faults.host.common.steps import RELOAD_NGINX, compare_ports
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.site import Role


class NeverReloaded(PlannedFault):
    """The application moved to a new port. nginx's file was changed to match, and never reloaded."""

    task_id = "never_reloaded"
    cause = Cause.BAD_CONFIG
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, app, port = scene.host, scene.host.site[Role.APP], spare_port(scene.host, scene.draw)
        edit(host, site_file(host), f":{app.port};", f":{port};")
        reconfigure(host, Role.APP, "server", "port", port)
        facts = (
            Fact("that nginx still used the old port", rf'upstream: "http://127\.0\.0\.1:{app.port}/'),
            Fact("that its file had the new one", rf"server 127\.0\.0\.1:{port};"),
        )
        return Injection("nginx", facts, (Host.serves_users,), units_of(host, Role.APP, Role.PROXY))

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports = yield from compare_ports(survey)
        require(ports.in_file == ports.listening)
        old = find(r'upstream: "http://[\d.]+:(\d+)', (yield from run("tail -n 2 /var/log/nginx/error.log")))
        return Plan(
            "nginx",
            f"nginx still passed to port {old}: its file has {ports.in_file}, but it was never reloaded.",
            repair=RELOAD_NGINX,
            other_repair="systemctl restart nginx",
            wrong_repairs={
                "restarting the application": survey.restart,
                "undoing the edit": f"{ports.point_at(old)}; {RELOAD_NGINX}",
            },
        )
