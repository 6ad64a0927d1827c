import re

from oncall_env.causes import Cause
from oncall_env.common.names import RESOURCES
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import TIMED_OUT, DataFault, leave_autovacuum_off
from oncall_env.faults.host.deep.data.steps import (
    find_slow_query,
    job_logs,
    psql,
    read_guide,
    rows_in,
    table_of,
)
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require, run
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores import planner
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.provision.adhoc import VERBS
from oncall_env.host.provision.stores.schema import new_gid
from oncall_env.host.site import Role
from oncall_env.host.stored import Prepared

_DECISIONS = {"commit": True, "abort": False, "": False}


def _die_midway(host: Host, draw: Draw, name: str, began: int) -> list[Prepared]:
    """Write the log of a coordinator with several transactions in flight. Returns those that it left."""
    endings = draw.sample(list(_DECISIONS), 3)[: draw.randint(2, 3)]
    left = dict(zip(draw.sample(range(14, 20), len(endings)), endings, strict=True))
    events, orphans = [], []
    for number in range(20):
        gid, time = new_gid(name, draw), began + 2 * number
        decision = left.get(number, draw.choice(["commit", "commit", "abort"]))
        events.append((time, f"prepared {gid}"))
        events += [(time + 3, f"decided to {decision} {gid}")] * bool(decision)
        if number in left:
            orphans.append(Prepared(gid, host.stored.database.roles[1], time, _DECISIONS[decision]))
        else:
            events.append((time + 4, f"finished {gid} in both databases"))
    text = "".join(f"{format_time(t, '%Y-%m-%d %H:%M:%S')} [{name}] {line}\n" for t, line in sorted(events))
    log = File(text, owner=draw.choice(host.site.teams), mtime=max(events)[0])
    plant(host.fs, f"{host.site.data_mount}/job-logs/{name}.log", log)
    return orphans


class ForgottenTransaction(DataFault):
    """A job died days ago between the two phases of its commits, so no dead row has been vacuumed since. Each
    transaction must end as the job had decided, and autovacuum may be off as well."""

    task_id = "forgotten_transaction"
    cause = Cause.STALE_LOCK
    pages = (Page.TIMEOUTS, Page.ERRORS)
    held_out = True
    commands = 22

    def inject(self, scene: Scene) -> Injection:
        host, draw = scene.host, scene.draw
        name, began = (
            f"{draw.pick(VERBS)}-{draw.pick(RESOURCES)}",
            host.clock.now - draw.randrange(4 * DAY, 7 * DAY),
        )
        orphans = _die_midway(host, draw, name, began)
        alter(host, prepared=(*orphans, *host.stored.database.prepared))
        if draw.random() < 0.6:
            leave_autovacuum_off(host, draw, began - draw.randrange(DAY))
        gids = "|".join(each.gid for each in orphans)
        facts = (
            TIMED_OUT,
            Fact("that transactions had been left prepared", gids),
            Fact("what their job had decided", rf"decided to \w+ ({gids})"),
        )
        causes = (
            lambda now: set(orphans).isdisjoint(now.stored.database.prepared),
            lambda now: planner.dead_rows(now) < DAY * planner.DEATHS_PER_SECOND,
        )
        others = frozenset(
            {Cause.LOCK_CONTENTION, Cause.OVERLOAD, Cause.CONNECTION_TIMEOUT, Cause.BAD_CONFIG}
        )
        return Injection("postgresql", facts, causes, units_of(host, Role.APP), frozenset({name}), others)

    def investigate(self, survey: Survey) -> Play[Plan]:
        slow, table = (yield from find_slow_query(survey)), table_of(survey)
        require(slow.is_bloated)
        listing = yield from run(psql(survey, "select gid, now() - prepared as age from pg_prepared_xacts"))
        gids = [gid for gid, age in rows_in(listing)[1:] if "day" in age]
        require(gids)
        job, logs = (
            gids[0].rpartition("_")[0],
            job_logs((yield from read_guide(survey))),
        )
        log = yield from run(f"pgrep -af /{job}/; grep -E '{'|'.join(gids)}' {logs}/{job}.log")
        ends = [f"{'commit' if f'to commit {gid}' in log else 'rollback'} prepared '{gid}'" for gid in gids]
        is_off = "autovacuum_enabled=false" in slow.table
        upkeep = [f"alter table {table} reset (autovacuum_enabled)"] * is_off + [f"vacuum analyze {table}"]
        swapped = [
            re.sub(r"^\w+", lambda verb: "rollback" if verb[0] == "commit" else "commit", e) for e in ends
        ]
        wrong = {
            "only vacuuming": psql(survey, *upkeep),
            "restarting the database": "systemctl restart postgresql",
            "ending one the other way": psql(survey, swapped[0], *ends[1:], *upkeep),
            "leaving one": psql(survey, *ends[1:], *upkeep),
        }
        return Plan(
            "postgresql",
            f"{job} died with {len(gids)} prepared transactions, which kept {slow.dead_rows} dead rows "
            f"from being vacuumed. I committed those that {logs}/{job}.log had decided to commit, rolled "
            f"back its others{', turned autovacuum on' * is_off} and vacuumed. Any of a live job must stay.",
            repair=psql(survey, *ends, *upkeep),
            other_repair=psql(
                survey, *reversed(ends), f"alter table {table} set (autovacuum_enabled = true)"
            ),
            wrong_repairs=wrong
            | ({"leaving autovacuum off": psql(survey, *ends, upkeep[-1])} if is_off else {}),
        )
