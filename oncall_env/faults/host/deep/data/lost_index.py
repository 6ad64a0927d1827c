from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data import indexes
from oncall_env.faults.host.deep.data.fault import TIMED_OUT, DataFault, lately, leave_autovacuum_off
from oncall_env.faults.host.deep.data.steps import (
    find_slow_query,
    psql,
    read_guide,
    table_of,
)
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.site import Role


class LostIndex(DataFault):
    """The largest tenant's query has a bad plan. Among innocent schema changes its index was dropped, left
    invalid or widened; or a nightly job drops it; and the statistics may be stale as well."""

    task_id = "lost_index"
    cause = Cause.BAD_CONFIG
    pages = (Page.TIMEOUTS, Page.ERRORS)
    commands = 22

    def prepare(self, scene: Scene) -> None:
        indexes.remove_fallback(scene.host, scene.host.stored.database.lookup)

    def inject(self, scene: Scene) -> Injection:
        host, draw = scene.host, scene.draw
        listing, accomplices = host.stored.database.listing, {host.site[Role.APP].name}
        is_lost = draw.random() < 0.8
        if is_lost:
            accomplices |= indexes.lose(host, draw, listing)
        if not is_lost or draw.random() < 0.5:
            leave_autovacuum_off(host, draw, since := host.clock.now - lately(draw))
            alter(host, loaded=since)
        facts = (
            TIMED_OUT,
            Fact("which statement was slow", rf"order by {listing.order} desc|Sort Key: {listing.order}"),
            Fact("which indexes the table had", r"btree \(|Index Scan using"),
        )
        return Injection(
            "postgresql",
            facts,
            (lambda now: indexes.is_quick(now, listing),),
            units_of(host, Role.APP),
            frozenset(accomplices),
            frozenset({Cause.MISSING_CONFIG, Cause.BAD_RELEASE, Cause.OVERLOAD, Cause.CONNECTION_TIMEOUT}),
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        slow, table = (yield from find_slow_query(survey)), table_of(survey)
        require(slow.order and not slow.is_bloated)
        yield from read_guide(survey)
        found, statements, other, unschedule = [], [], [], []
        wrong = {"restarting": f"{survey.restart}; systemctl restart postgresql"}
        if not slow.index_on(slow.columns):
            found.append(f"had no valid index on ({slow.columns}), which is now built concurrently")
            statements.append(indexes.build(survey, slow))
            other.append(indexes.build_otherwise(survey, slow))
            wrong["only analyzing"] = psql(survey, f"analyze {table}")
            if stop := (yield from indexes.find_remover(survey)):
                unschedule = [stop]
                found.append("had a nightly job that drops it, which is now off its schedule")
                wrong["only building the index"] = psql(survey, *statements)
        if "autovacuum_enabled=false" in slow.table:
            found.append("had stale statistics, now renewed, since autovacuum was left off, which must be on")
            wrong["leaving autovacuum off"] = psql(survey, *statements, f"analyze {table}")
            statements += [f"alter table {table} reset (autovacuum_enabled)", f"analyze {table}"]
            other.append(psql(survey, f"alter table {table} set (autovacuum_enabled = on)", "vacuum analyze"))
        return Plan(
            "postgresql",
            f"The largest tenant's listing read and sorted millions of rows: {table} {', and '.join(found)}.",
            repair="; ".join([*unschedule, psql(survey, *statements)]),
            other_repair="; ".join([*other, *unschedule]),
            wrong_repairs=wrong,
        )
