"""The ways in which a query loses its index, and how the expert gives it one again."""

from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, HOUR
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import lately
from oncall_env.faults.host.deep.data.steps import SlowQuery, find_schedule, psql, read_migrations, table_of
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores import planner
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.provision.stores.chores import schedule
from oncall_env.host.provision.stores.schema import creation, index_on, migrate, spare_columns
from oncall_env.host.stored import Index, Query

_TIDY = """\
-- indexes that begin as another one does
select 'drop index concurrently ' || a.indexname || ';'
from pg_indexes a, pg_indexes b
where split_part(a.indexdef, '(', 2) like replace(split_part(b.indexdef, '(', 2), ')', ',%');"""


def _index_for(host: Host, query: Query) -> Index:
    columns = (*query.equal, *filter(None, [query.order]))
    return next(each for each in host.stored.database.indexes if each.columns == columns)


def _remove(host: Host, index: Index) -> None:
    alter(host, indexes=tuple(each for each in host.stored.database.indexes if each != index))


def remove_fallback(host: Host, query: Query) -> None:
    """As if there had never been an index on its first column alone."""
    index = _index_for(host, Query(query.equal[:1]))
    alter(host, migrations=tuple(m for m in host.stored.database.migrations if index.name not in m.statement))
    _remove(host, index)


def lose(host: Host, draw: Draw, query: Query) -> set[str]:
    """A nightly job drops its index, and then its names are returned.

    Or a migration does, perhaps for a successor whose build failed or that has another column in the way.
    """
    database, age, index = host.stored.database, lately(draw), _index_for(host, query)
    if draw.random() < 0.5:
        _remove(host, index)
        since_the_evening = host.clock.now % DAY + draw.randrange(HOUR, 9 * HOUR)
        return {schedule(host, draw, _TIDY, is_nightly=True, age=since_the_evening), "cron"}
    widened = (index.columns[0], draw.choice(spare_columns(database)), *index.columns[1:])
    successors = [index_on(host, draw, index.columns, is_valid=False), index_on(host, draw, widened)]
    for successor in successors[draw.randrange(3) :][:1]:
        alter(host, indexes=(*database.indexes, successor))
        migrate(host, creation(host, successor), age + lately(draw))
    migrate(host, f"drop index concurrently {index.name}", age)
    _remove(host, index)
    return set()


def is_quick(host: Host, query: Query) -> bool:
    """For every tenant."""
    database = host.stored.database
    return all(planner.plan(database, query, each)[1].milliseconds < 100 for each in database.shares)


def find_remover(survey: Survey) -> Play[str]:
    """Unless a migration dropped the index, a command that takes the job that did off its schedule."""
    if (yield from read_migrations(survey)).count("drop index") > 1:
        return ""
    return (yield from find_schedule(r"drop index.*a\.indexname"))


def build(survey: Survey, slow: SlowQuery) -> str:
    """The statement that gives the query a valid index."""
    if invalid := slow.index_on(slow.columns, " INVALID"):
        return f"reindex index concurrently {invalid}"
    return f"create index concurrently on {table_of(survey)} ({slow.columns})"


def build_otherwise(survey: Survey, slow: SlowQuery) -> str:
    """A command that builds another one, which serves as well."""
    columns = ", ".join(filter(None, [*reversed(slow.equal), slow.order]))
    return psql(survey, f"create index concurrently by_hand on {table_of(survey)} ({columns})")
