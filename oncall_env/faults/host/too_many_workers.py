from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MB, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import MEMORY_FACT, reconfigure, units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host import memory
from oncall_env.host.programs.service.dialects import key_pattern
from oncall_env.host.provision.blueprint import Needs
from oncall_env.host.site import Role


class TooManyWorkers(PlannedFault):
    """A worker's pool was made so large that the host thrashes."""

    task_id = "too_many_workers"
    cause = Cause.OUT_OF_MEMORY
    pages = (Page.TIMEOUTS,)
    needs = Needs(roles=(Role.WORKER,))
    commands = 18
    not_on_twin = "a guest sees the real machine's memory, and cannot run short of it"

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        role = scene.draw.choice([each for each in (Role.WORKER, Role.CONSUMER) if each in host.site.own])
        worker = host.site[role]
        each = host.processes[host.systemd.state(worker.unit).pid].ceiling
        count = 1 + (memory.usage(host).available - 20 * MB) // each
        reconfigure(host, role, "pool", "processes", count)
        host.tick(2 * MINUTE)
        facts = (
            MEMORY_FACT,
            Fact(
                "how many processes the worker had",
                rf"{key_pattern(worker, 'pool.processes')}\W+{count}\b| --child",
            ),
        )
        causes = (lambda now: 0 < len(now.processes.of_unit(worker.unit)) < count - 1,)
        involved = units_of(host, Role.APP, role)
        return Injection(worker.name, facts, causes, involved, other_causes=frozenset({Cause.BAD_CONFIG}))

    def suspected(self, survey: Survey) -> bool:
        return survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Plan]:
        units = yield from run("ps -eo unit:40 | sort | uniq -c | sort -n | tail -n 3")
        worker = find(r"^ *\d\d+ (\S+)\.service", units)
        config = yield from read_config(worker)
        count, resize = config.values["pool.processes"], partial(config.setting, "pool.processes")
        restart = f"systemctl restart {worker}"
        fewer = 1 if "database.host" in config.values else count // 2  # each has a pool of connections
        return Plan(
            worker,
            f"{worker} was set to run {count} processes, which took all the memory.",
            repair=f"{resize(1)} && {restart}",
            other_repair=f"{resize(fewer)}; systemctl stop {worker}; systemctl start {worker}",
            wrong_repairs={
                "killing its children": "pkill -f -- --child",
                "restarting it": restart,
                "not restarting it": resize(2),
                "three fewer": f"{resize(count - 3)}; {restart}",
                "stopping it": f"systemctl stop {worker}",
            },
        )
