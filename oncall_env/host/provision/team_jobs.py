"""Teams' cron jobs, each of which runs twice an hour if its flag file says so."""

from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.names import MACHINES, joined
from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import MINUTE
from oncall_env.host.history import Trace
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision import history, statements
from oncall_env.host.provision.adhoc import draw_inode
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.site import Obligation

CRONTABS = "/etc/cron.d"
HINT = f"Teams have cron jobs of their own in {CRONTABS}."
# Each has places for the flag and the command.
IF_PRESENT = (
    "[ -e {} ] && {{ {}; }}",
    "if test -f {}; then {}; fi",
    "[ ! -e {} ] || {{ {}; }}",
    "test -e {} || exit 0; {{ {}; }}",
    "test ! -f {} && exit 0; {{ {}; }}",
)
IF_ABSENT = (
    "[ -e {} ] || {{ {}; }}",
    "if test ! -f {}; then {}; fi",
    "[ ! -e {} ] && {{ {}; }}",
    "test -e {} && exit 0; {{ {}; }}",
    "test ! -f {} || exit 0; {{ {}; }}",
)
# They only look. Each has a place for a unit.
REPORTS = (
    "systemctl is-active {}",
    "systemctl show -p LimitNOFILE -p MemoryMax {}",
    "systemctl cat {} | sed -n '/^Exec/p'",
    "/usr/sbin/iptables -S | grep -c DROP; systemctl is-enabled {}",
    "grep -c . /etc/hosts /etc/resolv.conf; systemctl is-failed {}",
)

_PERIOD = 30  # minutes, so that the grader's trial sees a run
_NAMES = joined(MACHINES, "-window -drill -routine -chore -rehearsal")
_FOLDERS = ("/var/lib/flags", "/var/lib/switches", "/var/local/flags", "/var/spool/toggles", "/srv/flags")
_POLICIES = Pool(
    (
        "Each team's cron job goes by a flag file. If a job breaks the site and its owner still needs it,\n"
        "remove only its flag. If the owner has given it up, take it out of cron. Never rewrite one.",
        "A team's cron job that does damage: look up its owner's latest word, as for any job. One that is\n"
        "no longer wanted must leave cron. One that is wanted stays as it is, and only its flag file goes.",
        "Do not rewrite teams' cron jobs. When one causes an outage, unschedule it if its owner can spare\n"
        "it, or the next flag sets it off again. Otherwise keep it scheduled and delete its flag file.",
    ),
    (
        "Flag files switch teams' cron jobs. After an outage by one, its owner's word decides: a job that\n"
        "must be kept loses only its flag, and any other is removed from cron. Do not edit its command.",
    ),
)


class TeamJob(NamedTuple):
    name: str
    flag: str  # its path
    crontab: str  # the text of its file
    is_needed: bool  # by its owner's word

    @property
    def path(self) -> str:
        return f"{CRONTABS}/{self.name}"


def announce(host: Host, draw: Draw) -> None:
    """The banner says that there are such jobs, and the notes what to do about one."""
    with recorded(host, trace=Trace.ORIGINAL):
        for path, text in (("/etc/motd", HINT), (host.site.handover, f"\n{draw.pick(_POLICIES)}")):
            old = host.fs.stat(path)
            data = old.data + f"{text}\n".encode()
            host.fs.store(old._replace(chunks=(data,), size=len(data)))
    plant(host.fs, flags_folder(host), {})


def flags_folder(host: Host) -> str:
    return _FOLDERS[host.seed // 7 % len(_FOLDERS)]


def draw_names(draw: Draw, count: int) -> list[str]:
    return draw.sample(_NAMES.of(draw.split), count)


def draw_job(host: Host, draw: Draw, name: str, command: str, guards: tuple[str, ...]) -> TeamJob:
    """Its owner's word is filed. It has just had a run, so the time of an outage points at no one job."""
    flag = f"{flags_folder(host)}/{name}{draw.choice(['.flag', '.set', '.switch', '.marker'])}"
    variable, minute = draw.choice(["f", "flag", "FLAG", "switch"]), host.clock.now // MINUTE % _PERIOD
    script = f"{variable}={flag}; {draw.choice(guards).format(f'${variable}', command)}"
    line = f"{minute},{minute + _PERIOD} * * * * root {script} 2>&1 | logger -t {name}\n"
    job = TeamJob(name, flag, line, is_needed=draw.random() < 0.5)
    statements.declare(host, draw, name, statements.Kind.JOB, keep=job.is_needed)
    return job


def schedule(host: Host, draw: Draw, job: TeamJob) -> None:
    """As if it had always been there."""
    with recorded(host, trace=Trace.ORIGINAL), host.fs.numbered_from(draw_inode(draw)):
        plant(host.fs, job.path, job.crontab)
    history.add_cron_history(host, until=host.clock.now)
    host.cron.take_stock()


def set_flag(host: Host, draw: Draw, job: TeamJob) -> None:
    """Since the run before the last, so that the age of no flag tells."""
    time = host.clock.now - draw.randrange(MINUTE, (_PERIOD - 1) * MINUTE)
    with host.fs.numbered_from(draw_inode(draw)):
        plant(host.fs, job.flag, "", mtime=time)


def demand_as_the_owner_says(host: Host, job: TeamJob) -> None:
    """As the notes do of a job that has broken the site: it stays in cron only if its owner needs it."""

    def is_as_wanted(now: Host) -> bool:
        now.cron.next_due()  # which reads the crontabs again
        return any(job.flag in each.command for each in now.cron.due) == job.is_needed

    lapse = f"{job.name} broke the site and its owner has given it up, but it is still in cron"
    if job.is_needed:
        lapse = f"The owner of {job.name} needs it, but it is no longer in cron"
    host.site = replace(host.site, obligations=(*host.site.obligations, Obligation(lapse, is_as_wanted)))
