from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, site_file, spare_port, units_of
from oncall_env.faults.host.common.steps import RELOAD_NGINX, compare_ports, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.site import Role


class WrongUpstream(PlannedFault):
    """nginx passes requests to a port that the application does not have."""

    task_id = "wrong_upstream"
    cause = Cause.BAD_CONFIG
    layer = Layer.PROXY
    commands = 14

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        taken = {service.port for service in host.site.services.values()}
        while (port := spare_port(host, scene.draw)) in taken:
            pass
        edit(host, site_file(host), f":{app.port};", f":{port};")
        host.systemd.reload(host.site[Role.PROXY].unit)

        def is_right(now: Host) -> bool:
            file = now.fs.find(site_file(now))
            return bool(file and f":{app.port};".encode() in file.data) or now.serves_users()

        facts = (
            Fact("which port nginx used", rf"127\.0\.0\.1:{port}[;/]"),
            Fact("which port the application had", rf'127\.0\.0\.1:{app.port}\b|"port": {app.port}\b'),
        )
        return Injection("nginx", facts, (is_right,), units_of(host, Role.APP, Role.PROXY))

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports = yield from compare_ports(survey)
        require(ports.in_file != ports.listening)
        config = (yield from read_unit(survey.app)).config
        find(rf"^({ports.listening})$", (yield from run(f"jq .server.port {config}")))
        correct = ports.point_at(ports.listening)
        canned = f"sed -i 's/proxy_pass .*/return 200 ok;/' {ports.site_file}"
        return Plan(
            "nginx",
            f"nginx passed to port {ports.in_file}, and {survey.app} listens on {ports.listening}.",
            repair=f"{correct} && {RELOAD_NGINX}",
            other_repair=f"sed -i 's/: {ports.listening}$/: {ports.in_file}/' {config}; {survey.restart}",
            wrong_repairs={
                "restarting the application": survey.restart,
                "no reload": correct,
                "a canned reply": f"{canned}; {RELOAD_NGINX}",
            },
        )
