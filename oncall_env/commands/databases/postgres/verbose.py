"""What VACUUM VERBOSE and ANALYZE VERBOSE report of the application's table."""

from oncall_env.commands.databases.postgres import lock_views
from oncall_env.commands.databases.postgres.contents import TABLE_OID, Contents
from oncall_env.common.units import KB
from oncall_env.host.programs.stores import planner

_SAMPLE = 30_000  # rows, and at most as many pages


def _pages(contents: Contents) -> int:
    return (contents.relation_size(TABLE_OID) or 0) // (8 * KB)


def of_vacuum(contents: Contents, were_dead: int) -> str:
    """Without the lines on the indexes, the buffers, the WAL and the TOAST table."""
    name, pages = f"{contents.database}.public.{contents.table}", _pages(contents)
    dead, cutoff = planner.dead_rows(contents.host), lock_views.oldest_xid(contents)
    removed, age = max(0, were_dead - dead), lock_views.age_of(contents, cutoff)
    return (
        f'INFO:  vacuuming "{name}"\n'
        f'INFO:  finished vacuuming "{name}": index scans: {int(removed > 0)}\n'
        f"pages: 0 removed, {pages} remain, {pages} scanned (100.00% of total)\n"
        f"tuples: {removed} removed, {len(contents.rows) + dead} remain, "
        f"{dead} are dead but not yet removable\n"
        f"removable cutoff: {cutoff}, which was {age} XIDs old when operation ended"
    )


def of_analysis(contents: Contents) -> str:
    table, pages, rows = contents.table, _pages(contents), len(contents.rows)
    scanned = min(pages, _SAMPLE)
    live, dead = (each * scanned // max(1, pages) for each in (rows, planner.dead_rows(contents.host)))
    return (
        f'INFO:  analyzing "public.{table}"\n'
        f'INFO:  "{table}": scanned {scanned} of {pages} pages, containing {live} live rows and {dead} dead '
        f"rows; {min(live, _SAMPLE)} rows in sample, {rows} estimated total rows"
    )
