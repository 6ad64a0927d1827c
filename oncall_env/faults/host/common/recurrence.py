"""A fault that comes back, because a team's cron job caused it. Other such jobs look as guilty."""

from collections.abc import Callable, Sequence
from typing import Any

from oncall_env.common.difficulty import Difficulty
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Injection, faults_of
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.host.machine import Host
from oncall_env.host.provision import team_jobs
from oncall_env.host.provision.etckeeper.edits import record_pending
from oncall_env.host.provision.team_jobs import IF_ABSENT, IF_PRESENT, TeamJob

COMMANDS = 8  # that it takes to find the job and to stop it
_SHARE = 0.85  # of the faults that a job can cause


def has_team_jobs(host: Host, difficulty: Difficulty) -> bool:
    """From difficulty 2. A deep host has its own jobs."""
    return difficulty.noise >= 2 and not (host.site.plain or difficulty.deep)


def add_team_jobs(faults: Sequence[HostFault[Any]], scene_for: Callable[[str], Scene]) -> TeamJob | None:
    """Add the innocent ones, and draw whether a further one causes the fault, if that strikes alone.

    Whatever a repair must keep of that one is added now, so that it belongs to the healthy host.
    """
    causing = faults[0].as_command(scene_for(faults[0].task_id)) if len(faults) == 1 else ""
    scene = scene_for("team jobs")
    host, draw = scene.host, scene.draw
    team_jobs.announce(host, draw)
    last, *names = team_jobs.draw_names(draw, draw.randint(4, 7))
    models = [each for each in faults_of("host") if isinstance(each, HostFault) and _is_a_model(each)]
    for name in names:
        _add_innocent_job(scene, name, models)
    if not causing or draw.random() > _SHARE:
        return None
    job = team_jobs.draw_job(host, draw, last, causing, IF_PRESENT)
    if job.is_needed:
        team_jobs.schedule(host, draw, job)
    return job


def _is_a_model(fault: HostFault[Any]) -> bool:
    return fault.is_built_in and not fault.held_out and type(fault).as_command is not HostFault.as_command


def _add_innocent_job(scene: Scene, name: str, models: Sequence[HostFault[Any]]) -> None:
    """It would cause a fault but for its flag, or it runs and only looks."""
    host, draw = scene.host, scene.draw
    command = draw.choice(models).as_command(scene) if draw.random() < 0.7 else ""
    has_flag = draw.random() < (0.5 if command else 0.8)
    is_held_back = has_flag and bool(command)
    command = command or draw.choice(team_jobs.REPORTS).format(draw.choice([*host.site.own.values()]).name)
    job = team_jobs.draw_job(host, draw, name, command, IF_ABSENT if is_held_back else IF_PRESENT)
    team_jobs.schedule(host, draw, job)
    if has_flag:
        team_jobs.set_flag(host, draw, job)


def strike_by(job: TeamJob, draw: Draw, scene: Scene, inject: Callable[[Scene], Injection]) -> Injection:
    """Set the job's flag, and inject the fault as what its latest run did."""
    host, oldest_cause = scene.host, scene.host.history.oldest_cause
    team_jobs.set_flag(host, draw, job)
    if not job.is_needed:
        team_jobs.schedule(host, draw, job)
    team_jobs.demand_as_the_owner_says(host, job)
    host.history = host.history._replace(oldest_cause=1)  # its edits are not backdated
    injection = inject(scene)
    record_pending(host)
    host.history = host.history._replace(oldest_cause=oldest_cause)
    return injection._replace(accomplices=injection.accomplices | {job.name, job.path, job.flag, "cron"})
