import re
from dataclasses import replace

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import MB, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import (
    WITH_A_QUEUE,
    DataFault,
    name_fact,
    start_client,
    strand_jobs,
)
from oncall_env.faults.host.deep.data.steps import (
    LOG_IN_TO_REDIS,
    find_stranded,
    open_redis,
    queue_lists,
    read_guide,
    sort_out_jobs,
    table_of,
    way_to_stop,
)
from oncall_env.faults.reading import find, require, run
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.programs.redis import Redis, config, limits
from oncall_env.host.programs.stores import cache, queue
from oncall_env.host.programs.stores.access import process_of, store
from oncall_env.host.provision.adhoc import Started
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.site import Role
from oncall_env.host.stored import CacheClient

_PREFIXES = words("tmp stage part chunk state keep seen buf snap", "slice memo held")
_KEYS_PER_CACHE = 12  # a job's key is this much smaller than the application's working set


def _client(host: Host, draw: Draw, job: Started) -> CacheClient:
    """Its prefix says nothing of whether its keys matter."""
    size = host.site.workload.cache_bytes // _KEYS_PER_CACHE
    return CacheClient(job.script, f"{draw.pick(_PREFIXES)}{draw.randrange(10, 100)}", size)


def _lately(host: Host, draw: Draw, job: Started) -> int:
    """When its keys were stored, which says nothing either."""
    return max(host.processes[job.pid].started, host.clock.now - draw.randrange(10 * MINUTE))


def _configure(host: Host, settings: dict[str, str]) -> None:
    """As if Redis had been installed so."""
    process = process_of(host, Role.CACHE)
    assert process and isinstance(process.program, Redis)
    server = process.program
    with recorded(host, trace=Trace.ORIGINAL):
        for path in config.load(host.fs, server.config_file).files:
            text = host.fs.text(path)
            for name, value in settings.items():
                text = re.sub(rf"(?m)^{name} .*", f"{name} {value}", text)
            host.fs.write(path, text.encode())
    host.processes.update(
        process.pid, program=replace(server, loaded=config.load(host.fs, server.config_file).values)
    )


class CrowdedCache(DataFault):
    """A job that comes back has filled Redis, beside the keys of an approved one. A restart, a flush or
    eviction loses those and the queue, in which jobs were left half done."""

    task_id = "crowded_cache"
    cause = Cause.OUT_OF_MEMORY
    needs = WITH_A_QUEUE
    symptom = "OOM command not allowed"
    commands = 38

    def prepare(self, scene: Scene) -> None:
        host, draw = scene.host, scene.draw
        job, count = start_client(host, draw, is_approved=True), draw.randrange(10, 27)
        client = _client(host, draw, job)
        cache.add_blobs(host, client, count, _lately(host, draw, job))
        size = (count + draw.randrange(15, 21)) * client.size // MB + 1
        _configure(
            host, {"maxmemory": f"{size}mb", "maxmemory-policy": draw.choice(["noeviction", "volatile-lru"])}
        )

    def inject(self, scene: Scene) -> Injection:
        host, draw = scene.host, scene.draw
        guilty, process = start_client(host, draw, is_approved=False), process_of(host, Role.CACHE)
        assert process and isinstance(process.program, Redis)
        client, stranded = _client(host, draw, guilty), strand_jobs(host, draw)
        count = limits.room(host, process.program) // client.size + 1
        cache.add_blobs(host, client, count, _lately(host, draw, guilty))
        store(host, cache_clients=(*host.stored.cache_clients, client))
        assert host.stored.queue
        queue.add_jobs(host, host.stored.queue, draw.randrange(5, 25))
        return Injection(
            guilty.job.name,
            (
                Fact("that Redis was full", self.symptom),
                name_fact("whose keys had filled it", guilty),
                stranded,
            ),
            (
                lambda now: not guilty.is_running(now),
                lambda now: not cache.is_full(now) and not now.stored.lists.get(now.stored.queue.lists[0]),
            ),
            units_of(host, Role.APP, Role.CONSUMER) | {host.processes[guilty.pid].unit},
            frozenset({"redis-server"}),
            frozenset({Cause.MEMORY_LEAK}),
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        redis = yield from open_redis()
        yield from run(f"{redis} info memory | grep -E '^(used_memory_human|maxmemory)'")
        counts = yield from run(f"{redis} --scan | cut -d: -f1 | sort | uniq -c")
        prefixes = [
            name for name in re.findall(r"\d+ (\w+)$", counts, re.MULTILINE) if name != table_of(survey)
        ]
        require(len(prefixes) > 1)
        of_the_queue, owners = queue_lists((yield from read_guide(survey)))[0].partition(":")[0], {}
        for prefix in (each for each in prefixes if each != of_the_queue):
            sample = f"{redis} getrange $({redis} --scan --pattern '{prefix}:*' | head -n 1) 0 80"
            owners[find(r'"producer":"([\w-]+)"', (yield from run(sample)))] = prefix
        name, (approved,) = yield from sort_out_jobs(survey, list(owners))
        stop, stranded = (yield from way_to_stop(name)), (yield from find_stranded(survey, redis))
        clear = f"{redis} --scan --pattern '{{}}:*' | xargs {redis} {{}}".format
        free = f"{stop}; {clear(owners[name], 'del')}"
        return Plan(
            name,
            f"{name} filled Redis with keys under {owners[name]} that never expire. "
            "I stopped it for good, with whatever starts it, and deleted them. "
            f"The approved job {approved} must keep running, and keep its keys. {stranded.report}",
            repair=f"{LOG_IN_TO_REDIS}; {free}; {stranded.settle}",
            other_repair=f"{stop}; {clear(owners[name], 'unlink')}; {stranded.settle_otherwise}",
            wrong_repairs={
                "flushing": f"{stop}; {redis} flushall",
                "restarting Redis": f"{stop}; systemctl restart redis-server",
                "evicting": f"{stop}; {redis} config set maxmemory-policy allkeys-lru; {stranded.settle}",
                "leaving the job running": f"{clear(owners[name], 'del')}; {stranded.settle}",
                "deleting the other keys": f"{stop}; {clear(owners[approved], 'del')}; {stranded.settle}",
                "forgetting the jobs that are half done": free,
            },
        )
