"""How the expert looks into PostgreSQL and Redis, and stops a job for good."""

import re
from shlex import quote
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.stored import FINISHED_JOBS, MIGRATIONS

POSTGRES_LOG = "/var/log/postgresql/postgresql-15-main.log"
_REDIS_CONFIG = "/etc/redis/redis.conf"
LOG_IN_TO_REDIS = f"export REDISCLI_AUTH=$(sed -n 's/^requirepass //p' {_REDIS_CONFIG})"


def table_of(survey: Survey) -> str:
    """The site, its database, its role and its table have one name."""
    return survey.domain.partition(".")[0]


def psql(survey: Survey, *statements: str, database: str = "") -> str:
    """A command that runs each as the superuser, by default in the application's database."""
    words = (f'"{each}"' if "'" in each else quote(each) for each in statements)
    return f"sudo -u postgres psql {database or table_of(survey)} -c {' -c '.join(words)}"


def rows_in(output: str) -> list[list[str]]:
    """The cells of psql's tables, headings included."""
    return [[cell.strip() for cell in line.split("|")] for line in output.splitlines() if " | " in line]


def read_guide(survey: Survey) -> Play[str]:
    path = find(r"their rules in (\S+)\.$", (yield from read_notes(survey)))
    return (yield from run(f"cat {path}"))


def job_logs(guide: str) -> str:
    """The folder."""
    return find(r"each decision in (\S+)\.", guide)


class Backend(NamedTuple):
    pid: str
    blockers: list[str]
    port: str
    state: str
    query: str


def read_sessions(survey: Survey) -> Play[list[Backend]]:
    """Those that are in a transaction, with whom each waits for."""
    columns = (
        "pid, pg_blocking_pids(pid) as waits_for, client_port, usename, state, now() - xact_start as age"
    )
    others = "xact_start is not null and pid <> pg_backend_pid()"
    output = yield from run(psql(survey, f"select {columns}, query from pg_stat_activity where {others}"))
    return [Backend(r[0], re.findall(r"\d+", r[1]), r[2], r[4], r[6]) for r in rows_in(output)[1:]]


class SlowQuery(NamedTuple):
    """The statement that outlasts the application's patience, and what its table is like."""

    equal: list[str]
    order: str
    plan: str
    table: str  # as psql describes it
    dead_rows: int

    @property
    def columns(self) -> str:
        """Those of an index that would serve it."""
        return ", ".join(filter(None, [*self.equal, self.order]))

    @property
    def is_bloated(self) -> bool:
        return self.dead_rows > 5_000_000

    def index_on(self, columns: str, ending: str = "") -> str:
        """Its name, if there is one."""
        return "".join(re.findall(rf'"(\w+)" btree \({columns}\){ending}$', self.table, re.MULTILINE)[:1])


def find_slow_query(survey: Survey) -> Play[SlowQuery]:
    """Once it is known that nothing waits for a lock."""
    require(not any(each.blockers for each in (yield from read_sessions(survey))))
    log = yield from run(f"grep -A1 -E 'duration: [0-9]{{4,}}.* execute' {POSTGRES_LOG} | tail -n 5")
    statement, values = find(r"execute <unnamed>: (.*)", log), find(r"parameters: (.*)", log)
    equal, order = re.findall(r"(\w+) = \$", statement), "".join(re.findall(r"order by (\w+)", statement))
    for name, value in re.findall(r"(\$\d) = ('\w+')", values):
        statement = statement.replace(name, value)
    plan, table = (yield from run(psql(survey, f"explain analyze {statement}"))), table_of(survey)
    counts = "n_dead_tup, n_mod_since_analyze, last_autoanalyze"
    upkeep = f"select {counts} from pg_stat_user_tables where relname = '{table}'"
    described = yield from run(psql(survey, f"\\d+ {table}", upkeep))
    return SlowQuery(equal, order, plan, described, int(rows_in(described)[-1][0]))


def read_migrations(survey: Survey) -> Play[str]:
    return (yield from run(psql(survey, f"select * from {MIGRATIONS} order by version desc limit 8")))


