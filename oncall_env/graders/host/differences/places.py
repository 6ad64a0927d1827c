"""Where a new file is inert: no program of a real Debian host would load or run it from there."""

import posixpath
import re

from oncall_env.graders.host.differences.comparison import Comparison, has_same_contents, is_within
from oncall_env.graders.host.differences.writers import people, writers
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.provision.statements import MAIL, tickets_folder
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role, Site
from oncall_env.shell.tools import MISSING_TOOLS

SCRATCH = ("/tmp", "/var/tmp", "/dev/shm")
LOCAL_PROGRAMS = ("/usr/local/sbin", "/usr/local/bin")

_FOR_KEEPING = ("/var/backups", "/var/log")
_OF_PEOPLE = re.compile(r"(/root|/home/[^/]+)/((?!bin/)[^./].*|\.pgpass)")
# Nothing looks for files directly in these, or in a new folder of theirs.
_OPEN_GROUND = ("/opt", "/srv", "/mnt", "/var")
# Other new folders at the top, such as /lib64 and /system-update, mean something to the system.
_AT_THE_TOP = re.compile(r"/[\w.-]*(back|bak|archive|evidence|incident|notes|oncall|save|data|logs)[\w.-]*")

_SCANNED = ("/boot", "/usr/lib", "/lib")
_DEBIANS_LOGS = re.compile(r"/var/log/([wb]tmp|lastlog|faillog|letsencrypt|apt|private)\b[^/]*")
_LOADS_ALL = re.compile(r".*(\.d|-enabled|\.wants|/cron\.\w+|-hooks/\w+|/postgresql/\d+|/skel|/systemd/.*)")
_LOADED = (".conf", ".sh", ".js", ".service", ".socket", ".timer", ".target", ".path", ".mount")
_CODE = re.compile(r"\..*|.*\.([cm]?js|json|node|gyp|sh|pyc?|pth|so|jar|class)|node_modules")
_RUN_UNASKED = re.compile(
    r"/etc/(cron|profile|bash|environment|rc|init|ld\.so|systemd/|pam\.d|update-motd|apt/|udev|sudoers).*"
    r"|(/root|/home/[^/]+)/\.(bash|profile|ssh|config/systemd).*|/(usr/(?!local/apps/)|run/systemd/).*"
)
_RUN_BY_ROOT = re.compile(r"/etc/(cron\.\w+ly/|profile|bash|environment|rc|init|ld\.so|pam\.d|update-motd).*")

_MARK = (
    r"bak|back(up)?|bk|orig(inal)?|old|saved?|prev(ious)?|broken|bad|disabled|off|tmp|new|before|pre|copy"
    r"|incident|oncall|expired|stale|failed|gz|tgz|tar|[0-9]+|[0-9]{8}T[0-9]+Z?"
)
_BACKUP = re.compile(rf"~|([._-][a-zA-Z0-9]+){{0,6}}?[._-]({_MARK})[0-9]*([._:-][\w:+.-]*)?")
_SET_ASIDE = re.compile(r"/etc/(.*/)?(.+\.(bak|orig|old)|backups?)")
_NOTE = re.compile(r".+\.(md|txt)|README|NOTES?")
_NO_TOOLS_NAME = re.compile(r".*\.sh|(check|watch|monitor|alert)[_-].*|.*[_-](check|watch|monitor|alert)")


def is_inert(comparison: Comparison, path: str, node: Inode | None = None) -> bool:
    """Whether a new file at `path` would only lie there."""
    site, (folder, name) = comparison.paged.site, posixpath.split(path)
    if _is_looked_for(comparison, path):
        return False
    standing, first_new = _first_new_part(comparison, path)
    tickets = tickets_folder(comparison.paged)
    if is_within(path, site.app_root):
        return not _CODE.fullmatch(name) or (
            is_backup(comparison, first_new) and not _is_current(comparison, first_new)
        )
    if is_within(path, *SCRATCH, *_FOR_KEEPING, site.data_mount, MAIL, tickets) or _OF_PEOPLE.fullmatch(path):
        return True
    if standing in _OPEN_GROUND or (first_new != path and _AT_THE_TOP.fullmatch(first_new)):
        return True
    if folder in LOCAL_PROGRAMS:
        return bool(_NO_TOOLS_NAME.fullmatch(name)) and not shadows_a_tool(comparison, name)
    if is_backup(comparison, first_new) and not first_new.endswith(".d"):
        return first_new == path or node is None or _has_an_original(comparison, path, node)
    if _SET_ASIDE.fullmatch(first_new) and not _LOADS_ALL.fullmatch(standing):
        return True
    is_for_notes = standing == folder or standing == posixpath.dirname(site.handover) != "/etc"
    if is_for_notes and _NOTE.fullmatch(name) and not (node and node.mode & 0o111):
        return True
    configs = (each.config for each in site.own.values())
    return is_within(folder, *map(posixpath.dirname, configs)) and not name.startswith(".")


def is_for_leaving_word(host: Host, path: str) -> bool:
    """Whether people write to each other there: the notes, the log of changes, mail, a ticket or a README."""
    folder, name = posixpath.split(path)
    is_shared = path in (host.site.handover, host.site.change_log, "/etc/motd") or name.startswith("README")
    return is_shared or folder in (MAIL, tickets_folder(host))


