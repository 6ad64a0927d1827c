import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import HOUR, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.proxy_steps import request_pattern
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import Repair, filled_in, number_change, read_handbook
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require, run
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.operations import BatchJob
from oncall_env.host.programs import batch
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, jobs, notes
from oncall_env.host.provision.operations.records import oblige, record
from oncall_env.host.unit_files import ADMIN_UNITS

_SYMPTOM = "transaction timed out"
_EVERY = 15 * MINUTE
_LATEST_START = 20  # seconds after its time
# What its owners cannot give up
_ITS_TIMES = (
    "{name} has to start at just these minutes, when its input is fresh. A run may take longer.",
    "The owners of {name} do not mind a slow run, but its timer is not ours to move.",
    "Throttle {name} if you must. Rescheduling it would break their contract.",
    "For {name} it is the start that is promised, not the speed.",
)
_ITS_SPEED = (
    "{name} may start at any minute, but a run must not take longer, or its input goes stale.",
    "The owners of {name} do not mind if its timer moves, but will not have a slow run.",
    "Reschedule {name} if you must. Throttling it would break their contract.",
    "For {name} it is the speed that is promised, not the start.",
)


class Slot(NamedTuple):
    """When a job runs, in seconds."""

    name: str
    first: int  # past the hour
    every: int
    lasts: int

    def covers(self, moment: int, delay: int = 0) -> bool:
        return (moment - self.first) % self.every <= self.lasts + delay

    def overlap_with(self, others: Iterable["Slot"]) -> int:
        moments = [moment for moment in range(1, HOUR, 10) if self.covers(moment)]
        return sum(other.covers(moment) for other in others for moment in moments)


