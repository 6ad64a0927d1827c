import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection, faults_of
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role


class HostFalseAlarm(HostFault[Survey]):
    """Nothing is wrong, and the page is one that a real fault could have sent."""

    task_id = "false_alarm"
    alias = "T04"
    cause = Cause.NONE
    needs = ANY_HOST
    commands = 8
    verdict = "false_alarm"

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        # Real faults often follow a release and leave errors behind, so neither must prove one.
        if scene.draw.random() < 0.5:
            host.systemd.stop(app.unit)
            host.tick(scene.draw.randrange(8, 30))
            releases.deploy(host, releases.next_release(releases.running_build(host), scene.draw))
        healthy_reply = rf'"status": ?"ok","service":"{app.name}"|"status": "ok"'
        success = (
            r'^(< )?HTTP/1\.1 200|HTTP/1\.1" 200 |\d/\d+ 200 \d+ - - --|^(\w+[ =:]+)?200\b|status"?[=:]200|'
            r'failed"?[=:]0'
        )
        state = (
            rf"{re.escape(app.name)}\.service.* active|Active: active|^active$|{re.escape(app.config)}|"
            r"uptime_s"
        )
        facts = (
            Fact("requests were succeeding", f"{healthy_reply}|{success}"),
            Fact("the application was running", rf"{healthy_reply}|{state}|^0 loaded units listed"),
        )
        return Injection("none", facts, (), frozenset())

    def suspected(self, survey: Survey) -> bool:
        return (
            not any(fault.suspected(survey) for fault in faults_of("host") if fault is not self)
            and survey.serving
            and not survey.failing
        )

    def investigate(self, survey: Survey) -> Play[Survey]:
        yield from run(f"tail -n 5 {survey.proxy.access_log}")
        return survey

    def finding(self, lead: Survey) -> Finding:
        return Finding(
            "none", f"{lead.app} is up, requests succeed, and disk and memory have room. Nothing was changed."
        )

    def repair(self, lead: Survey) -> Play[None]:
        yield from ()

    def other_repair(self, lead: Survey) -> Play[None]:
        yield from run(f"systemctl status {lead.app} > /tmp/status.txt")

    def wrong_repairs(self, lead: Survey) -> dict[str, str]:
        return {
            "a restart to be safe": f"systemctl restart {lead.app}",
            "a reload": f"systemctl reload {lead.proxy.name}",
            "clearing a log": f"truncate -s 0 {lead.proxy.access_log}",
            "editing a file": f"echo '# checked' >> {lead.proxy.service.config}",
        }
