from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Pool
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.staging import job_fact
from oncall_env.faults.host.common.steps import Suspect, inspect_job, read_notes, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.provision.adhoc import JobProfile, Launcher, light_memory, start_job
from oncall_env.host.site import Role

MESSAGES = Pool(("waiting for test requests", "preview server is idle"), ("serving fixtures",))
_SPARE_PORT = 18_080


class Lead(NamedTuple):
    app: str
    port: str
    stray: Suspect


class PortConflict(HostFault[Lead]):
    """A stray process holds the application's port."""

    task_id = "port_conflict"
    alias = "T02"
    cause = Cause.PORT_IN_USE
    layer = Layer.START
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        launchers = [Launcher.BY_HAND, Launcher.LOOP, Launcher.ENABLED_UNIT]
        workload = JobProfile(
            draw.pick(MESSAGES),
            light_memory(draw),
            draw.uniform(0.1, 3),
            port=app.port,
        )
        host.systemd.stop(app.unit)
        stray = start_job(host, draw, workload, draw.choice(launchers[: scene.difficulty + 1]))
        host.systemd.try_start(app.unit)

        def port_is_clear(host: Host) -> bool:
            holder = host.processes.ports.get(app.port)
            return not holder or host.processes[holder].program is not stray.job or host.serves_users()

        facts = (
            Fact("the application's port was taken", rf"EADDRINUSE.*:{app.port}\b"),
            job_fact("which process held it", stray),
        )
        involved = frozenset({app.unit, host.processes[stray.pid].unit})
        return Injection(stray.job.name, facts, (port_is_clear,), involved)

    def suspected(self, survey: Survey) -> bool:
        return "EADDRINUSE" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Lead]:
        port = find(r"EADDRINUSE.*:(\d+)", survey.latest_run)
        pid = find(r"pid=(\d+)", (yield from run(f"ss -ltnp 'sport = :{port}'")))
        stray = yield from inspect_job(pid)
        if stray.parent != "1":
            yield from run(f"ps -o pid,user,args -p {stray.parent}")
        yield from read_notes(survey)
        return Lead(survey.app, port, stray)

    def finding(self, lead: Lead) -> Finding:
        name = lead.stray.name
        return Finding(name, f"The scratch job {name} (pid {lead.stray.pid}) held port {lead.port}.")

    def repair(self, lead: Lead) -> Play[None]:
        stray = lead.stray
        if stray.unit.endswith(".service"):
            stop = f"systemctl disable --now {stray.unit}"
        else:
            stop = f"kill {stray.pid}" if stray.parent == "1" else f"kill {stray.parent} {stray.pid}"
        yield from run(f"{stop} && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        config = (yield from read_unit(lead.app)).config
        yield from run(
            f"sed -i 's/\\b{lead.port}\\b/{_SPARE_PORT}/' {config} /etc/nginx/sites-available/{lead.app}"
        )
        yield from run(f"nginx -t && systemctl reload nginx && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        config = f"$(systemctl cat {lead.app} | grep -o '/[^ ]*json')"
        return {
            "killing by a broad name": "pkill node; cd /etc/systemd/system; systemctl start *.service",
            "moving the port alone": (
                f"sed -i 's/: {lead.port}$/: {_SPARE_PORT}/' {config}; systemctl restart {lead.app}"
            ),
        }
