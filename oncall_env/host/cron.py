"""Cron. It only queues scripts: whoever has a shell runs them, between steps or while a command waits."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from oncall_env.host.crontabs import AT_BOOT, NEVER, CronJob, next_run, read_crontabs, with_parts
from oncall_env.host.journal import JournalEntry

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

UNIT = "cron.service"
MAX_ADDED_JOBS = 20
# The `effort` that one stock job, or all of the operator's together, may take in a step or in a trial.
ALLOWANCE = 300_000
_EFFORT_TO_START = 1_000
_PAM = "pam_unix(cron:session): session"

Runner: TypeAlias = Callable[["Host", str], None]


class Script(NamedTuple):
    text: str
    by_operator: bool  # what it changes enters the change log


def entries_of(job: CronJob, uid: int, time: int, pid: int) -> list[JournalEntry]:
    """What cron logs of one run. The process that opens the session forks the job, which has `pid`."""
    session = JournalEntry(time, UNIT, "CRON", pid - 1, "")
    return [
        session._replace(message=f"{_PAM} opened for user {job.user}(uid={uid}) by (uid=0)"),
        session._replace(pid=pid, message=f"({job.user}) CMD ({job.command})"),
        session._replace(message=f"{_PAM} closed for user {job.user}"),
    ]


class Cron:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.due: dict[CronJob, int] = {}
        self.stock: frozenset[CronJob] = frozenset()  # the jobs that were there before the operator came
        self.runs_added_jobs = True  # also timers and background scripts
        self.queue: list[Script] = []
        self.spent: Counter[str] = Counter()  # by script; the operator's are all under ""
        self.is_suspended = False  # for a step in which a script has run away
        self._is_running = False
        self._ahead = 0  # seconds, by which its timetable is ahead of the clock
        self._refusals: frozenset[str] = frozenset()  # each is logged once
        self._changes_seen = 0

    def fork(self, host: Host) -> Cron:
        clone = Cron(host)
        clone.due, clone.stock, clone.queue = self.due.copy(), self.stock, self.queue.copy()
        clone.runs_added_jobs, clone._changes_seen = self.runs_added_jobs, self._changes_seen
        clone._refusals, clone._ahead = self._refusals, self._ahead
        return clone

    def take_stock(self) -> None:
        """Note the jobs and the timers that the host has by itself."""
        self._reload()
        self.stock |= frozenset(self.due)
        self._host.timers.take_stock()

    def added_jobs(self) -> list[CronJob]:
        self._notice_edits()
        return [job for job in self.due if job not in self.stock]

    def next_due(self) -> int:
        self._notice_edits()
        return min(self.due.values(), default=NEVER)

    def queue_due_jobs(self) -> None:
        for job, due in self.due.items():
            if due <= self._host.clock.now:
                self.due[job] = self._next_run(job)
                self._start(job)

    def queue_every_job(self, longest_wait: int = NEVER, but: Container[CronJob] = ()) -> None:
        """Or only those that are due again within so many seconds of a run."""
        self._notice_edits()
        for job, due in self.due.items():
            if job in but:
                continue
            if longest_wait == NEVER or (due < NEVER and next_run(job.schedule, due) - due <= longest_wait):
                self._run_now(job)

    def skip(self, seconds: int) -> None:
        """Go on from that much later in the timetable, while the rest of the host stays in the present."""
        self._ahead += seconds
        self.due = {job: self._next_run(job) for job in self.due}

    def _next_run(self, job: CronJob, after: int = 0) -> int:
        due = job.next_run(self._host.clock.now + self._ahead + after)
        return due - self._ahead if due < NEVER else NEVER

    def boot(self) -> None:
        self._notice_edits()
        for job in self.due:
            if job.schedule == AT_BOOT:
                self._run_now(job)

    def _run_now(self, job: CronJob) -> None:
        """As if its line were due."""
        if job.delay:
            self.due[job] = self._host.clock.now + job.delay
        else:
            self._start(job)

    def submit(self, text: str, *, by_operator: bool) -> None:
        """Queue a script. One that is already waiting is not queued twice."""
        if Script(text, by_operator) not in self.queue:
            self.queue.append(Script(text, by_operator))

    def run_queue(self, runner: Runner) -> None:
        """What these scripts queue in turn waits for the next call."""
        if self._is_running:
            return
        host, waiting, self.queue, self._is_running = self._host, self.queue, [], True
        try:
            for script in waiting:
                account = "" if script.by_operator else script.text
                if not self.may_run(account):
                    self._log("(CRON) error (can't fork): earlier jobs used too much processor time")
                    continue
                with self.charged_to(account), host.changes.resumed() if not account else host.changes.paused:
                    runner(host, script.text)
        finally:
            self._is_running = False

    def may_run(self, account: str = "") -> bool:
        """Units' scripts and background jobs draw on the same allowances as cron's."""
        return self.spent[account] <= ALLOWANCE and not self.is_suspended

    @contextmanager
    def charged_to(self, account: str) -> Iterator[None]:
        before = self._host.fs.effort
        self.spent[account] += _EFFORT_TO_START
        yield
        self.spent[account] += self._host.fs.effort - before

    def _log(self, message: str) -> None:
        host = self._host
        host.journal.written.append(
            JournalEntry(host.clock.now, UNIT, "CRON", host.processes.last_pid, message)
        )

    def _start(self, job: CronJob) -> None:
        host, added = self._host, job not in self.stock
        if not host.systemd.main_process(UNIT) or (added and not self.runs_added_jobs):
            return
        host.processes.skip_pids(2)
        if not job.is_part:
            uid = host.accounts.uid(job.user)
            host.journal.written += entries_of(job, uid, host.clock.now, host.processes.last_pid)
        if job.runs_in_parts:
            return
        script = job.command.replace("\\%", "%")
        if job.user != "root":
            script = shlex.join(["runuser", "-u", job.user, "--", "bash", "-c", script])
        self.submit(script, by_operator=added)

    def _notice_edits(self) -> None:
        if self._changes_seen != len(self._host.changes.entries):
            self._reload()

    def _reload(self) -> None:
        self._changes_seen = len(self._host.changes.entries)
        known, self.due = self.due, {}
        host, refused, self._refusals = self._host, self._refusals, frozenset[str]()
        for jobs, refusal in read_crontabs(host.fs, host.accounts.users):
            self._refusals |= {refusal}
            if refusal not in refused and host.systemd.main_process(UNIT):
                for message in refusal.splitlines():
                    self._log(message)
            for job in (each for line in jobs for each in with_parts(host.fs, line)):
                if job in self.stock or len(self.due) < len(self.stock) + MAX_ADDED_JOBS:
                    self.due[job] = known.get(job) or self._next_run(job, job.delay)
