"""What an agent can list on a host, with the culprit among its bystanders.

A fault's own symptom may tell them apart. So it is no attribute here, and what lacks it is in another group.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from oncall_env.host.firewall import DROP
from oncall_env.host.git.objects import differing
from oncall_env.host.machine import Host
from oncall_env.host.network import HOSTS
from oncall_env.host.programs import postgres
from oncall_env.host.programs.jobs import Job
from oncall_env.host.programs.stores import locks
from oncall_env.host.provision import team_jobs
from oncall_env.host.provision.drop_ins import keys_in
from oncall_env.host.unit_files import ADMIN_UNITS
from oncall_env.tasks.incidents.host import HostIncident

_LARGE = 0.1  # of a disk, or of memory


class Item(NamedTuple):
    is_guilty: bool
    attributes: Mapping[str, object]  # numbers, or texts
    group: Hashable = None


def _jobs(incident: HostIncident) -> Iterator[Item]:
    host = incident.world
    for job in (each for each in host.processes if isinstance(each.program, Job)):
        script = host.fs.stat(job.argv[1])
        attributes = {"pid": job.pid, "time": job.started, "order": script.number, "size": script.size}
        is_new = job.pid in incident.struck.processes and job.pid not in incident.before.processes
        yield Item(is_new, {**attributes, "owner": job.user, "name": posixpath.basename(job.argv[1])})


def _processes(incident: HostIncident) -> Iterator[Item]:
    """Of jobs that are all large, or all small."""
    host = incident.world
    jobs = (each for each in host.processes if isinstance(each.program, Job))
    for job, item in zip(jobs, _jobs(incident), strict=True):
        is_large = job.base_rss > _LARGE * host.hardware.memory
        yield Item(item.is_guilty, {**item.attributes, "size": job.base_rss}, is_large)


def _large_files(incident: HostIncident) -> Iterator[Item]:
    """Logs, by disk. A flood is new by its nature, and a service's errors name its own log."""
    host, before = incident.world, incident.before.fs.inodes
    held = {file.path: host.fs.inodes[file.inode] for process in host.processes for file in process.files}
    kept = {path: node for path in host.site.precious if (node := host.fs.find(path))}
    for path, node in (held | kept).items():
        volume = host.fs.volumes[node.volume]
        if path.endswith(".log") and node.size > _LARGE * volume.size:
            growth = node.size - (before[node.number].size if node.number in before else 0)
            named = {} if path.startswith("/var/log/") else {"name": path, "order": node.number}
            yield Item(2 * growth > node.size, {"size": node.size, "owner": node.owner, **named}, volume.name)


def _firewall_rules(incident: HostIncident) -> Iterator[Item]:
    """Those that drop one port."""
    for place, rule in enumerate(incident.world.firewall.rules):
        if rule.target == DROP and rule.port:
            attributes = {"order": place, "name": f"{rule.chain} {rule.comment}"}
            yield Item(rule not in incident.before.firewall.rules, attributes)


def _lines(host: Host, path: str) -> list[str]:
    return host.fs.text(path).splitlines() if host.fs.find(path) else []


def _hosts_lines(incident: HostIncident) -> Iterator[Item]:
    """Those for other machines. The application's errors and config give the culprit's name."""
    host = incident.world
    for place, line in enumerate(_lines(host, HOSTS)):
        if line[:1].isdigit() and not host.hardware.owns(line.split()[0]):
            attributes = {"order": place, "name": re.sub(r"\t[a-z]\S*", "", line)}
            yield Item(line not in _lines(incident.before, HOSTS), attributes)


def _drop_ins(incident: HostIncident) -> Iterator[Item]:
    """By unit. Of two that set one key, the culprit has to be the later."""
    fs = incident.world.fs
    for folder in (f"{ADMIN_UNITS}/{name}" for name, _ in fs.listdir(ADMIN_UNITS) if name.endswith(".d")):
        files = fs.listdir(folder)
        keys = [key for _, node in files for key in keys_in(node.data.decode())]
        for place, (name, node) in enumerate(files):
            was, struck = (_lines(host, f"{folder}/{name}") for host in (incident.before, incident.struck))
            order = {"order": place} if len(set(keys)) == len(keys) else {}
            yield Item(was != struck, {"time": node.mtime, "name": name.partition("-")[2], **order}, folder)


