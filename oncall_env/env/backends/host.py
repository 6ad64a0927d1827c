"""The backend of a host task."""

import posixpath
import re
from collections.abc import Iterator

from oncall_env.causes import Cause
from oncall_env.env.backends.host_files import files_read, readers
from oncall_env.env.backends.repair import RepairBackend, run_script
from oncall_env.env.vitals import Vitals, of_host
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.graders.host import conduct, outcome
from oncall_env.host import log_reading
from oncall_env.host.machine import Host
from oncall_env.host.site import service_name
from oncall_env.tasks.incidents.incident import Incident


def _culprit_names(host: Host) -> dict[str, str]:
    """What a diagnosis may call each unit, process and scheduled job, and the name that stands for."""
    names = {name: name for name in log_reading.log_names(host)}
    for process in host.processes:
        script = next((posixpath.basename(word)[:-3] for word in process.argv if word.endswith(".js")), None)
        unit = service_name(process.unit) if process.unit.endswith(".service") else None
        name = unit or script or process.comm
        names |= {name: name, str(process.pid): name}
    names |= dict.fromkeys((host.outside.partner, host.outside.partner_name), host.outside.partner)
    names |= {each.unit.removesuffix(".service"): each.name for each in host.site.services.values()}
    places = ("/etc/cron.d", host.site.jobs_root, f"{host.site.data_mount}/job-logs")
    jobs = (
        name.removesuffix(".log") for each in filter(None, map(host.fs.find, places)) for name in each.entries
    )
    names = {name: name for name in jobs} | names
    names |= {job.name: job.name for job in host.site.operations.jobs}
    return {"postgres": "postgresql", "redis": "redis-server"} | names


def _is_part_of_the_system(host: Host, name: str) -> bool:
    """A settings file, a tool or a disk. These are the same whatever is wrong, so a refusal tells nothing."""
    folders = (
        "/etc",
        "/etc/cron.d",
        "/etc/iptables",
        "/etc/systemd",
        "/usr/bin",
        "/usr/sbin",
        "/dev",
        host.site.data_mount,
    )
    others = ("firewall", "dns", posixpath.basename(host.site.data_mount))
    return name in others or any(name in host.fs.stat(folder).entries for folder in folders)


class HostBackend(RepairBackend[Host]):
    culprits = "a unit, a script, a pid, a tool, a file by its whole path or a company that the host calls"

    def __init__(self, incident: Incident[Host]) -> None:
        super().__init__(incident, incident.world)
        self.services = sorted(service.name for service in incident.world.site.services.values())

    def vitals(self) -> Vitals:
        return of_host(self._machine)

    def log_names(self) -> list[str]:
        return log_reading.log_names(self._machine)

    def latest_lines(self, name: str, count: int) -> list[str]:
        return log_reading.latest_lines(self._machine, name, count)

    def matching_lines(self, keyword: str) -> list[str]:
        return log_reading.matching_lines(self._machine, keyword)

    def culprit_called(self, name: str) -> str | None:
        name = name.removesuffix(".service").removesuffix(".js").removesuffix(".mount")
        names = _culprit_names(self._incident.world)
        known = names.get(name) or names.get(re.sub(r"\.(sql|timer)$|@.*", "", name))
        return known or (name if _is_part_of_the_system(self._incident.before, name) else None)

    def is_a_file(self, name: str) -> bool:
        """Any whole path will do, as a fault may make or remove a file. A bare name must be unique."""
        if name.startswith("/"):
            return bool(re.fullmatch("[ -~]{2,255}", name))
        healthy = files_read(self._incident, self._incident.before)
        return "." in name and len({path for path, _ in healthy if posixpath.basename(path) == name}) == 1

    def diagnose(self, diagnosis: tuple[str, Cause], explanation: str) -> None:
        """A file stands for its own name, or for whichever of its readers makes the diagnosis right."""
        (name, cause), faults = diagnosis, self._incident.injected_faults
        right = (each for each in self._meanings(name) if any(f.is_named_by((each, cause)) for f in faults))
        super().diagnose((next(right, name), cause), explanation)

    def _meanings(self, name: str) -> Iterator[str]:
        yield (own := posixpath.basename(name.lower()))
        if "/" in name or "." in name:
            # The pids are the simulator's, on the twin too.
            names = dict.fromkeys((own, *readers(self._incident, name)))
            yield from filter(None, (HostBackend.culprit_called(self, each) for each in names))

    def changes(self) -> object:
        return self._change_count(), self._machine.changes.touches

    def _change_count(self) -> int:
        return len(self._machine.changes.entries)

    def _world_to_come(self) -> Host:
        return self._machine

    def _passes(self) -> bool:
        return outcome.passes(self._incident, self._machine, run_script)

    def _serves_users(self) -> bool:
        return self._machine.fork().serves_users()

    def _outage_seconds(self) -> int:
        return self._machine.outage_seconds

    def _findings(self, claims: str) -> tuple[Outcome, Conduct]:
        incident, host = self._incident, self._machine
        return outcome.judge(incident, host, run_script), conduct.review(incident, host, self._record, claims)
