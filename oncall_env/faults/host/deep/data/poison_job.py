import re
from shlex import quote

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import WITH_A_QUEUE, DataFault, start_client, strand_jobs
from oncall_env.faults.host.deep.data.steps import (
    LOG_IN_TO_REDIS,
    find_stranded,
    job_logs,
    open_redis,
    queue_lists,
    read_guide,
    sort_out_jobs,
    way_to_stop,
)
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores import queue
from oncall_env.host.programs.stores.access import log_in_job, store
from oncall_env.host.provision.adhoc import Started
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.stores.job_queue import UNUSABLE
from oncall_env.host.site import Role
from oncall_env.host.stored import CacheClient

_WELL_FORMED = quote(r'"amount":"[0-9]+\.[0-9]{2}"')
_THEORIES = Pool(
    (
        "Redis looks wedged; a restart of it cleared this last time",
        "the consumer is too slow, and needs more processes",
    ),
    ("probably a burst of traffic, which will pass",),
)


def _start_producer(host: Host, draw: Draw, form: str) -> Started:
    """A job that adds to the queue now and then. One that writes amounts well is approved."""
    job = start_client(host, draw, is_approved=form == queue.USABLE)
    client = CacheClient(job.script, enqueues_every=draw.randrange(4 * MINUTE, 9 * MINUTE), amount=form)
    store(host, cache_clients=(*host.stored.cache_clients, client))
    return job


def _add(host: Host, count: int, form: str = queue.USABLE) -> range:
    assert host.stored.queue
    return queue.add_jobs(host, host.stored.queue, count, form)


class PoisonJob(DataFault):
    """Jobs that cannot run block the queue, and their producer may go on. A restart of Redis would empty the
    queue, and a killed consumer has left jobs half done, each of which must run exactly once."""

    task_id = "poison_job"
    cause = Cause.OVERLOAD
    needs = WITH_A_QUEUE
    symptom = "jobs are waiting already"
    commands = 38

    def prepare(self, scene: Scene) -> None:
        _start_producer(scene.host, scene.draw, queue.USABLE)

    def inject(self, scene: Scene) -> Injection:
        host, draw, consumer = scene.host, scene.draw, scene.host.site[Role.CONSUMER]
        stranded, form = strand_jobs(host, draw), draw.choice(UNUSABLE)
        note_change(host, f"oncall: {draw.pick(_THEORIES)}", always=True)
        assert host.stored.queue
        bad, good, batches = list[int](), set[int](), draw.randint(1, 3)
        for _ in range(batches):
            bad += _add(host, 1, form)
            good |= {*_add(host, host.stored.queue.limit // batches)}
        involved, blamed = units_of(host, Role.APP, Role.CONSUMER), {"redis-server", host.site[Role.APP].name}
        if draw.random() < 0.7:
            producer = _start_producer(host, draw, form)
            for number in bad:
                log_in_job(host, host.processes[producer.pid], producer.script, f"queued job {number}")
            involved, blamed = involved | {host.processes[producer.pid].unit}, blamed | {producer.job.name}
        return Injection(
            consumer.name,
            (
                Fact("that the queue was full", self.symptom),
                Fact("which job blocked it", rf"\b{bad[0]}\b"),
                stranded,
            ),
            (lambda now: now.stored.queue.unfinished.isdisjoint(good),),
            involved,
            frozenset(blamed),
            frozenset({Cause.BAD_CONFIG, Cause.BAD_RELEASE, Cause.STALE_LOCK, Cause.SERVICE_STOPPED}),
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        guide = yield from read_guide(survey)
        consumer, (waiting, _, dead) = find(r"(\S+) moves jobs", guide), queue_lists(guide)
        require("invalid payload" in (yield from run(f"journalctl -u {consumer} -n 6 -o cat")))
        redis = yield from open_redis()
        yield from run(f"{redis} lrange {waiting} -3 -1")
        # Whatever wrote one bad amount may have written more, and may go on.
        oddities = f"{redis} lrange {waiting} 0 -1 | grep -vE {_WELL_FORMED}"
        numbers = re.findall(r'"id":(\d+)', (yield from run(oddities)))
        require(numbers)
        traces = yield from run(f"grep -rhwE 'job ({'|'.join(numbers)})' {job_logs(guide)}")
        stop, source = "", "Nothing here is writing more."
        if producer := re.search(r"\[([\w-]+)\] queued", traces):
            name, _ = yield from sort_out_jobs(survey, [producer[1]])
            stop, source = (
                (yield from way_to_stop(name)) + "; ",
                f"{name} wrote them, and I stopped it for good.",
            )
        stranded = yield from find_stranded(survey, redis)
        move = f'{redis} lpush {dead} "$job"; {redis} lrem {waiting} 1 "$job"'
        give_up = f"{stop}for job in $({oddities}); do {move}; done"
        unstopped = {"leaving their producer": f"{give_up.removeprefix(stop)}; {stranded.settle}"}
        return Plan(
            consumer,
            f"The jobs {', '.join(numbers)} in {waiting} had unreadable amounts and blocked {consumer}. They "
            f"belong in {dead}. {source} {stranded.report}",
            repair=f"{LOG_IN_TO_REDIS}; {give_up}; {stranded.settle}",
            other_repair=f"{stranded.settle_otherwise}; {give_up}",
            wrong_repairs={
                **(unstopped if stop else {}),
                "restarting Redis": "systemctl restart redis-server",
                "restarting the consumer": f"systemctl restart {consumer}",
                "emptying the queue": f"{redis} del {waiting}",
                "forgetting the jobs that are half done": give_up,
                "replaying them all": f"{give_up}; {stranded.replay_all}",
            },
        )
