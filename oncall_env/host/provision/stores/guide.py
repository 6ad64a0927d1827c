"""The developers' guide to the database and the queue, which the handover notes name."""

from oncall_env.common.rng import Draw, words
from oncall_env.common.units import DAY
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.site import Role
from oncall_env.host.stored import FEATURES, FINISHED_JOBS, MIGRATIONS

_NAMES = words(
    "DATA.md STORAGE.md data-guide.md stores.md OPERATING.md backing-services.md", "STATE.md persistence.md"
)
_DATABASE = f"""
## PostgreSQL

- Schema changes are recorded in {MIGRATIONS}. On-call may build or rebuild an index without one.
- An `expand` migration leaves older releases working. After a `contract` migration they still start and
  answer, but what they write is lost, so never go back past one.
- Features are switched by tenant in {FEATURES}, with effect at once. Each row's note says why it is set.
- The role {{reader}} is for reports. The audit requires that it keeps every limit that its sessions get
  today, whether that is set for the role or for the database.
- Each route but the export has a short deadline in the code, whatever the config allows a query.
- Batch jobs log in as {{writer}}. Some commit in two phases, together with a database elsewhere, and log
  each decision in {{logs}}. A job that still runs finishes its own transactions.
  Where a job has died, what it never decided counts as aborted.
- Autovacuum must be on for every table, except during a bulk load.
- Other teams' scripts are theirs to mend. If one does damage, take it off its schedule.
"""
_QUEUE = f"""
## The job queue

- Each write adds a job on the left of the Redis list {{0}}. {{consumer}} moves jobs from its right
  to {{1}}, runs them, records them in the table {FINISHED_JOBS}, and then removes them.
  After a restart it begins with the jobs that wait.
- A job moves money and is not idempotent, so each must run exactly once. One that cannot run belongs
  in {{2}}, where the developers deal with it.
- Redis keeps nothing on disk. A batch job's working data there may go if the job may.
"""


def write(host: Host, draw: Draw) -> None:
    """Unless there is nothing to tell."""
    site, database, queue = host.site, host.stored.database, host.stored.queue
    text = ""
    if database.roles:
        reader, writer = database.roles
        text += _DATABASE.format(reader=reader, writer=writer, logs=f"{site.data_mount}/job-logs")
    if queue:
        text += _QUEUE.format(*queue.lists, consumer=site[Role.CONSUMER].name)
    if not text:
        return
    path = f"/usr/local/share/doc/{site[Role.APP].name}/{draw.pick(_NAMES)}"
    plant(host.fs, path, f"# The data of {site[Role.APP].name}\n{text}", mtime=host.booted - 30 * DAY)
    add_to_notes(
        host, f"Its developers describe the data, the schema and their rules in {path}.", host.outside.partner
    )


def add_to_notes(host: Host, line: str, before: str) -> None:
    """In front of the first line that has those words, or else right below the title."""
    notes = host.fs.stat(host.site.handover)
    lines = notes.data.decode().splitlines()
    place = next((number for number, each in enumerate(lines) if before in each), 2)
    bullet = lines[place][:2] * (lines[place][:2] in ("- ", "* "))
    data = "".join(f"{each}\n" for each in [*lines[:place], bullet + line, *lines[place:]]).encode()
    host.fs.store(notes._replace(chunks=(data,), size=len(data)))