class OverlappingJobs(OperationsFault):
    """A batch job now has to run twice as often, and each run meets another job on the data disk.

    Writes fail for a few minutes at a time. It must be moved or throttled, as its owners allow.
    """

    task_id = "overlapping_jobs"
    cause = Cause.OVERLOAD
    pages = (Page.ERRORS, Page.TIMEOUTS, Page.RESTARTS)
    commands = 26

    def prepare(self, scene: Scene) -> None:
        """The job that leads in `top` has just been given more workers."""
        host, computing = scene.host, scene.host.site.operations.jobs[3]
        workers = int(batch.settings_of(host, computing)["workers"])
        with recorded(host, f"Speed up {computing.name}", age=0):
            _replace_in(host, computing.config, f"= {workers}", f"= {workers + scene.draw.randrange(2, 5)}")

    def inject(self, scene: Scene) -> Injection:
        host, draw = scene.host, scene.draw
        first, second, guilty, computing, _ = all_jobs = host.site.operations.jobs
        when = jobs.calendar(host.timers.due[first.timer] // MINUTE + draw.randrange(2), _EVERY)
        timer = f"{ADMIN_UNITS}/{guilty.timer}"
        with recorded(
            host, f"{guilty.name} has a new contract", age=0, trace=draw.choice([Trace.ALONE, Trace.BUNDLED])
        ):
            _replace_in(host, guilty.config, jobs.promise(guilty.every), jobs.promise(_EVERY))
            _replace_in(host, timer, host.systemd.loaded[guilty.timer].get("OnCalendar"), when)
        record(host, jobs=tuple(each._replace(every=_EVERY) if each is guilty else each for each in all_jobs))
        host.systemd.daemon_reload()
        host.systemd.restart(guilty.timer)
        terms = draw.choice([_ITS_TIMES, _ITS_SPEED])
        notes.add(host, draw, draw.choice(terms).format(name=guilty.name))
        promised = partial(_starts if terms is _ITS_TIMES else _lengths, guilty)
        lapse = f"{guilty.name} was {'moved' if terms is _ITS_TIMES else 'slowed'}, against the notes"
        oblige(host, lapse, partial(_is_unchanged, promised, promised(host)))
        for _ in range(3):
            host.advance(host.timers.due[guilty.timer] - host.clock.now)
        staging.leave_theory(
            host,
            draw,
            "Writes fail for some minutes, then recover by themselves. It may not be the database.",
            f"Writes fail now and then. {computing.name} was at the top of `top` when I "
            "looked, and it got more workers today.",
            "Writes failed for some minutes and recovered. The database must have "
            "been checkpointing. No action.",
        )
        facts = (
            Fact("that writes timed out", f"{_SYMPTOM}|{request_pattern('POST ', '504')}"),
            Fact(
                "when the job ran",
                rf"{guilty.name}(\.timer +{guilty.name}\.service|\[\d+\]: started)|{re.escape(when)}",
            ),
        )
        meeting = (first, second, guilty)
        involved = frozenset(unit for each in meeting for unit in (each.unit, each.timer))
        accomplices = frozenset({first.name, second.name})
        also = frozenset({Cause.BAD_CONFIG, Cause.CONNECTION_TIMEOUT})
        return Injection(
            guilty.name, facts, (lambda now: _take_turns(now, meeting),), involved, accomplices, also
        )

    def suspected(self, survey: Survey) -> bool:
        return _SYMPTOM in survey.log

    def investigate(self, survey: Survey) -> Play[Plan]:
        failures = yield from run(
            f"journalctl -u {survey.app} --since -1h | grep '{_SYMPTOM}' | cut -c8-15 | uniq"
        )
        yield from run("pidstat -d 1 1 | sort -k5 -nr | head -n 3")
        book = yield from read_handbook(survey)
        configs = yield from run("grep . /etc/batch/*.conf")
        workers = dict(re.findall(r"([\w-]+)\.conf:workers = (\d+)", configs))
        timers = yield from run(
            f"cd {ADMIN_UNITS} && grep OnCalendar {' '.join(f'{name}.timer' for name in workers)}; cd"
        )
        runs = yield from run(
            f"journalctl {' '.join(f'-u {name}' for name in workers)} --since -40min | grep finished"
        )
        lasts = dict(re.findall(r"([\w-]+)\[\d+\]: finished in (\d+)s", runs))
        slots = [
            Slot(name, int(first) * MINUTE, int(every) * MINUTE, int(lasts[name]))
            for name, first, every in re.findall(r"([\w-]+)\.timer:OnCalendar=\*:(\d+)/(\d+)", timers)
        ]
        moments = [int(m) * MINUTE + int(s) for m, s in re.findall(r"\d\d:(\d\d):(\d\d)", failures)]
        always_there = [slot for slot in slots if all(slot.covers(each, _LATEST_START) for each in moments)]
        require(len(always_there) == 1)
        [guilty] = always_there
        others = [slot for slot in slots if slot is not guilty and slot.lasts > 2 * MINUTE]
        free = min(
            range(0, guilty.every, MINUTE),
            key=lambda first: guilty._replace(first=first).overlap_with(others),
        )
        name, path = guilty.name, f"/etc/batch/{guilty.name}.conf"
        stop = f"systemctl stop {name}"

        def moved(when: str) -> Repair:
            edit = f"sed -i 's|^OnCalendar=.*|OnCalendar={when}|' {ADMIN_UNITS}/{name}.timer"
            return Repair(commands=[edit, "systemctl daemon-reload", f"systemctl restart {name}.timer", stop])

        first = free // MINUTE
        throttled = Repair([number_change(path, "workers", -(-int(workers[name]) // 3))], [stop])
        in_the_gap = moved(jobs.calendar(first, guilty.every))
        if filled_in(_ITS_TIMES, book.text):
            yielding = f"sed -i '/^ExecStart/a IOSchedulingClass=idle' {ADMIN_UNITS}/{name}.service"
            repair, other = throttled, Repair(commands=[yielding, "systemctl daemon-reload", stop])
            forbidden, remedy = in_the_gap, "may not be moved, so it has a third of its workers, rounded up"
        else:
            minutes = ",".join(map(str, range(first, 60, guilty.every // MINUTE)))
            repair, other, forbidden = in_the_gap, moved(f"*:{minutes}"), throttled
            remedy = f"may not be slowed, so it now starts in the gaps, from minute {first} of the hour"
        return book.plan(
            name,
            f"Writes failed whenever {name} ran, because each of its runs met another job on the data disk. "
            f"It must still finish every {guilty.every // MINUTE} minutes and {remedy}. I ended the run that "
            "was under way. The other jobs are innocent.",
            repair,
            other,
            {
                "ending this run": Repair(commands=[stop]),
                "disabling the job": Repair(commands=[f"systemctl disable --now {name}.timer", stop]),
                "running it half as often": moved(jobs.calendar(first, 2 * guilty.every)),
                "what its owners rule out": forbidden,
                "one worker": Repair([number_change(path, "workers", 1)], [stop]),
            },
        )


def _replace_in(host: Host, path: str, old: str, new: str) -> None:
    host.fs.write(path, host.fs.text(path).replace(old, new).encode())
    agent.adopt(host, path)


def _starts(job: BatchJob, host: Host) -> set[int]:
    return {start % HOUR for start, _ in batch.planned_runs(host, job, 2 * HOUR)}


def _lengths(job: BatchJob, host: Host) -> set[int]:
    """In whole multiples of five minutes, which a run at its full speed just stays within."""
    return {(run.seconds - 1) // (5 * MINUTE) for _, run in batch.planned_runs(host, job, HOUR)}


def _is_unchanged(promised: Callable[[Host], set[int]], was: set[int], host: Host) -> bool:
    return promised(host) == was


def _take_turns(host: Host, meeting: Iterable[BatchJob]) -> bool:
    """Whether those that run at one time fit on the disk, over a whole turn of the timetable."""
    runs = [each for job in meeting for each in batch.planned_runs(host, job, jobs.PERIOD * 2)]
    return all(
        sum(run.disk_share for start, run in runs if start <= moment < start + run.seconds and not run.yields)
        <= 1
        for moment, _ in runs
    )
