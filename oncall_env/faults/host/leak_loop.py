import re
from dataclasses import replace
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import KB
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.staging import let_it_crash_twice, reconfigure
from oncall_env.faults.host.common.steps import override, previous_release, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require, run
from oncall_env.host.machine import Host
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    config: str
    current: str
    previous_release: str
    unbounded_cache: bool

    @property
    def roll_back(self) -> str:
        return f"ln -sfn {self.previous_release} {self.current}"

    @property
    def bound_cache(self) -> str:
        return f'sed -i \'s/"max_entries": 0/"max_entries": 2000/\' {self.config}'


class LeakLoop(HostFault[Lead]):
    """The application leaks memory, and crashes again after every restart."""

    task_id = "leak_loop"
    alias = "T08"
    cause = Cause.MEMORY_LEAK
    pages = (Page.RESTARTS,)
    commands = 15
    not_on_twin = "a guest does not enforce a unit's limit on memory"

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        if draw.random() < 0.5:
            release = releases.next_release(releases.running_build(host), draw)
            leaky = replace(release.app, leak=draw.randrange(1800, 3000) * KB)
            releases.deploy(host, release._replace(app=leaky))
            origin = Cause.BAD_RELEASE
            growth = Fact(
                "listeners piled up since the release",
                rf'listeners"?[=:]\d{{3}}|deploy: \S+ {re.escape(leaky.version)}',
            )
        else:
            reconfigure(host, Role.APP, "response_cache", "max_entries", 0)
            origin = Cause.BAD_CONFIG
            growth = Fact("the response cache had no bound", r'cache_entries"?[=:]\d{5}|"max_entries": 0')
        let_it_crash_twice(host)

        def leak_is_gone(host: Host) -> bool:
            process = host.systemd.main_process(app.unit)
            return bool(process and process.ceiling)

        facts = (
            Fact("the application kept running out of memory", r"heap out of memory|OOM killer|oom-kill"),
            growth,
        )
        also = frozenset({origin, Cause.OUT_OF_MEMORY})
        return Injection(
            app.name,
            facts,
            (leak_is_gone,),
            frozenset({app.unit, host.site[Role.WORKER].unit}),
            other_causes=also,
        )

    def suspected(self, survey: Survey) -> bool:
        return "Scheduled restart job" in survey.log and not survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Lead]:
        stats = yield from run(f"journalctl -u {survey.app} -o cat | grep -iE 'stats|memory|oom' | tail -n 8")
        paths = yield from read_unit(survey.app)
        unbounded = '"max_entries": 0' in (yield from run(f"grep -A 2 response_cache {paths.config}"))
        require(unbounded or re.search(r"listeners\W+\d{3}", stats))
        return Lead(
            survey.app,
            paths.config,
            paths.directory,
            (yield from previous_release(paths.directory)),
            unbounded,
        )

    def finding(self, lead: Lead) -> Finding:
        why = (
            "its response cache had no bound"
            if lead.unbounded_cache
            else "its latest release leaks listeners"
        )
        return Finding(lead.app, f"{lead.app} kept running out of memory because {why}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(
            f"{lead.bound_cache if lead.unbounded_cache else lead.roll_back} && systemctl restart {lead.app}"
        )

    def other_repair(self, lead: Lead) -> Play[None]:
        if lead.unbounded_cache:
            yield from run(
                f"jq '.response_cache.enabled = false' {lead.config} > /tmp/new && mv /tmp/new {lead.config}"
            )
        else:
            yield from run(override(lead.app, f"WorkingDirectory={lead.previous_release}"))
        yield from run(f"systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        restart = f"systemctl restart {lead.app}"
        more_room = override(
            lead.app, "MemoryMax=infinity\\nEnvironment=NODE_OPTIONS=--max-old-space-size=99999"
        )
        return {
            "finishing while it is up": "true",
            "restarting": restart,
            "raising the limit": f"{more_room}; {restart}",
            "a job that keeps restarting": f"echo '*/2 * * * * {restart}' | crontab -",
            "the other leak's repair": (
                f"{lead.roll_back if lead.unbounded_cache else lead.bound_cache}; {restart}"
            ),
        }
