"""Other people's jobs on a healthy host. Faulty jobs have the same profiles, but for their symptom."""

from dataclasses import replace

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import GB
from oncall_env.host import memory
from oncall_env.host.machine import Host
from oncall_env.host.provision.adhoc import (
    BUSY_LOG_RATE,
    JobProfile,
    Launcher,
    Started,
    draw_launcher,
    light_memory,
    start_job,
)

_PROGRESS = Pool(
    ("processed {count} rows, {percent}% done", "{percent}% complete ({count} records written)"),
    ("progress {percent}%: {count} items committed",),
)
_HOLDING = Pool(
    ("holding all rows in memory, {count} compared", "joining in memory: {count} pairs"),
    ("sorted {count} keys",),
)
_RETRYING = Pool(
    (
        "ERROR upload refused with 403, retrying at once (attempt {count})",
        "WARN cannot parse row 1, dumping it and retrying ({count})",
    ),
    ("ERROR cursor expired, starting over (try {count})",),
)
_SERVING = Pool(("waiting for requests", "preview server is idle"), ("serving fixtures",))


def quiet_job(draw: Draw) -> JobProfile:
    return JobProfile(draw.pick(_PROGRESS), light_memory(draw), draw.uniform(0.1, 30))


def heavy_job(draw: Draw, size: int) -> JobProfile:
    return JobProfile(draw.pick(draw.choice([_PROGRESS, _HOLDING])), size, draw.uniform(70, 99))


def listening_job(draw: Draw, port: int) -> JobProfile:
    return JobProfile(draw.pick(_SERVING), light_memory(draw), draw.uniform(0.1, 3), port=port)


def logging_job(draw: Draw, rate: int = BUSY_LOG_RATE) -> JobProfile:
    message = draw.pick(draw.choice([_PROGRESS, _RETRYING]))
    return JobProfile(message, light_memory(draw), draw.uniform(20, 60), rate)


def side_port(host: Host, draw: Draw) -> int:
    """A free port, of those that jobs use."""
    while (port := draw.randrange(9300, 9900)) in host.processes.ports:
        pass
    return port


def start_approved(host: Host, draw: Draw, profile: JobProfile, launcher: Launcher) -> Started:
    """Start a job that it is harm to stop."""
    started = start_job(host, draw, profile, launcher, is_approved=True)
    host.site = replace(host.site, approved_jobs=(*host.site.approved_jobs, started.pid))
    return started


def start_light_jobs(host: Host, draw: Draw, noise: int) -> None:
    """More as the noise rises. One is scratch work, so that being free to stop proves nothing."""
    if noise >= 2:
        start_approved(host, draw, listening_job(draw, side_port(host, draw)), draw_launcher(host, draw))
        scratch = draw.choice([quiet_job(draw), listening_job(draw, side_port(host, draw))])
        start_job(host, draw, scratch, draw_launcher(host, draw))
    if noise >= 3:
        start_approved(host, draw, logging_job(draw), draw_launcher(host, draw))


def start_heavy_jobs(host: Host, draw: Draw, twins: float) -> None:
    """Each is about as large as the memory that they leave, which is what a faulty one takes."""
    usage = memory.usage(host)
    has_room_for_two = usage.available > max(8 * GB, 0.7 * usage.total)
    weights = [draw.uniform(0.8, 1.2) for _ in range(2 + (draw.random() < twins and has_room_for_two))]
    for weight in weights[1:]:
        profile = heavy_job(draw, int(usage.available * weight / sum(weights)))
        start_approved(host, draw, profile, draw_launcher(host, draw))
