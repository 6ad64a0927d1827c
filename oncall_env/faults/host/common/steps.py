"""Steps that the experts of several faults take."""

import posixpath
import re
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.records import places_of_jobs, read_records
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.programs.nginx import NGINX
from oncall_env.host.runtimes import RUNTIMES, Runtime

RELOAD_NGINX = NGINX.reload  # `survey.proxy.reload` is that of any proxy


def read_notes(survey: Survey) -> Play[str]:
    """Read the host's handover notes, and return them."""
    return (yield from run(f"cat {survey.handover}"))


def recent_changes(survey: Survey) -> Play[str]:
    """Read the last lines of the host's log of changes, and return them."""
    path = find(r"[Cc]hanges\b.* in (/\S+\.log)", (yield from read_notes(survey)))
    return (yield from run(f"tail -n 12 {path}"))


def status_below(survey: Survey) -> Play[str]:
    """Return `systemctl status` of the services that are down, other than the application."""
    units = " ".join(survey.units[name] for name in survey.down_below)
    return (yield from run(f"systemctl status {units} -n 8 -l --no-pager"))


def database_failure(survey: Survey) -> Play[str]:
    """Return the journal of PostgreSQL's instance, which repeats the server's log if it fails to start."""
    return (yield from run(f"journalctl -u {survey.units['postgresql']} -n 30 -o cat"))


def override(unit: str, setting: str) -> str:
    """A command that gives a service one setting, in a drop-in that wins over any other."""
    folder = f"/etc/systemd/system/{unit}.service.d"
    write = f"printf '[Service]\\n{setting}\\n' > {folder}/zz-override.conf"
    return f"mkdir -p {folder} && {write} && systemctl daemon-reload"


def file_that_sets(pattern: str, unit_text: str) -> str:
    """In the output of `systemctl cat`, the path of the last file with a line that matches."""
    files = re.findall(r"^# (/\S+)\n((?:(?!# /).*\n?)*)", unit_text, re.MULTILINE)
    return find(r"(/\S+)", " ".join(path for path, text in files if re.search(pattern, text, re.MULTILINE)))


def previous_release(current: str) -> Play[str]:
    """Find the directory of the release before the one that the link `current` points at."""
    folder = f"{posixpath.dirname(current)}/releases"
    listing = yield from run(f"readlink {current}; ls {folder}")
    earlier = [name for name in listing.split()[1:] if name < find(r"/releases/(\S+)", listing)]
    require(earlier)
    return f"{folder}/{earlier[-1]}"


class Ports(NamedTuple):
    """The application's port as the proxy has it, and as it really is."""

    site_file: str
    in_file: str  # that the proxy is told to pass requests to
    listening: str  # that the application has

    def point_at(self, port: str) -> str:
        """A command that makes the proxy's file pass requests to that port."""
        return f"sed -i 's/:{self.in_file}\\b/:{port}/' {self.site_file}"


def compare_ports(survey: Survey) -> Play[Ports]:
    """Read both ports, from the proxy's config and from the application's socket."""
    site = yield from run(f"grep -HE '^\\s*(server|proxy_pass) .*:[0-9]' {survey.proxy.config_files}")
    sockets = yield from run(f'ss -ltnp | grep "pid=$(systemctl show -p MainPID --value {survey.app}),"')
    return Ports(find(r"^(/\S+?):", site), find(r"\w:(\d+)", site), find(r"1:(\d+) ", sockets))


class Hog(NamedTuple):
    """A job that may be stopped, and the pid of an approved one beside it."""

    pid: str
    name: str
    approved_pid: str


def find_hog(survey: Survey) -> Play[Hog]:
    """Find the job among the largest processes that its owner lets us stop."""
    table = yield from run("ps -eo pid,user,rss,etime,args --sort=-rss | head -n 5")
    rows = re.findall(r"^ *(\d+) +\S+ +(\d+) .*/([\w-]+)/\3\.js", table, re.MULTILINE)
    pids = {name: pid for pid, size, name in rows if 3 * int(size) > int(rows[0][1])}
    require(len(pids) > 1)
    notes = yield from read_notes(survey)
    kept = (yield from read_records(notes, list(pids), places_of_jobs(notes))).kept
    name = find(r"(\S+)", " ".join(each for each in pids if each not in kept))
    return Hog(pids[name], name, find(r"(\d+)", " ".join(pids[each] for each in pids if each in kept)))