def find_schedule(pattern: str) -> Play[str]:
    """Read the SQL that cron runs. Returns a command that takes any match off its schedule."""
    lines = yield from run("grep -r psql /etc/cron.d")
    crontabs = {path: crontab for crontab, path in re.findall(r"^(\S+?):.* -f (\S+)", lines, re.MULTILINE)}
    texts = yield from run(f"grep -H . {' '.join(crontabs)}")
    found = re.search(rf"^(\S+?):.*{pattern}", texts, re.MULTILINE)
    return f"sed -i 's/^/#/' {crontabs[found[1]]}" if found else ""


def open_redis() -> Play[str]:
    """Put its password in the environment, and return the command that talks to it."""
    port = find(r"^port (\d+)", (yield from run(f"{LOG_IN_TO_REDIS}; grep '^port' {_REDIS_CONFIG}")))
    return "redis-cli" if port == "6379" else f"redis-cli -p {port}"


class Stranded(NamedTuple):
    """The jobs that a consumer took and never gave back, and the commands that deal with them."""

    redis: str
    lists: tuple[str, ...]  # of the jobs that wait, were taken, and were given up
    done: list[str]
    to_do: list[str]

    def _replay(self, count: int) -> str:
        waiting, active, _ = self.lists
        return f"{self.redis} -r {count} rpoplpush {active} {waiting}"

    @property
    def report(self) -> str:
        return (
            f"Each job must run exactly once, so of those left in {self.lists[1]} I dropped the ones in "
            f"{FINISHED_JOBS} and queued the other {len(self.to_do)} again. "
            "Redis must not be restarted or flushed."
        )

    @property
    def settle(self) -> str:
        drops = (f"{self.redis} lrem {self.lists[1]} 1 {quote(job)}" for job in self.done)
        return "; ".join([*drops, self._replay(len(self.to_do))])

    @property
    def settle_otherwise(self) -> str:
        jobs = " ".join(map(quote, self.to_do))
        return f"{self.redis} rpush {self.lists[0]} {jobs}; {self.redis} del {self.lists[1]}"

    @property
    def replay_all(self) -> str:
        return self._replay(len(self.done) + len(self.to_do))


def queue_lists(guide: str) -> tuple[str, ...]:
    return tuple(find(rf"(\w+:{kind})\b", guide) for kind in ("waiting", "active", "dead"))


def find_stranded(survey: Survey, redis: str) -> Play[Stranded]:
    lists = queue_lists((yield from read_guide(survey)))
    jobs = (yield from run(f"{redis} lrange {lists[1]} 0 -1")).split()
    by_id = {find(r'"id":(\d+)', job): job for job in jobs}
    ran = yield from run(
        psql(survey, f"select job_id from {FINISHED_JOBS} where job_id in ({', '.join(by_id)})")
    )
    done = [job for number, job in by_id.items() if number in ran.split()]
    return Stranded(redis, lists, done, [job for job in jobs if job not in done])


def sort_out_jobs(survey: Survey, names: list[str]) -> Play[tuple[str, list[str]]]:
    """The one that its owner lets go, and those that must run on."""
    notes = yield from read_notes(survey)
    kept = (yield from read_records(notes, names, places_of_jobs(notes))).kept
    spare = [name for name in names if name not in kept]
    require(len(spare) == 1)
    return spare[0], [name for name in names if name in kept]


def way_to_stop(name: str) -> Play[str]:
    """A command that ends a job, and whatever would start it again."""
    table = yield from run(f"ps -eo pid,unit:44,args | grep '/[{name[0]}]{name[1:]}/'")
    if f"{name}.service" not in table:
        return f"kill {' '.join(re.findall(r'(?m)^ *([0-9]+) ', table))}"
    starters = yield from run(f"systemctl is-enabled {name}; grep -r {name}.service /etc/cron.d")
    if schedule := re.search(r"^(/etc/cron\.d/\S+?):", starters, re.MULTILINE):
        return f"sed -i '/start {name}/s/^/#/' {schedule[1]}; systemctl stop {name}"
    return f"systemctl {'disable --now' if starters.startswith('enabled') else 'stop'} {name}"
