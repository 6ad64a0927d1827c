import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import stream
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import ConfigFile, read_config
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import reconfigure, site_file, spare_port, units_of
from oncall_env.faults.host.common.steps import Ports, compare_ports
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import require, run
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.service.dialects import key_pattern
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class WrongUpstream(PlannedFault):
    """The proxy passes requests to a port that the application does not have. Either may be wrong."""

    task_id = "wrong_upstream"
    cause = Cause.BAD_CONFIG
    layer = Layer.PROXY
    needs = ANY_HOST
    commands = 15

    def prepare(self, scene: Scene) -> None:
        if _is_called_directly(scene.host):
            url = f"http://{LOOPBACK}:{scene.host.site[Role.APP].port}"
            reconfigure(scene.host, Role.WORKER, "api", "url", url)

    def inject(self, scene: Scene) -> Injection:
        host, app, proxy = scene.host, scene.host.site[Role.APP], scene.host.site[Role.PROXY]
        in_file, listening, culprit = spare_port(host, scene.draw), app.port, proxy
        is_running = host.systemd.main_process(app.unit)  # or another fault keeps it from starting
        if is_running and _is_called_directly(host) and scene.draw.random() < 0.6:
            in_file, listening, culprit = listening, in_file, app
            reconfigure(host, Role.APP, "server", "port", listening)
        else:
            text = re.sub(rf":{app.port}\b", f":{in_file}", host.fs.text(site_file(host)))
            host.fs.write(site_file(host), text.encode())
            host.systemd.reload(proxy.unit)

        def is_right(now: Host) -> bool:
            file, process = now.fs.find(site_file(now)), now.systemd.main_process(app.unit)
            ports = [listener.port for listener in process.listens] if process else [listening]
            named = (re.search(rb":%d\b" % port, file.data) for port in ports if file)
            return any(named) or now.serves_users()

        key = key_pattern(host.site[Role.APP], "server.port")
        facts = (
            Fact(f"which port {proxy.name} used", rf"(127\.0\.0\.1|localhost):{in_file}\b| - {in_file} - "),
            Fact(
                "which port the application had",
                rf"127\.0\.0\.1:{listening}\b|{key}\W+{listening}\b",
            ),
        )
        callers = [Role.WORKER] * _is_called_directly(host)
        return Injection(culprit.name, facts, (is_right,), units_of(host, Role.APP, Role.PROXY, *callers))

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports = yield from compare_ports(survey)
        require(ports.in_file != ports.listening)
        config = yield from read_config(survey.app)
        require(str(config.values["server.port"]) == ports.listening)
        # Whatever else calls the application tells which of the two is right.
        configs = re.sub(r"[^/]+/([^/.]*)[^/]*$", r"*/\1.*", config.path)
        url = f"http://[^ ]*:({ports.in_file}|{ports.listening})\\b"
        callers = yield from run(f"grep -Eo '{url}' {configs}")
        return _plan(survey, ports, config, set(re.findall(r":(\d+)$", callers, re.MULTILINE)))


def _is_called_directly(host: Host) -> bool:
    """Whether the worker goes round the proxy."""
    can_be = not host.site.plain and Role.WORKER in host.site.services
    return can_be and stream(host.seed, "the worker's way").random() < 0.7


def _plan(survey: Survey, ports: Ports, config: ConfigFile, called: set[str]) -> Plan:
    proxy, app = survey.proxy, survey.app
    repoint = f"{ports.point_at(ports.listening)} && {proxy.reload}"
    move = config.setting("server.port", int(ports.in_file))
    summary = f"{proxy.name} passed to port {ports.in_file}, and {app} listens on {ports.listening}."
    wrong = {
        "restarting the application": survey.restart,
        "no reload": ports.point_at(ports.listening),
        "a canned reply": f"sed -i '{proxy.canned_reply('/')}' {ports.site_file}; {proxy.reload}",
    }
    if ports.in_file in called:
        stop_first = f"systemctl stop {app}; {move}; systemctl start {app}"
        wrong["following it with the proxy alone"] = repoint
        return Plan(
            app,
            f"{summary} Its other caller uses the first.",
            f"{move} && {survey.restart}",
            stop_first,
            wrong,
        )
    other = f"{move}; {survey.restart}"
    if called:
        wrong["moving the application"] = other
        other = f"{ports.point_at(ports.listening)}; {proxy.reload_by_signal}"
    return Plan(proxy.name, summary, repoint, other, wrong)
