from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, reconfigure, site_file, spare_port, units_of
from oncall_env.faults.host.common.steps import compare_ports
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role

# As a proxy's log or its admin socket shows it, or as the log shows that nothing answered there.
_IN_USE = r"127\.0\.0\.1:{0}\b| - {0} - | - - SC--|is DOWN, reason: Layer4"


class NeverReloaded(PlannedFault):
    """The application moved to a new port. The proxy's file was changed to match, and never reloaded."""

    task_id = "never_reloaded"
    cause = Cause.BAD_CONFIG
    needs = ANY_HOST
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, app, port = scene.host, scene.host.site[Role.APP], spare_port(scene.host, scene.draw)
        edit(host, site_file(host), f":{app.port}", f":{port}")
        reconfigure(host, Role.APP, "server", "port", port)
        facts = (
            Fact("that the proxy still used the old port", _IN_USE.format(app.port)),
            Fact("that its file had the new one", rf"(server|proxy_pass) .*:{port}\b"),
        )
        return Injection(
            host.site[Role.PROXY].name, facts, (Host.serves_users,), units_of(host, Role.APP, Role.PROXY)
        )

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports = yield from compare_ports(survey)
        require(ports.in_file == ports.listening)
        old = find(r"127\.0\.0\.1:(\d+)", (yield from run(survey.proxy.show_upstream)))
        require(old != ports.in_file)
        return Plan(
            survey.proxy.name,
            f"The proxy was never reloaded, and passed to port {old} though its file has {ports.in_file}.",
            repair=survey.proxy.reload,
            other_repair=f"systemctl restart {survey.proxy.name}",
            wrong_repairs={
                "restarting the application": survey.restart,
                "undoing the edit": f"{ports.point_at(old)}; {survey.proxy.reload}",
            },
        )
