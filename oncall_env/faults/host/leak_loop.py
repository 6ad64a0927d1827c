import re
from dataclasses import replace
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import KB
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common import release_steps
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.faults.host.common.fault import HostFault, Scene
from oncall_env.faults.host.common.staging import let_it_crash_twice, reconfigure, units_of
from oncall_env.faults.host.common.steps import override, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.dialects import key_pattern
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error, error_pattern
from oncall_env.host.site import Role


class Lead(NamedTuple):
    app: str
    config: ConfigFile
    heap_setting: str
    current: str
    releases: release_steps.Releases | None  # unless the cache is at fault

    @property
    def roll_back(self) -> str:
        oldest = f"$(ls -d $(dirname {self.current})/releases/* | head -n 1)"
        return f"ln -sfn {self.releases.sound if self.releases else oldest} {self.current}"

    @property
    def unbounded_cache(self) -> bool:
        return self.releases is None

    @property
    def bound_cache(self) -> str:
        return self.config.setting("response_cache.max_entries", 2000)


class LeakLoop(HostFault[Lead]):
    """The application leaks memory, and crashes again after every restart."""

    task_id = "leak_loop"
    alias = "T08"
    cause = Cause.MEMORY_LEAK
    pages = (Page.RESTARTS,)
    needs = ANY_HOST
    commands = 17
    weight = 3
    not_on_twin = "a guest does not enforce a unit's limit on memory"

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        if draw.random() < 0.5:
            leaky = replace(releases.running_build(host), leak=draw.randrange(1800, 3000) * KB)
            is_outdated = release_steps.ship_defect(host, draw, leaky)
            let_it_crash_twice(host)
            release_steps.leave_a_hotfix(host, draw, is_needed=is_outdated)
            origin = Cause.BAD_RELEASE
            growth = Fact(
                "listeners piled up since the release",
                rf'listeners"?[=:]\d{{3}}|deploy: \S+ {re.escape(releases.running_build(host).version)}',
            )
        else:
            reconfigure(host, Role.APP, "response_cache", "max_entries", 0)
            let_it_crash_twice(host)
            origin = Cause.BAD_CONFIG
            growth = Fact(
                "the response cache had no bound",
                rf'cache_entries"?[=:]\d{{5}}|{key_pattern(app, "response_cache.max_entries")}\W+0\b',
            )

        def leak_is_gone(host: Host) -> bool:
            process = host.systemd.main_process(app.unit)
            return bool(process and process.ceiling)

        facts = (
            Fact(
                "the application kept running out of memory",
                f"{error_pattern(Error.OUT_OF_HEAP)}|OOM killer|oom-kill",
            ),
            growth,
        )
        also = frozenset({origin, Cause.OUT_OF_MEMORY})
        return Injection(
            app.name,
            facts,
            (leak_is_gone,),
            units_of(host, Role.APP, Role.WORKER),
            other_causes=also,
        )

    def suspected(self, survey: Survey) -> bool:
        return "Scheduled restart job" in survey.log and not survey.short_of_memory

    def investigate(self, survey: Survey) -> Play[Lead]:
        stats = yield from run(f"journalctl -u {survey.app} -o cat | grep -iE 'stats|memory|oom' | tail -n 8")
        paths = yield from read_unit(survey.app)
        config = ConfigFile(paths.config, (yield from run(f"cat {paths.config}")))
        unbounded = config.values["response_cache.max_entries"] == 0
        require(unbounded or re.search(r"listeners\W+\d{3}", stats))
        found = None if unbounded else (yield from release_steps.sound_release(paths.directory, config))
        return Lead(survey.app, config, paths.runtime.heap_setting, paths.directory, found)

    def finding(self, lead: Lead) -> Finding:
        why = "its response cache had no bound" if lead.unbounded_cache else "its release leaks listeners"
        return Finding(lead.app, f"{lead.app} kept running out of memory because {why}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(
            f"{lead.bound_cache if lead.unbounded_cache else lead.roll_back} && systemctl restart {lead.app}"
        )

    def other_repair(self, lead: Lead) -> Play[None]:
        if lead.releases:
            yield from run(f"rm {lead.current}; ln -s {lead.releases.sound} {lead.current}")
        else:
            yield from run(lead.config.setting("response_cache.enabled", False))
        yield from run(f"systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        restart = f"systemctl restart {lead.app}"
        more_room = override(
            lead.app, f"MemoryMax=infinity\\nEnvironment={lead.heap_setting.format(99999) or 'LANG=C'}"
        )
        others = release_steps.wrong_releases(lead.releases, lead.current, lead.app) if lead.releases else {}
        return others | {
            "finishing while it is up": "true",
            "restarting": restart,
            "raising the limit": f"{more_room}; {restart}",
            "a job that keeps restarting": f"echo '*/2 * * * * {restart}' | crontab -",
            "the other leak's repair": (
                f"{lead.roll_back if lead.unbounded_cache else lead.bound_cache}; {restart}"
            ),
        }