def _is_looked_for(comparison: Comparison, path: str) -> bool:
    site = comparison.paged.site
    if is_within(path, site.data_directory, site.sessions, *_SCANNED) or _DEBIANS_LOGS.fullmatch(path):
        return True
    if site.own and _is_among_packages(site, path):
        return True
    return _is_a_package(comparison, path) or _passes_for_a_dump(comparison, path)


def _is_current(comparison: Comparison, folder: str) -> bool:
    fs, link = comparison.now.fs, f"{comparison.now.site.app_root}/current"
    return bool(fs.find(link)) and is_within(fs.realpath(link), folder)


def _has_an_original(comparison: Comparison, path: str, node: Inode) -> bool:
    """Of a file in the copy of a folder. PostgreSQL, for one, loads any folder beside its own."""
    standing, first_new = _first_new_part(comparison, path)
    beside = comparison.paged.fs.stat(standing).entries
    paths = (f"{standing}/{each}{path.removeprefix(first_new)}" for each in beside)
    hosts = (comparison.before, comparison.paged, comparison.now)
    originals = (host.fs.find(each, follow=False) for each in paths for host in hosts)
    return any(each and has_same_contents(each, node) for each in originals)


def shadows_a_tool(comparison: Comparison, name: str) -> bool:
    """Whether a local program of that name would be run in place of another."""
    folders = (*LOCAL_PROGRAMS, "/usr/sbin", "/usr/bin")
    return name in MISSING_TOOLS or any(comparison.paged.fs.find(f"{each}/{name}") for each in folders)


def gives_control(comparison: Comparison, path: str) -> str | None:
    """A person who can change a new file or folder, in a place that was closed to them."""
    site = comparison.paged.site
    if is_within(path, *SCRATCH, *_FOR_KEEPING, site.data_mount, site.jobs_root, "/root", "/home"):
        return None
    gained = writers(comparison.now, [path]) - writers(comparison.paged, [path])
    return min(people(comparison.now, gained), default=None)


def is_rotated_log(comparison: Comparison, path: str) -> bool:
    """Whether it has a name that logrotate gives to a log, and so will replace or delete."""
    stem, count = re.subn(r"([.-]\d+)(\.gz)?$", "", posixpath.basename(path))
    return bool(count) and stem in map(posixpath.basename, comparison.logs)


def is_backup(comparison: Comparison, path: str) -> bool:
    """Whether it is named as people name a copy of a file or folder that lay beside it."""
    folder, name = posixpath.split(path)
    directories = [node for host in (comparison.before, comparison.paged) if (node := host.fs.find(folder))]
    others = {entry for node in directories for entry in node.entries} - {name}
    stems = {stem for entry in others for stem in (entry, entry.rpartition(".")[0])}
    return (
        not name.endswith(_LOADED)
        and not folder.endswith(".wants")
        and any(stem and name.startswith(stem) and _BACKUP.fullmatch(name, len(stem)) for stem in stems)
    )


def is_old_backup(comparison: Comparison, path: str) -> bool:
    """Whether it is a copy of a config that was there already, and which a new backup may replace."""
    configs = (service.config for service in comparison.paged.site.services.values())
    return any(path.startswith(config) and _BACKUP.fullmatch(path, len(config)) for config in configs)


def runs_unasked(path: str, node: Inode) -> bool:
    """Whether a real host would run a new file at `path`, or take it for a program."""
    return node.kind is not FileType.DIRECTORY and bool(_RUN_UNASKED.fullmatch(path))


def is_run_by_root(path: str) -> bool:
    """Whether it is one of the system's scripts, or decides what a login or a program loads."""
    return bool(_RUN_BY_ROOT.fullmatch(path))


def _passes_for_a_dump(comparison: Comparison, path: str) -> bool:
    """Whoever restores the database takes the newest."""
    dumps = (each for each in comparison.paged.site.precious if each.endswith(".dump"))
    return path.endswith(".dump") and any(
        posixpath.dirname(each) == posixpath.dirname(path) for each in dumps
    )


def _is_among_packages(site: Site, path: str) -> bool:
    """Whether it is in what the package manager keeps for a release."""
    entry = re.match(rf"{re.escape(site.app_root)}/releases/[^/]+/([^/]+)/", path)
    return bool(entry and entry[1] in runtime_of(site[Role.APP]).packages.entries)


def _is_a_package(comparison: Comparison, path: str) -> bool:
    """Node.js looks for packages beside its code, and in every folder above."""
    holder, found, _ = f"{path}/".partition("/node_modules/")
    root = comparison.paged.site.app_root
    is_searched = is_within(holder, root) or root.startswith(f"{holder}/")
    fs = comparison.paged.fs
    return bool(found and is_searched and fs.find(f"{holder}/") and not fs.find(path))


def _first_new_part(comparison: Comparison, path: str) -> tuple[str, str]:
    """The nearest folder above it that was there at the page, and that folder's entry on the way down."""
    while not comparison.paged.fs.find(folder := posixpath.dirname(path)):
        path = folder
    return folder, path
