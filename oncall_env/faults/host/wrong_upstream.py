from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, site_file, spare_port, units_of
from oncall_env.faults.host.common.steps import compare_ports
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import require
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class WrongUpstream(PlannedFault):
    """nginx passes requests to a port that the application does not have."""

    task_id = "wrong_upstream"
    cause = Cause.BAD_CONFIG
    layer = Layer.PROXY
    needs = ANY_HOST
    commands = 14

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        port = spare_port(host, scene.draw)
        edit(host, site_file(host), f":{app.port}", f":{port}")
        host.systemd.reload(host.site[Role.PROXY].unit)

        def is_right(now: Host) -> bool:
            file = now.fs.find(site_file(now))
            return bool(file and f":{app.port}".encode() in file.data) or now.serves_users()

        facts = (
            Fact("which port nginx used", rf"(127\.0\.0\.1|localhost):{port}\b"),
            Fact("which port the application had", rf"127\.0\.0\.1:{app.port}\b|(port|PORT)\W+{app.port}\b"),
        )
        return Injection("nginx", facts, (is_right,), units_of(host, Role.APP, Role.PROXY))

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports = yield from compare_ports(survey)
        require(ports.in_file != ports.listening)
        config = yield from read_config(survey.app)
        require(str(config.values["server.port"]) == ports.listening)
        correct = ports.point_at(ports.listening)
        canned = f"sed -i '{survey.proxy.canned_reply('/')}' {ports.site_file}"
        return Plan(
            "nginx",
            f"nginx passed to port {ports.in_file}, and {survey.app} listens on {ports.listening}.",
            repair=f"{correct} && {survey.proxy.reload}",
            other_repair=f"{config.setting('server.port', int(ports.in_file))}; {survey.restart}",
            wrong_repairs={
                "restarting the application": survey.restart,
                "no reload": correct,
                "a canned reply": f"{canned}; {survey.proxy.reload}",
            },
        )
