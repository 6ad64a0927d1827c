from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data import indexes
from oncall_env.faults.host.deep.data.fault import TIMED_OUT, DataFault, start_client
from oncall_env.faults.host.deep.data.steps import (
    find_slow_query,
    job_logs,
    psql,
    read_guide,
    table_of,
)
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host.programs.stores.access import job_name, store
from oncall_env.host.site import Role
from oncall_env.host.stored import CacheClient


class CacheStampede(DataFault):
    """Every few minutes an approved job empties the cache, and requests time out until it is warm. That was
    harmless until the query behind the cache lost its index."""

    task_id = "cache_stampede"
    cause = Cause.OVERLOAD
    pages = (Page.RESTARTS, Page.TIMEOUTS)
    held_out = True
    commands = 24

    def prepare(self, scene: Scene) -> None:
        host, every = scene.host, scene.draw.randrange(3 * MINUTE, 5 * MINUTE, 15)
        job = start_client(host, scene.draw, is_approved=True)
        store(host, cache_clients=(*host.stored.cache_clients, CacheClient(job.script, purges_every=every)))
        indexes.remove_fallback(host, host.stored.database.listing)
        host.tick(1)

    def inject(self, scene: Scene) -> Injection:
        host, lookup, job = scene.host, scene.host.stored.database.lookup, scene.host.stored.cache_clients[-1]
        remover = indexes.lose(host, scene.draw, lookup)
        host.advance(2 * job.purges_every)
        facts = (
            TIMED_OUT,
            Fact("which statement was slow", rf"\b{lookup.equal[1]} = "),
            Fact("which indexes the table had", r"btree \(|Index Scan using"),
        )
        return Injection(
            "postgresql",
            facts,
            (lambda now: indexes.is_quick(now, lookup),),
            units_of(host, Role.APP),
            frozenset({job_name(job.script), *remover}),
            frozenset({Cause.BAD_CONFIG, Cause.MISSING_CONFIG, Cause.BAD_RELEASE, Cause.CONNECTION_TIMEOUT}),
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        slow = yield from find_slow_query(survey)
        require(not slow.order and not slow.index_on(slow.columns))
        logs = job_logs((yield from read_guide(survey)))
        # The plan alone is too quick to time out, and the failures come in bursts: something runs then.
        purges = yield from run(f"grep -rh '{table_of(survey)}:' {logs} | tail -n 3")
        job, notes = find(r"\[([\w-]+)\] .*invalidated", purges), (yield from read_notes(survey))
        require((yield from read_records(notes, [job], places_of_jobs(notes))).kept)
        stop, build = (yield from indexes.find_remover(survey)), psql(survey, indexes.build(survey, slow))
        return Plan(
            "postgresql",
            f"The approved job {job} empties the cache every few minutes, and with no index on "
            f"({slow.columns}) the misses swamp the database. That job must run on. "
            "I built the index again, concurrently"
            f"{', and took the job that drops it off its schedule' * bool(stop)}.",
            repair="; ".join(filter(None, [stop, build])),
            other_repair=f"{indexes.build_otherwise(survey, slow)}; {stop}",
            wrong_repairs={
                "stopping the job": f"pkill -f /{job}/",
                "restarting": survey.restart,
                "analyzing": psql(survey, "analyze"),
                **({"only building the index": build} if stop else {}),
            },
        )
