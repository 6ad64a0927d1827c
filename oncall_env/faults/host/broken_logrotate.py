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
from oncall_env.host.provision.history import ROTATION_STATE
from oncall_env.host.site import Role

# Each makes logrotate skip the rule. A word that it does not know, such as `compres`, would only be ignored.
_BAD_LINES = Pool(("delay-compress", "maxsize 1 GB", "rotate four"), ("minsize 10m", "maxage 30d"))


class BrokenLogrotate(PlannedFault):
    """A log has not been rotated for months, because its rule has an error, and has filled the disk."""

    task_id = "broken_logrotate"
    cause = Cause.DISK_FULL
    pages = (Page.TIMEOUTS,)
    commands = 14

    def inject(self, scene: Scene) -> Injection:
        host = scene.host
        service = host.site[scene.draw.choice([Role.BACKEND, Role.WORKER])]
        rule, bad_line = f"/etc/logrotate.d/{service.name}", scene.draw.pick(_BAD_LINES)
        text = host.fs.text(rule).replace("}", f"\t{bad_line}\n}}")
        broken = host.clock.now - 300 * DAY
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
            Fact("what was wrong with its rule", rf"{service.name}:\d+ \w|{bad_line}$"),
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
        yield from run(f"cat {rule}")
        mend, clear = f"sed -i {line}d {rule}", f"truncate -s 0 {log}"
        return Plan(
            name,
            f"Line {line} of {rule} kept {log} from being rotated, until it filled the disk.",
            repair=f"{mend} && {clear}",
            other_repair=f"sed -i '{line}s/^/#/' {rule}; rm {log}; systemctl restart {name}",
            wrong_repairs={
                "clearing it once": clear,
                "only mending the rule": mend,
                "removing the rule": f"rm {rule}; {clear}",
            },
        )
