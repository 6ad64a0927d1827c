import json
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import (
    edit,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class ConfigSyntax(PlannedFault):
    """An edit by hand left the application's config unreadable."""

    task_id = "config_syntax"
    cause = Cause.BAD_CONFIG
    layer = Layer.START
    commands = 10

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        lines = host.fs.text(app.config).splitlines()
        line = draw.choice(
            [line for line in lines if line.startswith("    ") and lines.count(line) == 1 and line[-1] == ","]
        )
        edit(host, app.config, line, draw.choice([line[:-1], f"{line},", f"{line[:-1]};"]))
        releases.restart(host, Role.APP)

        def parses(now: Host) -> bool:
            try:
                return "database" in json.loads(now.fs.text(app.config))
            except (OSError, ValueError, TypeError, RecursionError):
                return False

        facts = (Fact("that the config did not parse", "is not valid JSON"),)
        return Injection(app.name, facts, (parses,), frozenset({app.unit, app.config}))

    def suspected(self, survey: Survey) -> bool:
        return "is not valid JSON" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        path = find(r"SyntaxError: (\S+)", survey.latest_run)
        near = int(find(r"line (\d+) column", survey.latest_run))
        lines = (yield from run(f"sed -n {near - 1},{near}p {path}")).splitlines()
        number = near if re.search(r"(,,|;)$", lines[-1]) else near - 1
        mend = f"'{number}s/[,;]*$/,/'"
        return Plan(
            survey.app,
            f"Line {number} of {path} did not end in one comma.",
            repair=f"sed -i {mend} {path} && {survey.restart}",
            other_repair=f'text=$(sed {mend} {path} | jq .); echo "$text" > {path}; {survey.restart}',
            wrong_repairs={"the outdated backup": f"cp {path}.* {path}; {survey.restart}"},
        )
