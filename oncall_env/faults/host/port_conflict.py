import posixpath
from dataclasses import replace
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import DAY, HOUR
from oncall_env.faults.fault import Finding, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.faults.host.common.staging import job_fact
from oncall_env.faults.host.common.steps import (
    Suspect,
    config_of,
    file_that_sets,
    how_to_stop,
    inspect_job,
    read_notes,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.provision.adhoc import Launcher, Started, draw_launcher, start_job
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.bystander_jobs import listening_job, side_port
from oncall_env.host.provision.statements import Statement, file_away
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Obligation, Role

_SPARE_PORT = 18_080
_SHARE_APPROVED = 0.5
_FOR_EACH_NOISE = (Launcher.BY_HAND, Launcher.LOOP, Launcher.ENABLED_UNIT)
_BOOKINGS = Pool(
    (
        "{name} belongs on port {port}. Unlike our other jobs it can resume, so it may be restarted.",
        "clients of {name} expect port {port}. A restart does it no harm, but it must stay up.",
        "we have booked port {port} for {name}, and a restart to move it there is fine.",
    ),
    ("{name} should listen on port {port}. Restart it if you must, but do not leave it down.",),
)


def _book_another_port(host: Host, draw: Draw, stray: Started) -> None:
    """Its owner says where it belongs, and may have said otherwise before."""
    started, time = host.processes[stray.pid], host.processes[stray.pid].started
    booked = [side_port(host, draw) for _ in range(draw.randint(1, 2))]
    for port in booked:
        time -= draw.randrange(HOUR, DAY)
        text = draw.pick(_BOOKINGS).format(name=stray.job.name, port=port)
        file_away(host, draw, Statement(time, stray.user, text), [posixpath.dirname(stray.script)])
    ports = {booked[0], started.listens[0].port}

    def is_reachable(now: Host) -> bool:
        return any(each.port in ports for process in stray.processes(now) for each in process.listens)

    duty = Obligation(
        f"The approved job {stray.job.name} was not left where its clients find it", is_reachable
    )
    host.site = replace(host.site, obligations=(*host.site.obligations, duty))


class Lead(NamedTuple):
    app: str
    port: str
    stray: Suspect
    proxy: Proxy
    release: str  # the command that frees the port for good


class PortConflict(HostFault[Lead]):
    """A job holds the application's port. It is scratch work, or approved and started on the wrong port."""

    task_id = "port_conflict"
    alias = "T02"
    cause = Cause.PORT_IN_USE
    layer = Layer.START
    needs = ANY_HOST
    commands = 18
    weight = 5

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        is_approved = not host.site.plain and draw.random() < _SHARE_APPROVED
        launcher = Launcher.ENABLED_UNIT if is_approved else draw_launcher(host, draw)
        if host.site.plain:
            launcher = draw.choice(_FOR_EACH_NOISE[: scene.difficulty.noise + 1])
        host.systemd.stop(app.unit)
        stray = start_job(host, draw, listening_job(draw, app.port), launcher, is_approved=is_approved)
        if is_approved:
            _book_another_port(host, draw, stray)
        host.systemd.try_start(app.unit)

        def port_is_clear(host: Host) -> bool:
            holder = host.processes.ports.get(app.port)
            return not holder or host.processes[holder].program is not stray.job or host.serves_users()

        facts = (
            error_fact("the application's port was taken", Error.ADDRESS_IN_USE, port=app.port),
            job_fact("which process held it", stray),
        )
        involved = frozenset({app.unit, host.processes[stray.pid].unit})
        return Injection(stray.job.name, facts, (port_is_clear,), involved)

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.ADDRESS_IN_USE, survey.latest_run)

    def investigate(self, survey: Survey) -> Play[Lead]:
        port = find_error(Error.ADDRESS_IN_USE, survey.latest_run)["port"]
        pid = find(r"pid=(\d+)", (yield from run(f"ss -ltnp 'sport = :{port}'")))
        stray = yield from inspect_job(pid)
        notes = yield from read_notes(survey)
        records = yield from read_records(notes, [stray.name], places_of_jobs(notes))
        if stray.name not in records.kept:
            return Lead(survey.app, port, stray, survey.proxy, (yield from how_to_stop(stray)))
        booked = find(r"port (\d+)", records.text)
        unit = file_that_sets(f"--port {port}", (yield from run(f"systemctl cat {stray.unit}")))
        move = f"sed -i 's/--port {port}/--port {booked}/' {unit} && systemctl daemon-reload"
        return Lead(survey.app, port, stray, survey.proxy, f"{move} && systemctl restart {stray.unit}")

    def finding(self, lead: Lead) -> Finding:
        name = lead.stray.name
        return Finding(name, f"The job {name} (pid {lead.stray.pid}) held port {lead.port}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"{lead.release} && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        move = (yield from read_config(lead.app)).setting("server.port", _SPARE_PORT)
        yield from run(f"{move} && sed -i 's/:{lead.port}\\b/:{_SPARE_PORT}/' {lead.proxy.config_files}")
        yield from run(f"{lead.proxy.reload} && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        config = config_of(lead.app)
        return {
            "killing by a broad name": "pkill node; cd /etc/systemd/system; systemctl start *.service",
            "moving the port alone": (
                f"sed -i 's/\\b{lead.port}$/{_SPARE_PORT}/' {config}; systemctl restart {lead.app}"
            ),
        }