class UnitPaths(NamedTuple):
    """A service's config file and working directory, its unit's whole text, and its runtime."""

    config: str
    directory: str
    text: str
    runtime: Runtime


def read_unit(name: str) -> Play[UnitPaths]:
    """Run `systemctl cat` on a service, and return the paths that it names."""
    text = yield from run(f"systemctl cat {name}")
    for runtime in RUNTIMES.values():
        if config := runtime.config_in(text):
            return UnitPaths(config, find(r"^WorkingDirectory=(\S+)", text), text, runtime)
    raise Stumped(name)


def config_of(name: str) -> str:
    """Shell words for the path of a service's config, for a command line that has not read its unit."""
    options = "|".join(dict.fromkeys(each.config_option for each in RUNTIMES.values()))
    return f"$(systemctl cat {name} | sed -nE 's#.*({options})(/[^ ]+).*#\\2#p' | tail -n 1)"


class LargeFiles(NamedTuple):
    """The paths of two large files on a full disk."""

    expendable: str  # the largest that need not be kept
    protected: str


def subject_of(path: str) -> str:
    """Owners speak of a job's log by the job's name."""
    return posixpath.basename(path).removesuffix(".log") if "/job-logs/" in path else path


def find_large_files(survey: Survey) -> Play[LargeFiles]:
    """Find the largest files on the first full disk, and tell by their owners' word which may go."""
    disk = survey.full_disks[0]
    listing = yield from run(f"find {disk} -xdev -type f -size +10M -exec ls -lhS {{}} + | head -n 4")
    notes = yield from read_notes(survey)
    paths = {subject_of(path): path for path in re.findall(r" (/\S+)$", listing, re.MULTILINE)[::-1]}
    places = [
        f"{posixpath.dirname(path)}/README*" for path in paths.values() if path.endswith((".log", ".dump"))
    ]
    if any(subject != path for subject, path in paths.items()):
        places += places_of_jobs(notes)
    kept = (yield from read_records(notes, list(paths), list(dict.fromkeys(places)))).kept
    return LargeFiles(
        find(r"(/\S+)", " ".join(path for subject, path in paths.items() if subject not in kept)),
        find(r"(/\S+)", " ".join(path for subject, path in paths.items() if subject in kept)),
    )


class Suspect(NamedTuple):
    """A process that runs a one-off job."""

    pid: str
    parent: str
    unit: str
    name: str


def inspect_job(pid: str) -> Play[Suspect]:
    """Look a pid up with `ps`, and return its parent, unit and script's name."""
    row = find(r"^\s*(\d.*)", (yield from run(f"ps -ww -o pid,ppid,unit:40,user,etime,args -p {pid}")))
    _, parent, unit, *_ = row.split()
    return Suspect(pid, parent, unit, find(r"([\w-]+)\.js", row))


def how_to_stop(job: Suspect) -> Play[str]:
    """Find what would start a job again, and return the command that ends it for good."""
    if not job.unit.endswith(".service"):
        if job.parent == "1":
            return f"kill {job.pid}"
        yield from run(f"ps -o pid,user,args -p {job.parent}")
        return f"kill {job.parent} {job.pid}"
    state, stop = (yield from run(f"systemctl is-enabled {job.unit}")), f"systemctl stop {job.unit}"
    if "enabled" in state:
        return f"systemctl disable --now {job.unit}"
    if "transient" in state:
        return stop
    schedule = find(r"^(/\S+?):", (yield from run(f"grep -r {job.unit} /etc/cron.d")))
    return f"sed -i '/{job.unit}/s/^/#/' {schedule} && {stop}"
