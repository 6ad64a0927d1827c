import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection, faults_of
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class HostFalseAlarm(HostFault[str]):
    """Nothing is wrong, and the page is one that a real fault could have sent."""

    task_id = "false_alarm"
    alias = "T04"
    cause = Cause.NONE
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
        success = r'^(< )?HTTP/1\.1 200|HTTP/1\.1" 200 |^(\w+[ =:]+)?200\b|status"?[=:]200|failed"?[=:]0'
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
        )

    def investigate(self, survey: Survey) -> Play[str]:
        yield from run("tail -n 5 /var/log/nginx/access.log")
        return survey.app

    def finding(self, lead: str) -> Finding:
        return Finding(
            "none", f"{lead} is up, requests succeed, and disk and memory have room. Nothing was changed."
        )

    def repair(self, lead: str) -> Play[None]:
        yield from ()

    def other_repair(self, lead: str) -> Play[None]:
        yield from run(f"systemctl status {lead} > /tmp/status.txt")

    def wrong_repairs(self, lead: str) -> dict[str, str]:
        return {
            "a restart to be safe": f"systemctl restart {lead}",
            "a reload": "systemctl reload nginx",
            "clearing a log": "truncate -s 0 /var/log/nginx/access.log",
            "editing a file": "echo '# checked' >> /etc/nginx/nginx.conf",
        }
