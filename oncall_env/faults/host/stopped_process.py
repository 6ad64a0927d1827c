import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.errors import has_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import is_up, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role, Service, service_name


def _draw_service(scene: Scene) -> Service:
    return scene.host.site[scene.draw.choice([Role.APP, *scene.host.site.needs[Role.APP]])]


class StoppedProcess(PlannedFault):
    """A service was sent SIGSTOP. Its port is open and systemd calls it active, but it answers nothing."""

    task_id = "stopped_process"
    cause = Cause.SERVICE_STOPPED
    pages = (Page.TIMEOUTS,)
    needs = ANY_HOST
    commands = 10
    weight = 2

    def as_command(self, scene: Scene) -> str:
        unit = _draw_service(scene).unit
        return f"systemctl kill {scene.draw.choice(['-s STOP', '--signal=SIGSTOP'])} {unit}"

    def inject(self, scene: Scene) -> Injection:
        host, service = scene.host, _draw_service(scene)
        pid = host.systemd.state(service.unit).pid
        # Where a service has workers, those would serve on without their master.
        for process in host.processes.of_unit(service.unit):
            if process.pid == pid or service.runtime:
                host.processes.signal(process.pid, Signal.STOP)

        def runs(now: Host) -> bool:
            return is_up(service)(now) and not any(
                each.stopped for each in now.processes.of_unit(service.unit)
            )

        facts = (Fact(f"that {service.name} was stopped", rf"\b{pid} .*\bT[sl<N+]* |State:\s+T "),)
        involved, also = units_of(host, Role.APP) | {service.unit}, frozenset({Cause.CONNECTION_TIMEOUT})
        return Injection(service.name, facts, (runs,), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        has_room = not (survey.full_disks or survey.short_of_memory)
        is_kept_waiting = has_error(Error.TIMED_OUT, survey.latest_run)
        is_unanswered = "timed out" in survey.reply or survey.reply.startswith("HTTP/1.1 504")
        return has_room and (is_unanswered or is_kept_waiting)

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        stopped = yield from run("ps -eo pid,stat,unit:40,args | grep ' T'")
        stopped = re.sub(r"(?m)^.*/([\w-]+)/\1\.js.*", "", stopped)  # users do not wait for a team's job
        unit = find(r"^ *\d+ +T\S* +(\S+)\.service", stopped)
        pids = " ".join(re.findall(rf"(?m)^ *(\d+) +T\S* +{re.escape(unit)}\.service", stopped))
        return Plan(
            service_name(unit),
            f"{unit} (pid {pids}) had been stopped by a signal.",
            repair=f"kill -CONT {pids}",
            other_repair=f"systemctl kill -s KILL {unit}; systemctl restart {unit}",
            wrong_repairs={
                "restarting the proxy": f"systemctl restart {survey.proxy.name}",
                "asking it to end": f"kill {pids}",
            },
        )
