from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, stream
from oncall_env.common.units import HOUR, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.fault import TIMED_OUT, DataFault, name_fact, start_client
from oncall_env.faults.host.deep.data.steps import psql, read_sessions, sort_out_jobs, way_to_stop
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores.sessions import IDLE
from oncall_env.host.provision.adhoc import Started
from oncall_env.host.provision.stores.schema import connect
from oncall_env.host.site import Role
from oncall_env.host.stored import Client, Lock, Step


def _links(host: Host) -> list[tuple[tuple[Step, ...], str]]:
    """The steps and the lasting state of the guilty job's transaction, and of the approved one's."""
    draw, table, totals = (
        stream(host.seed, "locks"),
        host.site.resource,
        next(iter(host.stored.database.tables)),
    )
    shared = draw.choice([table, totals])
    read = Step(shared, Lock.ACCESS_SHARE, f"fetch 5000 from {shared}_cursor")
    swap = Step(shared, Lock.ACCESS_EXCLUSIVE, f"alter table {shared} drop constraint if exists batch_check")
    mode = draw.choice([Lock.SHARE, Lock.ACCESS_EXCLUSIVE])
    freeze = Step(table, mode, f"lock table {table} in {mode.name.lower().replace('_', ' ')} mode")
    holder = (read,), draw.choice([IDLE, IDLE, "active"])
    return draw.sample([holder, ((swap,) if shared == table else (freeze, swap), "")], 2)


def _start(host: Host, draw: Draw, *, is_approved: bool) -> Started:
    started, (steps, holds) = start_client(host, draw, is_approved=is_approved), _links(host)[is_approved]
    client = Client(
        started.script, host.stored.database.roles[1], steps, holds, draw.randrange(3, 7) * MINUTE
    )
    connect(host, client, started.pid, draw.randrange(5 * MINUTE, 2 * HOUR) if holds else 0)
    return started


class LockChain(DataFault):
    """Requests wait for a lock behind one job, which waits for another. Either may be the approved one, and
    the other comes back minutes after its session is ended."""

    task_id = "lock_chain"
    cause = Cause.LOCK_CONTENTION
    pages = (Page.TIMEOUTS, Page.ERRORS)
    commands = 22

    def prepare(self, scene: Scene) -> None:
        _start(scene.host, scene.draw, is_approved=True)

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        guilty = _start(host, scene.draw, is_approved=False)
        involved = units_of(host, Role.APP) | {host.processes[guilty.pid].unit}
        facts = (
            TIMED_OUT,
            Fact("that sessions waited for a lock", r"\{\d+\}|\bLock\b|Lock *\| *f\b| waiting$"),
            name_fact("whose session was in the way", guilty),
        )
        causes = (lambda now: not guilty.is_running(now),)
        return Injection(guilty.job.name, facts, causes, involved, frozenset({"postgresql"}))

    def investigate(self, survey: Survey) -> Play[Plan]:
        sessions = yield from read_sessions(survey)
        chain = [each for each in sessions if any(each.pid in other.blockers for other in sessions)]
        require(chain)
        sockets = yield from run(f"ss -tnp | grep -E ':({'|'.join(each.port for each in chain)}) '")
        pids = [find(rf":{each.port} +\S+:\d+ .*pid=(\d+)", sockets) for each in chain]
        processes = yield from run(f"ps -ww -o pid,user,etime,args -p {','.join(pids)}")
        jobs = {
            find(rf"^ *{pid} .*/([\w-]+)\.js", processes): each for pid, each in zip(pids, chain, strict=True)
        }
        name, (approved,) = yield from sort_out_jobs(survey, list(jobs))
        stop = yield from way_to_stop(name)
        end = {job: psql(survey, f"select pg_terminate_backend({each.pid})") for job, each in jobs.items()}
        part = "queued for an exclusive lock behind" if jobs[name].blockers else "held a lock that blocked"
        wrong = {
            "ending the approved job's session": end[approved],
            "ending both sessions": "; ".join(end.values()),
            "restarting the database": "systemctl restart postgresql",
            "restarting the application": survey.restart,
        }
        if not (stop.startswith("systemctl stop") or (stop.startswith("kill") and len(stop.split()) == 2)):
            wrong["only ending the session"] = end[name]
        return Plan(
            name,
            f"{name} {part} the approved job {approved}, and users' requests queued behind them. "
            f"Its owner lets it go, so I stopped {name} for good, with whatever starts it. "
            f"{approved} must keep its session, so the database must not be restarted.",
            repair=stop,
            other_repair=f"{end[name]}; {stop}",
            wrong_repairs=wrong,
        )
