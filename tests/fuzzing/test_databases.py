"""No statement, command or config of a database raises an exception."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncall_env.commands import open_shell
from oncall_env.commands.databases.sql.functions import AGGREGATES, FUNCTIONS
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.fuzzing.strategies import seeded

HOST = healthy_host()
pytestmark = pytest.mark.long


def one_of(words):
    return st.sampled_from(words.split() if isinstance(words, str) else sorted(words))


def filled(template, *parts):
    return st.builds(template.format, *parts)


ATOMS = one_of(
    "0 1 -1 2.5 1e50 9223372036854775807 null true '' 'a' '1' '{1}' '5min' '0/1' 'day' 'nan' '(' * pid query "
    "query_start now() array[1] array[] interval'1y' current_date"
)
TYPES = one_of(
    "int text numeric numeric(3,99) float bool interval timestamp timestamptz date pg_lsn regclass int[]"
)
OPERATORS = one_of("+ - * / % ^ = < || ~ like and or in is")
NAMES = one_of(
    {*FUNCTIONS, *AGGREGATES, "age", "any", "pg_relation_size", "pg_database_size", "current_setting"}
)
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        filled("({} {} {})", inner, OPERATORS, inner)
        | filled("{}::{}", inner, TYPES)
        | filled("{}({})", NAMES, st.lists(inner, max_size=3).map(", ".join))
        | filled("(select {})", inner)
    ),
    max_leaves=5,
)
CLAUSES = one_of(
    {"where", "group by", "having", "order by", "limit", "offset", "union select", "join pg_locks on", ","}
)
QUERIES = filled("select {} from pg_stat_activity", EXPRESSIONS) | filled(
    "{} select {} from {} {} {}",
    one_of({"", "explain"}),
    EXPRESSIONS,
    one_of(f"pg_stat_activity {HOST.site.resource}"),
    CLAUSES,
    EXPRESSIONS,
)
REDIS_WORDS = one_of(
    "get set scan keys del expire incr select config client kill list rewrite memory usage ex count"
)
VALUES = one_of("0 -1 1 99999999999999999999 1e99 nan yes a '' ' \" 1gb 08 0x1 * [ . / # = ² default on > \\")
SETTINGS = one_of(
    "port bind dir logfile maxmemory maxclients databases save user include rename-command listen_addresses "
    "max_connections work_mem log_filename log_directory hba_file data_directory include_dir a.b host local"
)


def run(line):
    shell = open_shell(HOST.fork(), env={"REDISCLI_AUTH": HOST.site.credentials[Role.CACHE].secret})
    try:
        return shell.run(line)
    finally:
        shell.close()


@seeded(1)
@given(QUERIES)
def test_a_query_is_answered_or_turned_down(query):
    result = run(f"sudo -u postgres psql -d {HOST.site.resource} -c {shlex.quote(query)}")
    assert result.exit_code == 0 or result.output.startswith(("ERROR:", "psql: unsupported SQL"))


@seeded(1)
@given(st.lists(REDIS_WORDS, min_size=1, max_size=2), st.lists(SETTINGS | VALUES | REDIS_WORDS, max_size=3))
def test_a_command_to_redis_is_answered_or_refused(command, arguments):
    assert run(f"redis-cli {shlex.join(command + arguments)} && redis-cli info").exit_code in (0, 1)


@seeded(1)
@given(SETTINGS, st.lists(VALUES, max_size=4))
def test_a_server_starts_or_fails_on_any_line_of_config(name, values):
    files = "/etc/redis/redis.conf /etc/postgresql/15/main/postgresql.conf"
    line, rules = shlex.quote(" ".join([name, *values])), "/etc/postgresql/15/main/pg_hba.conf"
    looks = "redis-cli config rewrite; redis-cli info; pg_lsclusters; su postgres -c \"psql -c 'show all'\""
    script = (
        f"echo {line} | tee -a {rules if name in ('host', 'local') else files}; systemctl reload postgresql"
    )
    assert run(f"{script}; {looks}; systemctl restart postgresql redis-server; {looks}; true").exit_code == 0
