import posixpath
import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Pool
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import Stumped, find, run
from oncall_env.host.machine import Host
from oncall_env.host.provision.releases import note_change, restart
from oncall_env.host.site import Role

MISTAKES = Pool(
    ("{stem}.jsn", "{stem}.json.new", "{stem}.json.tmp", "{swapped}.json", "{Stem}.json", "{stem}-new.json"),
    ("{stem}.josn", "{stem}.json~", "{stem}_json", "_{stem}.json"),
)


class Lead(NamedTuple):
    app: str
    wanted: str
    newest: str
    oldest: str


class MisnamedConfig(HostFault[Lead]):
    """The application's config file has the wrong name."""

    task_id = "misnamed_config"
    alias = "T01"
    cause = Cause.MISSING_CONFIG
    layer = Layer.START
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, app = scene.host, scene.host.site[Role.APP]
        directory, name = posixpath.split(app.config)
        stem = name.removesuffix(".json")
        mistake = scene.draw.pick(MISTAKES).format(
            stem=stem, Stem=stem.title(), swapped=stem[1] + stem[0] + stem[2:]
        )
        content = host.fs.read(app.config)
        host.fs.rename(app.config, f"{directory}/{mistake}")
        host.fs.retag(f"{directory}/{mistake}", mtime=host.clock.now)
        note_change(host, f"config: updated {app.config}")
        restart(host, Role.APP)

        def config_is_back(host: Host) -> bool:
            file = host.fs.find(app.config)
            return bool(file and file.data == content) or host.serves_users()

        facts = (
            Fact("the application could not open its config", rf"ENOENT.*{re.escape(app.config)}"),
            Fact("the config was there under another name", re.escape(mistake)),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(
            app.name, facts, (config_is_back,), frozenset({app.unit, app.config}), other_causes=also
        )

    def suspected(self, survey: Survey) -> bool:
        return "readFileSync" in survey.latest_run and "ENOENT" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Lead]:
        wanted = find(r"ENOENT.* open '(\S+)'", survey.latest_run)
        directory = posixpath.dirname(wanted)
        names = re.findall(r"^-.* (\S+)$", (yield from run(f"ls -lt {directory}")), re.MULTILINE)
        if not names:
            raise Stumped(directory)
        newest, oldest = f"{directory}/{names[0]}", f"{directory}/{names[-1]}"
        yield from run(f"diff {oldest} {newest}")
        return Lead(survey.app, wanted, newest, oldest)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.app, f"The current config had been saved as {lead.newest}, not {lead.wanted}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"mv {lead.newest} {lead.wanted} && systemctl restart {lead.app}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"sed -i 's|{lead.wanted}|{lead.newest}|' /etc/systemd/system/{lead.app}.service")
        yield from run(f"systemctl daemon-reload && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        restart = f"systemctl restart {lead.app}"
        return {
            "an empty file": f"touch {lead.wanted}; {restart}",
            "an empty object": f"echo '{{}}' > {lead.wanted}; {restart}",
            "the outdated backup": f"cp {lead.oldest} {lead.wanted}; {restart}",
        }
