"""SQL that teams have cron run. A healthy host has some that drops, alters and updates, to no harm."""

from oncall_env.common.names import joined
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.stored import FEATURES

_NAMES = joined(
    words("db pg sql", "data"), "-upkeep -hygiene -review -checks -chores -routine -policy -sweep -sync"
)


def schedule(host: Host, draw: Draw, sql: str, *, is_nightly: bool, age: int = 0) -> str:
    """A nightly file is a query, which writes the statements to run. Returns the job's name."""
    while host.fs.find(f"/etc/cron.d/{(name := draw.pick(_NAMES))}"):
        pass
    path, client = f"{host.site.jobs_root}/{name}/{name}.sql", f"psql -q {host.site.database}"
    age, minute = age or draw.randrange(HOUR, 9 * DAY), draw.randrange(30)
    nightly = f"{minute} {draw.randrange(1, 5)} * * * postgres {client} -At -f {path} | {client}"
    line = nightly if is_nightly else f"{minute},{minute + 30} * * * * postgres {client} -f {path}"
    with recorded(host, f"schedule {name}", age=age):
        plant(host.fs, path, f"{sql}\n", mtime=host.clock.now - age, owner=draw.choice(host.site.teams))
        plant(host.fs, f"/etc/cron.d/{name}", f"{line}\n")
    return name


def enforcement(target: str, name: str, value: str) -> str:
    """The SQL that lays a setting on a role or a database."""
    return f"set default_transaction_read_only = off;\nalter {target} set {name} = {value};"


def rollout(feature: str, tenant: str) -> str:
    """The SQL that turns a feature on for a tenant."""
    return f"update {FEATURES} set enabled = true where name = '{feature}' and tenant = '{tenant}';"


def install(host: Host, draw: Draw) -> None:
    """Each finds its work done already."""
    database = host.stored.database
    writer, first = database.roles[1], database.features[0]
    features = tuple(each._replace(is_on=each.is_on or each.name == first.name) for each in database.features)
    alter(host, features=features, settings={**database.settings, (writer, "", "lock_timeout"): "0"})
    leftovers = (
        "-- indexes that a failed REINDEX left behind\n"
        "select 'drop index concurrently ' || indexname || ';'\n"
        "from pg_indexes where indexname like '%_ccnew';"
    )
    chores = [
        leftovers,
        enforcement(f"role {writer}", "lock_timeout", "0"),
        rollout(first.name, first.tenant),
    ]
    for sql in draw.sample(chores, draw.randint(1, 2)):
        schedule(host, draw, sql, is_nightly=sql is leftovers)
