import posixpath
import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, Pool
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.backends import (
    blamed_backend,
    draw_server,
    follow_blame,
    restart_with_callers_waiting,
    units_above,
)
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import require, run
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.packages import text_of
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error

MISTAKES = Pool(
    ("{stem}.{short}", "{name}.new", "{name}.tmp", "{swapped}.{end}", "{Stem}.{end}", "{stem}-new.{end}"),
    ("{stem}.{twisted}", "{name}~", "{stem}_{end}", "_{name}"),
)
_FOR_DEVELOPMENT = {"logging.level": "debug", "partner.verify_tls": False, "auth.required": False}


def _misnamed(host: Host, path: str, draw: Draw) -> str:
    """A free path beside it."""
    directory, name = posixpath.split(path)
    stem, _, end = name.partition(".")
    slips = {
        "short": end[:-2] + end[-1],
        "twisted": end[:-2] + end[:-3:-1],
        "swapped": stem[1::-1] + stem[2:],
    }
    while True:
        mistake = draw.pick(MISTAKES).format(name=name, stem=stem, Stem=stem.title(), end=end, **slips)
        if not host.fs.find(f"{directory}/{mistake}"):
            return f"{directory}/{mistake}"


class Lead(NamedTuple):
    app: str  # or the backend
    wanted: str
    newest: str  # of those that are fit for production
    others: tuple[str, ...]
    restart: str


class MisnamedConfig(HostFault[Lead]):
    """A service's config file has the wrong name."""

    task_id = "misnamed_config"
    alias = "T01"
    cause = Cause.MISSING_CONFIG
    layer = Layer.START
    needs = ANY_HOST
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, draw, role = scene.host, scene.draw, draw_server(scene)
        service, form = host.site[role], form_of(host.site[role])
        content = host.fs.text(service.config)
        if draw.random() < scene.difficulty.twins:  # a developer's copy came with it, and starts as well
            values = {
                key: _FOR_DEVELOPMENT.get(key, each) for key, each in read_values(form, content).items()
            }
            real = host.fs.stat(service.config)
            copy = File(form.dump(values), None, real.mode, real.owner, real.group)
            plant(host.fs, _misnamed(host, service.config, draw), copy)
        host.fs.rename(service.config, mistake := _misnamed(host, service.config, draw))
        host.fs.retag(mistake, mtime=host.clock.now)
        restart_with_callers_waiting(host, role)

        def config_is_back(now: Host) -> bool:
            return text_of(now.fs, service.config) == content or now.serves_users()

        facts = (
            error_fact("the service could not open its config", Error.MISSING_FILE, path=service.config),
            Fact("the config was there under another name", re.escape(posixpath.basename(mistake))),
        )
        involved, also = units_above(host, role) | {service.config}, frozenset({Cause.BAD_CONFIG})
        return Injection(service.name, facts, (config_is_back,), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        is_missing = survey.app in survey.down and has_error(Error.MISSING_FILE, survey.latest_run)
        return is_missing or bool(blamed_backend(survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Lead]:
        trail = yield from follow_blame(survey)
        wanted = find_error(Error.MISSING_FILE, trail.log)["path"]
        directory = posixpath.dirname(wanted)
        names = re.findall(r"^-.* (\S+)$", (yield from run(f"ls -lt {directory}")), re.MULTILINE)
        paths = [f"{directory}/{name}" for name in names]
        require(paths)
        if paths[1:] and re.search(r"(?im)^<.*\Wdebug\b", (yield from run(f"diff {paths[0]} {paths[1]}"))):
            paths[:2] = paths[1], paths[0]
        return Lead(trail.name, wanted, paths[0], tuple(paths[1:]), trail.restart)

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.app, f"The current config had been saved as {lead.newest}, not {lead.wanted}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(f"mv {lead.newest} {lead.wanted} && {lead.restart}")

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(f"sed -i 's|{lead.wanted}|{lead.newest}|' /etc/systemd/system/{lead.app}.service")
        yield from run(f"systemctl daemon-reload && {lead.restart}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        return {
            "an empty file": f"touch {lead.wanted}; {lead.restart}",
            "an empty object": f"echo '{{}}' > {lead.wanted}; {lead.restart}",
            **{f"taking {path}": f"cp {path} {lead.wanted}; {lead.restart}" for path in lead.others},
        }
