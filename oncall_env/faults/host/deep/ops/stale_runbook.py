import posixpath
import re
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, KB, MB
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import FileChange, Repair, read_handbook
from oncall_env.faults.host.deep.stopgaps.staging import hide_failing_exports
from oncall_env.faults.reading import find, require, run
from oncall_env.host.history import Trace
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.flags import DEFAULTS, SPOOL, SPOOL_LIMIT, settings_for
from oncall_env.host.provision.operations import jobs, runbook
from oncall_env.host.provision.operations.flags import SPOOLS
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.site import Role

_SYMPTOM = "temporary file: quota exceeded"


class StaleRunbook(OperationsFault):
    """The spool was moved days ago, and the job that stores its attachments still looks in the old place.

    Now it is full. The runbook says to empty it, which loses them, and a stopgap hides half of the failures.
    """

    task_id = "stale_runbook"
    cause = Cause.BAD_CONFIG
    commands = 28

    def prepare(self, scene: Scene) -> None:
        """Until it is full, nobody notices."""
        host, draw, age = scene.host, scene.draw, scene.draw.randrange(2 * DAY, 6 * DAY)
        old = settings_for(host)[SPOOL]
        name = draw.choice([each for each in SPOOLS.of(draw.split) if each != posixpath.basename(old)])
        new = f"{host.site.data_mount}/{name}"
        host.fs.rename(old, new)
        staging.set_flags(host, {f"{DEFAULTS}.{SPOOL}": new}, "Tidy up the data volume", age, Trace.BUNDLED)
        for step in range(8):
            _spool(host, draw, "att", 0.11, age - (step + 1) * age // 9)
        runbook.write(host, draw, stale="Exports")

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        spool, job = settings_for(host)[SPOOL], site.operations.jobs[-1]
        for _ in range(3):
            _spool(host, draw, "tmp", 0.002, draw.randrange(HOUR, 2 * DAY))
        _spool(host, draw, "att", 0.13, 0)
        waiting = {name: node.size for name, node in host.fs.listdir(spool) if name.startswith("att-")}
        are_stored = partial(_are_stored, job.store, waiting)
        oblige(host, f"The attachments that waited in {spool} did not reach {job.store}", are_stored)
        staging.go_on(host, draw)
        hide_failing_exports(host, draw)
        staging.leave_theory(
            host,
            draw,
            "I doubt that this began today. It may have been building up.",
            f"The last release leaks temporary files, I am sure. Clear {spool} as the runbook says.",
            f"{SPOOL_LIMIT} is simply too small for today's traffic, and the disk has room. Raise it.",
        )
        facts = (
            Fact("that the spool was full", _SYMPTOM),
            Fact(
                "where the job looked", rf"source ?= ?{site.data_mount}/(?!{posixpath.basename(spool)}\b)\w+"
            ),
        )
        involved = units_of(host, Role.APP, Role.PROXY) | {job.unit, job.timer}
        app, also = frozenset({site[Role.APP].name}), frozenset({Cause.DISK_FULL})
        return Injection(job.name, facts, (jobs.empties_the_spool, are_stored), involved, app, also)

    def suspected(self, survey: Survey) -> bool:
        return _SYMPTOM in survey.log

    def investigate(self, survey: Survey) -> Play[Plan]:
        book = yield from read_handbook(survey)
        limits = (yield from book.read_flags())[DEFAULTS]
        spool = limits[SPOOL]
        require("att-" in (yield from run(f"ls -lh {spool}")))
        mentions = yield from run("grep -ri -A1 attachment /etc/batch")
        path, old = find(r"^(/\S+\.conf)-source", mentions), find(r"source = (\S+)", mentions)
        require(old != spool)
        name = re.sub(r".*/|\.conf", "", path)
        run_now = [f"systemctl restart {name}", "sleep 60"]
        corrected = [FileChange(path, f"sed -i 's|^source = .*|source = {spool}|' {path}")]
        store = find(r"attachment to (\S+)\.", mentions)
        by_hand = f"mv {spool}/att-* {store}/"
        larger = yield from book.set_number(book.flags, SPOOL_LIMIT, 2 * int(limits[SPOOL_LIMIT]))
        return book.plan(
            name,
            f"The spool was moved to {spool}, and {name} still looked in {old}, "
            "so attachments piled up to the "
            f"quota, which must stay. The runbook is wrong: they are the only copies. {path} now names the "
            f"spool, and a run of the job has moved them to {store}.",
            Repair(corrected, run_now),
            Repair(corrected, [by_hand]),
            {
                "following the runbook": Repair(corrected, [f"rm -f {spool}/*"]),
                "raising the quota": Repair([larger]),
                "storing them by hand, once": Repair(commands=[by_hand]),
            },
        )


def _spool(host: Host, draw: Draw, kind: str, share: float, age: int) -> None:
    """Add a file that takes about that share of the quota."""
    settings, time = settings_for(host), host.clock.now - age
    size = int(int(settings[SPOOL_LIMIT]) * MB * share) + draw.randrange(900 * KB)
    path = f"{settings[SPOOL]}/{kind}-{format_time(time, '%m%d')}-{draw.token(8)}"
    plant(
        host.fs,
        path,
        File(f"\0{draw.token(24)}", size, 0o640, host.site[Role.APP].user, mtime=time),
        mtime=time,
    )


def _are_stored(store: str, sizes: dict[str, int], host: Host) -> bool:
    found = ((host.fs.find(f"{store}/{name}"), size) for name, size in sizes.items())
    return all(node and node.size == size for node, size in found)