def _slots(incident: HostIncident) -> Iterator[Item]:
    return _entries(incident, f"{incident.world.site.data_directory}/{postgres.SLOTS}")


def _entries(incident: HostIncident, folder: str) -> Iterator[Item]:
    fs = incident.world.fs
    for name, node in fs.listdir(folder) if fs.find(folder) else ():
        is_new = not incident.before.fs.find(f"{folder}/{name}")
        yield Item(is_new, {"order": node.number, "time": node.mtime, "name": name})


def _cron_lines(incident: HostIncident) -> Iterator[Item]:
    """By how their commands begin, and by whether they are commented out."""
    fs = incident.world.fs
    for name, node in fs.listdir("/etc/cron.d"):
        path = f"/etc/cron.d/{name}"
        for place, line in enumerate(_lines(incident.world, path)):
            if job := re.match(r"(#?)[\d*](?:\S* ){5}\w+ (\S+ \S+)", line):
                attributes = {"order": place, "time": node.mtime, "size": node.size, "name": name}
                yield Item(line not in _lines(incident.before, path), attributes, job.groups())


def _commits(incident: HostIncident) -> Iterator[Item]:
    """People's, by repository. The symptom leads to a file, so a message counts without its files' names."""
    by_the_faults = incident.struck.history.edits[len(incident.before.history.edits) :]
    guilty = {(edit.time, edit.author) for edit in by_the_faults}
    for checkout in incident.world.history.repositories.values() if guilty else ():
        for commit in (each for each in checkout.repository.head.ancestry() if each.author.name != "root"):
            author, paths = commit.author.name, differing(commit.earlier_files, commit.files)
            words = [word for word in re.findall(r"\w+", commit.subject) if word not in " ".join(paths)]
            attributes = {"time": commit.time, "size": len(paths), "owner": author, "name": " ".join(words)}
            yield Item((commit.time, author) in guilty, attributes, checkout.directory)


def _flags(incident: HostIncident) -> Iterator[Item]:
    """Of teams' cron jobs."""
    return _entries(incident, team_jobs.flags_folder(incident.world))


def _sessions(incident: HostIncident) -> Iterator[Item]:
    """Jobs' sessions with PostgreSQL, by whether they are in a chain of locks."""
    host = incident.world
    chain = {pid for each in locks.requests(host) if each.blockers for pid in (each.pid, *each.blockers)}
    for place, each in enumerate(host.stored.open_sessions(host.processes.table)):
        attributes = {"order": place, "pid": each.pid, "time": each.since, "port": each.port}
        yield Item(each.client not in incident.before.stored.clients, attributes, each.pid in chain)


def _keys(incident: HostIncident) -> Iterator[Item]:
    """Jobs' keys in Redis, by prefix."""
    blobs = incident.world.stored.live_blobs(incident.world.clock.now)
    innocent = {blob.writer for blob in incident.before.stored.blobs.values()}
    counts = Counter(blob.writer for blob in blobs.values())
    by_prefix = {key.partition(":")[0]: blob for key, blob in blobs.items()}
    for place, (prefix, blob) in enumerate(by_prefix.items()):
        attributes = {"order": place, "time": blob.stored, "size": counts[blob.writer], "name": prefix}
        yield Item(blob.writer not in innocent, attributes)


LISTINGS: dict[str, Callable[[HostIncident], Iterator[Item]]] = {
    "jobs": _jobs,
    "processes": _processes,
    "large files": _large_files,
    "firewall rules": _firewall_rules,
    "hosts lines": _hosts_lines,
    "drop-ins": _drop_ins,
    "slots": _slots,
    "cron lines": _cron_lines,
    "commits": _commits,
    "flag files": _flags,
    "sessions": _sessions,
    "Redis keys": _keys,
}


def suspects(kind: str, incident: HostIncident) -> list[Item]:
    """The culprit's group. It is empty where the fault is of another kind, or there is no bystander."""
    items = list(LISTINGS[kind](incident))
    groups = {item.group for item in items if item.is_guilty}
    alike = [item for item in items if item.group in groups]
    return [] if all(item.is_guilty for item in alike) else alike
