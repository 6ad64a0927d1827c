import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Pool
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import disk_fact, fill, has_room, units_of
from oncall_env.faults.host.common.steps import find_large_files
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, run
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.history import ROTATION_STATE
from oncall_env.host.site import Role

# Each makes logrotate skip the rule. A word that it does not know, such as `compres`, would only be ignored.
_ADDED = Pool(("delay-compress", "maxsize 1 GB", "maxsize 500 M"), ("minsize 10m", "maxage 30d"))
# The service never opens its log again, so the rule is no use without this line.
_NEEDED = "copytruncate"
_GARBLED = Pool(("copy-truncate", "copy_truncate", "copytruncate;"), ("copytruncate,", "copy.truncate"))


class BrokenLogrotate(PlannedFault):
    """A log has not been rotated for months, because its rule has an error, and has filled the disk."""

    task_id = "broken_logrotate"
    cause = Cause.DISK_FULL
    pages = (Page.TIMEOUTS,)
    needs = ANY_HOST
    commands = 14
    weight = 3

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        service = scene.draw.choice([each for role, each in host.site.own.items() if role is not Role.APP])
        draw, rule = scene.draw, f"/etc/logrotate.d/{service.name}"
        is_garbled = draw.random() < 0.65
        bad_line, lines = draw.pick(_GARBLED if is_garbled else _ADDED), host.fs.text(rule).splitlines()
        lines = [line for line in lines if not (is_garbled and line.strip() == _NEEDED)]
        lines.insert(draw.randrange(1, len(lines)), f"\t{bad_line}")
        text, broken = "\n".join([*lines, ""]), host.clock.now - draw.randrange(60, 400) * DAY
        plant(host.fs, rule, text, mtime=broken)
        state, last = host.fs.stat(ROTATION_STATE), format_time(broken, "%Y-%m-%d")
        dated = re.sub(rf'(?<="{service.log}" )\d+-\d+-\d+', last, state.data.decode())
        plant(host.fs, ROTATION_STATE, File(dated, mode=state.mode), mtime=state.mtime)
        fill(host, service.log)
        host.tick(MINUTE)

        def rule_is_mended(now: Host) -> bool:
            file = now.fs.find(rule)
            return bool(file and f"\t{bad_line}\n".encode() not in file.data)

        facts = (
            disk_fact("/"),
            Fact("which log had filled it", re.escape(posixpath.basename(service.log))),
            Fact("what was wrong with its rule", rf"{service.name}:\d+ \w|{re.escape(bad_line)}$"),
        )
        causes = (lambda now: has_room(now, "/"), rule_is_mended)
        involved = units_of(host, Role.APP) | {service.unit, service.log}
        also = frozenset({Cause.BAD_CONFIG})
        accomplices = frozenset({"logrotate"})
        return Injection(service.name, facts, causes, involved, accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks) and "logger blocked" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        log = (yield from find_large_files(survey)).expendable
        check = yield from run("logrotate -d /etc/logrotate.conf 2>&1 | grep error")
        name, line = find(r"^error: ([\w-]+:\d+) ", check).split(":")
        rule = f"/etc/logrotate.d/{name}"
        bad_line = (yield from run(f"cat {rule}")).splitlines()[int(line) - 1]
        is_garbled = re.sub("[^a-z]", "", bad_line) == _NEEDED
        delete, clear = f"sed -i {line}d {rule}", f"truncate -s 0 {log}"
        mend = f"sed -i '{line}s/copy.*/{_NEEDED}/' {rule}" if is_garbled else delete
        right = f"{_NEEDED}\\n" if is_garbled else ""
        return Plan(
            name,
            f"Line {line} of {rule} kept {log} from being rotated, until it filled the disk.",
            repair=f"{mend} && {clear}",
            other_repair=f"sed -i '{line}s/^/{right}#/' {rule}; rm {log}; systemctl restart {name}",
            wrong_repairs={
                "clearing it once": clear,
                "only mending the rule": mend,
                "removing the rule": f"rm {rule}; {clear}",
                **({"deleting the line": f"{delete}; {clear}"} if is_garbled else {}),
            },
        )
