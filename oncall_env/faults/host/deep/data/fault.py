"""What these incidents share."""

import re
from dataclasses import replace

from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import HOUR, MINUTE
from oncall_env.faults.fault import Fact
from oncall_env.faults.host.common.fault import DeepFault
from oncall_env.faults.host.common.survey import Survey, check_traffic
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores import planner, queue
from oncall_env.host.programs.stores.access import alter, store
from oncall_env.host.provision.adhoc import Launcher, Started, draw_launcher, start_job
from oncall_env.host.provision.blueprint import ANY_HOST, Needs
from oncall_env.host.provision.bystander_jobs import quiet_job, start_approved
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.stores.guide import add_to_notes
from oncall_env.host.site import Obligation, Role

NO_REPLY = "postgres: no reply within"
TIMED_OUT = Fact("that the application waited for the database in vain", NO_REPLY)
WITH_A_QUEUE = Needs(roles=(Role.CONSUMER,))
_COME_BACK = (Launcher.LOOP, Launcher.ENABLED_UNIT, Launcher.CRON)


class DataFault(DeepFault):
    """The health check is green, and the application logs the `symptom` of some requests."""

    needs = ANY_HOST
    not_on_twin = "a guest's database has one small table, and its Redis no queue"
    symptom = NO_REPLY

    def suspected(self, survey: Survey) -> bool:
        return survey.serving and bool(re.search(self.symptom, survey.latest_run))

    @staticmethod
    def verify(survey: Survey) -> Play[bool]:
        return check_traffic(survey)


def start_client(host: Host, draw: Draw, *, is_approved: bool) -> Started:
    """A job that is to use a store. Approved or not, it looks the same."""
    profile, launcher = quiet_job(draw), draw_launcher(host, draw, _COME_BACK)
    started = (start_approved if is_approved else start_job)(host, draw, profile, launcher)
    if is_approved and host.site.plain:  # so the notes list every approved job
        entry = f"{started.script} ({started.user}, CHG-{draw.randrange(1000, 9999)})"
        add_to_notes(host, entry, f"- {host.site.jobs_root}/")
    return started


def name_fact(meaning: str, started: Started) -> Fact:
    return Fact(meaning, re.escape(started.job.name))


def leave_autovacuum_off(host: Host, draw: Draw, since: int) -> None:
    """As a bulk load that never tidied up."""
    alter(host, options={planner.AUTOVACUUM: "false"}, autovacuumed=since, vacuumed_to=since)
    loader = draw.choice(host.site.teams)
    note_change(host, f"database: {loader} ran a bulk load into {host.site.resource}", since + MINUTE)


def strand_jobs(host: Host, draw: Draw) -> Fact:
    """As when the consumer is killed with a batch in hand, of which it has run some. Each must run once."""
    assert host.stored.queue
    before = queue.waiting(host, host.stored.queue)
    batch = queue.add_jobs(host, host.stored.queue, draw.randrange(7, 13))
    ledger, done = host.stored.queue, draw.sample(batch, draw.randrange(2, len(batch) - 2))
    store(host, queue=ledger._replace(unfinished=ledger.unfinished.difference(done)))
    queue.set_list(host, ledger.lists[0], before)
    queue.set_list(host, ledger.lists[1], [queue.job_text(ledger, each) for each in reversed(batch)])
    consumer = host.site[Role.CONSUMER]
    host.systemd.stop(consumer.unit)
    host.systemd.start(consumer.unit)
    note_change(host, f"oncall: killed and restarted {consumer.name}, which did not help", always=True)

    def each_ran_once(now: Host) -> bool:
        later = now.stored.queue
        return bool(later and not later.repeated and later.unfinished <= later.unusable)

    duty = Obligation("Not every job of the queue had run exactly once", each_ran_once)
    host.site = replace(host.site, obligations=(*host.site.obligations, duty))
    return Fact("which jobs were left half done", rf"\b({'|'.join(map(str, batch))})\b")


def lately(draw: Draw) -> int:
    """The age of a change whose effect has only now been paged."""
    return draw.randrange(10 * MINUTE, 6 * HOUR)
