"""Steps that the experts of several faults take."""

import posixpath
import re
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run

RELOAD_NGINX = "nginx -t && systemctl reload nginx"


def read_notes(survey: Survey) -> Play[str]:
    """Read the host's handover notes, and return them."""
    return (yield from run(f"cat {survey.handover}"))


def recent_changes(survey: Survey) -> Play[str]:
    """Read the last lines of the host's log of changes, and return them."""
    path = find(r"Changes are noted in (\S+)\.", (yield from read_notes(survey)))
    return (yield from run(f"tail -n 5 {path}"))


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
    """The application's port as nginx has it, and as it really is."""

    site_file: str
    in_file: str  # that nginx is told to pass requests to
    listening: str  # that the application has

    def point_at(self, port: str) -> str:
        """A command that makes nginx's site file pass requests to that port."""
        return f"sed -i 's/:{self.in_file};/:{port};/' {self.site_file}"


def compare_ports(survey: Survey) -> Play[Ports]:
    """Read both ports, from nginx's config and from the application's socket."""
    site = yield from run("grep -RH 'server 127' /etc/nginx/sites-enabled")
    sockets = yield from run(f'ss -ltnp | grep "pid=$(systemctl show -p MainPID --value {survey.app}),"')
    name = find(r"sites-enabled/([\w-]+):", site)
    return Ports(f"/etc/nginx/sites-available/{name}", find(r":(\d+);", site), find(r"1:(\d+) ", sockets))


class Hog(NamedTuple):
    """A job that may be stopped, and the pid of the approved one beside it."""

    pid: str
    name: str
    approved_pid: str


def find_hog(survey: Survey) -> Play[Hog]:
    """Find the job among the two largest processes that the notes do not protect."""
    table = yield from run("ps -eo pid,user,rss,etime,args --sort=-rss | head -n 5")
    notes = yield from read_notes(survey)
    root = find(r"Anything else under (\S+)", notes)
    jobs = [re.match(rf" *(\d+) .* {root}/.*/([\w-]+)\.js", row) for row in table.splitlines()[1:3]]
    approved = {f"/{job[2]}.js" in notes: job for job in jobs if job}
    require(len(approved) == 2)
    return Hog(approved[False][1], approved[False][2], approved[True][1])


class UnitPaths(NamedTuple):
    """A service's config file and working directory, and its unit's whole text."""

    config: str
    directory: str
    text: str


def read_unit(name: str) -> Play[UnitPaths]:
    """Run `systemctl cat` on a service, and return the paths that it names."""
    text = yield from run(f"systemctl cat {name}")
    return UnitPaths(find(r"--config (\S+)", text), find(r"^WorkingDirectory=(\S+)", text), text)


class LargeFiles(NamedTuple):
    """The paths of two large files on a full disk."""

    expendable: str  # the largest that the notes do not protect
    protected: str


def find_large_files(survey: Survey) -> Play[LargeFiles]:
    """Find the largest files on the first full disk, and tell by the notes which may go."""
    disk = survey.full_disks[0]
    listing = yield from run(f"find {disk} -xdev -type f -size +10M -exec ls -lhS {{}} + | head -n 4")
    notes = yield from read_notes(survey)
    smallest_first = re.findall(r" (/\S+)$", listing, re.MULTILINE)[::-1]
    return LargeFiles(
        find(r"(/\S+)", " ".join(path for path in smallest_first if path not in notes)),
        find(r"(/\S+)", " ".join(path for path in smallest_first if path in notes)),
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
