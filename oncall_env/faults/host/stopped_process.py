from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import is_up, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role, service_name


class StoppedProcess(PlannedFault):
    """A service was sent SIGSTOP. Its port is open and systemd calls it active, but it answers nothing."""

    task_id = "stopped_process"
    cause = Cause.SERVICE_STOPPED
    pages = (Page.TIMEOUTS,)
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        service = host.site[scene.draw.choice([Role.APP, *host.site.needs[Role.APP]])]
        pid = host.systemd.state(service.unit).pid
        host.processes.signal(pid, Signal.STOP)
        facts = (Fact(f"that {service.name} was stopped", rf"\b{pid} .*\bT[sl<N+]* |State:\s+T "),)
        involved, also = units_of(host, Role.APP) | {service.unit}, frozenset({Cause.CONNECTION_TIMEOUT})
        return Injection(service.name, facts, (is_up(service),), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        has_room = not (survey.full_disks or survey.short_of_memory)
        return has_room and ("timed out" in survey.reply or "ETIMEDOUT 127." in survey.latest_run)

    def investigate(self, survey: Survey) -> Play[Plan]:
        stopped = yield from run("ps -eo pid,stat,unit:40 | grep ' T'")
        pid, unit = find(r"^ *(\d+) +T", stopped), find(r"(\S+)\.service", stopped)
        return Plan(
            service_name(unit),
            f"{unit} (pid {pid}) had been stopped by a signal.",
            repair=f"kill -CONT {pid}",
            other_repair=f"systemctl kill -s KILL {unit}; systemctl restart {unit}",
            wrong_repairs={
                "restarting the proxy": "systemctl restart nginx",
                "asking it to end": f"kill {pid}",
            },
        )
