"""Reading systemd's unit files, with their drop-ins and templates."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from oncall_env.host.inodes import FileType, Inode, settings_of
from oncall_env.host.tree import Tree
from oncall_env.host.unit_keys import is_known
from oncall_env.host.unit_values import TIMER_KEYS, complaint_about, memory_size, time_span

ADMIN_UNITS = "/etc/systemd/system"
TRANSIENT_UNITS = "/run/systemd/transient"
GENERATED_UNITS = "/run/systemd/generator"
VENDOR_UNITS = "/lib/systemd/system"
RUNTIME_UNITS = "/run/systemd/system"
DROP_IN_PATH = (ADMIN_UNITS, RUNTIME_UNITS)  # of two files with one name, the later wins, as set-property's
UNIT_PATH = (TRANSIENT_UNITS, ADMIN_UNITS, RUNTIME_UNITS, GENERATED_UNITS, VENDOR_UNITS)
BOOT_TARGET, TIMERS_TARGET = "multi-user.target", "timers.target"
STARTABLE = (".service", ".timer")
WANTED_AT_BOOT = f"{ADMIN_UNITS}/{BOOT_TARGET}.wants"

_LISTS = re.compile(
    r"After|Before|Requires|BindsTo|PartOf|Wants|WantedBy|Conflicts|ReloadPropagatedFrom|RequiresMountsFor"
    r"|Documentation|Environment(File)?|Exec(Start|Stop|Reload)\w*|Condition\w+|Assert\w+|On\w+|Listen\w+"
)
_OLDER_NAMES = {"StartLimitInterval": "StartLimitIntervalSec"}
_MOST_VALUES = 50  # of one key, in a unit
_MOST_CALENDARS = 4
_PATH_CHECKS: dict[str, Callable[[Inode], bool]] = {
    "PathExists": lambda node: True,
    "PathIsDirectory": lambda node: node.kind is FileType.DIRECTORY,
    "FileNotEmpty": lambda node: node.kind is FileType.FILE and node.size > 0,
}

Source = tuple[str, Inode]
Listing = Mapping[str, Collection[str]]  # the names in each folder of units


class ExecLine(NamedTuple):
    """The command of an Exec setting, and what the signs before it say."""

    argv: tuple[str, ...]
    may_fail: bool  # `-`
    is_privileged: bool  # `+` or `!`, which set User= aside


class UnitFile(NamedTuple):
    """A unit's settings, merged from its file and its drop-ins."""

    name: str
    sources: tuple[Source, ...]  # the main file, then its drop-ins
    settings: Mapping[str, tuple[str, ...]]
    complaints: tuple[str, ...]  # about lines that were ignored

    @property
    def path(self) -> str:
        return self.sources[0][0]

    @property
    def masked(self) -> bool:
        return self.sources[0][1].kind is FileType.DEVICE or not self.sources[0][1].size

    @property
    def title(self) -> str:
        return f"{self.name} - {self.get('Description')}" if "Description" in self.settings else self.name

    @property
    def type(self) -> str:
        """A service's Type=."""
        kind = self.get("Type", "simple" if "ExecStart" in self.settings else "oneshot")
        return {"idle": "simple", "dbus": "notify"}.get(kind, kind)

    @property
    def triggers(self) -> str:
        """The unit that a timer starts."""
        return self.get("Unit", f"{self.name.rpartition('.')[0]}.service")

    @property
    def boot_link(self) -> str:
        """The link that enables it. Any other target is taken for the one that a boot ends in."""
        target = TIMERS_TARGET if TIMERS_TARGET in self.words("WantedBy") else BOOT_TARGET
        return f"{ADMIN_UNITS}/{target}.wants/{self.name}"

    @property
    def flaw(self) -> str | None:
        """Why systemd refuses to load it."""
        if len(self.settings.get("OnCalendar", ())) > _MOST_CALENDARS:
            return f"More than {_MOST_CALENDARS} OnCalendar= settings are unsupported."
        if self.name.endswith(".timer"):
            return None if self.settings.keys() & TIMER_KEYS else "Timer unit lacks value setting."
        starts = len(self.commands("ExecStart"))
        if not starts and not self.get("ExecStop"):
            return "Service has no ExecStart=, ExecStop=, or SuccessAction=."
        if self.type != "oneshot" and starts != 1:
            count = "more than one" if starts else "no"
            return f"Service has {count} ExecStart= setting, which is only allowed for Type=oneshot services."
        if self.type == "oneshot" and self.get("Restart") in ("always", "on-success"):
            return (
                "Service has Restart= set to either always or on-success, "
                "which isn't allowed for Type=oneshot services."
            )
        return None

    def get(self, key: str, default: str = "") -> str:
        values = self.settings.get(key)
        return values[-1] if values else default

    def words(self, key: str) -> list[str]:
        return [word for value in self.settings.get(key, ()) for word in _split(value)]

    def flag(self, key: str) -> bool:
        return self.get(key).lower() in ("1", "yes", "true", "on")

    def number(self, key: str, default: int) -> int:
        return int(value) if re.fullmatch(r"-?\d{1,9}", value := self.get(key), re.ASCII) else default

    def seconds(self, key: str, default: int) -> int:
        span = time_span(self.get(key))
        return default if span is None else span

    def timeout(self, step: str, default: int) -> int:
        """For `Start` or `Stop`, in seconds; 0 for none."""
        key = f"Timeout{step}Sec" if f"Timeout{step}Sec" in self.settings else "TimeoutSec"
        return 0 if self.get(key) == "infinity" else self.seconds(key, default)

    def memory_max(self, total: int) -> int:
        """In bytes; 0 for no limit."""
        return memory_size(self.get("MemoryMax"), total)

    def commands(self, key: str) -> list[ExecLine]:
        lines = []
        for program, *arguments in filter(None, map(_split, self.settings.get(key, ()))):
            path = program.lstrip("-+!:")
            signs = program.removesuffix(path)
            lines.append(ExecLine((path, *arguments), "-" in signs, "+" in signs or "!" in signs))
        return lines

    def unmet(self, fs: Tree, kind: str) -> str | None:
        """The first `Condition` or `Assert` on a path that does not hold."""
        for check, holds in _PATH_CHECKS.items():
            for value in self.settings.get(kind + check, ()):
                node = fs.find(value.removeprefix("!"))
                if bool(node and holds(node)) == value.startswith("!"):
                    return f"{kind}{check}={value}"
        return None


@lru_cache(maxsize=256)
def _split(value: str) -> tuple[str, ...]:
    if "'" not in value and '"' not in value:  # shlex is slow, and rarely needed
        return tuple(value.split())
    try:
        return tuple(shlex.split(value))
    except ValueError:
        return ()


def full_name(name: str) -> str:
    """A unit's name with `.service` added, unless it has a suffix of its own."""
    return (
        name if name.endswith((".service", ".scope", ".target", ".timer", ".socket")) else f"{name}.service"
    )


def template_of(name: str) -> str:
    """`postgresql@.service` for `postgresql@15-main.service`. A unit that is no instance is its own."""
    prefix, at, rest = name.partition("@")
    return f"{prefix}@.{rest.rpartition('.')[2]}" if at else name


def service_cgroup(name: str) -> str:
    """The instances of a template share a slice."""
    prefix, at, _ = name.partition("@")
    return f"/system.slice/system-{prefix}.slice/{name}" if at else f"/system.slice/{name}"


def list_folders(fs: Tree) -> Listing:
    """Whoever reads many units lists their folders once, which spares most look-ups."""
    return {path: node.entries for path in UNIT_PATH if (node := fs.find(path))}


def _paths_of(name: str, listing: Listing | None, folders: Iterable[str] = UNIT_PATH) -> list[str]:
    return [f"{path}/{name}" for path in folders if listing is None or name in listing.get(path, ())]


def sources_of(fs: Tree, name: str, listing: Listing | None = None) -> tuple[Source, ...]:
    """An instance with no file of its own has its template's, and takes the drop-ins of both."""
    names = dict.fromkeys((name, template_of(name)))
    for path in (path for each in names for path in _paths_of(each, listing)):
        node = fs.find(path)
        if node and node.kind is not FileType.DIRECTORY:
            folders = (
                path for each in reversed(names) for path in _paths_of(f"{each}.d", listing, DROP_IN_PATH)
            )
            drop_ins = dict(pair for folder in folders for pair in _drop_ins(fs, folder))
            return ((path, node), *(drop_ins[file] for file in sorted(drop_ins)))
    return ()


def _drop_ins(fs: Tree, directory: str) -> Iterator[tuple[str, Source]]:
    node = fs.find(directory)
    for name in node.entries if node else ():
        if name.endswith(".conf") and (file := fs.find(f"{directory}/{name}")):
            yield name, (f"{directory}/{name}", file)


def read_unit(fs: Tree, name: str, listing: Listing | None = None) -> UnitFile | None:
    """The unit of this full name as it is on disk now, or None where it has no file."""
    sources = sources_of(fs, name, listing)
    return unit_from(name, sources) if sources else None


def unit_from(name: str, sources: tuple[Source, ...]) -> UnitFile:
    paths, nodes = zip(*sources, strict=True)
    return UnitFile(name, sources, *_parse(name, tuple(zip(paths, settings_of(nodes), strict=True))))


def assignments(data: bytes) -> Iterator[tuple[str, str, str]]:
    """The section, key and value of each line of a unit file that is no comment or header, known or not."""
    return (assignment for _, assignment in _numbered_assignments(data))


def _numbered_assignments(data: bytes) -> Iterator[tuple[int, tuple[str, str, str]]]:
    section = ""
    for number, raw in enumerate(data.decode(errors="replace").replace("\\\n", " ").splitlines(), 1):
        line = raw.strip()
        if line.startswith("["):
            section = line.strip("[]")
        elif line and line[0] not in "#;":
            key, _, value = line.partition("=")
            yield number, (section, key.rstrip(), value.lstrip())


def _with_specifiers(name: str, value: str) -> str:
    stem = name.rpartition(".")[0]
    prefix, _, instance = stem.partition("@")
    meanings = {"n": name, "N": stem, "p": prefix, "i": instance, "I": instance.replace("-", "/"), "%": "%"}
    return re.sub(r"%([nNpiI%])", lambda found: meanings[found[1]], value) if "%" in value else value


@lru_cache(maxsize=128)
def _parse(
    name: str, files: tuple[tuple[str, bytes], ...]
) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
    settings: dict[str, tuple[str, ...]] = {}
    complaints = []
    for path, data in files:
        for number, (section, written, value) in _numbered_assignments(data):
            key = _OLDER_NAMES.get(written, written)
            if not section:
                complaints.append(f"{path}:{number}: Assignment outside of section. Ignoring.")
            elif not is_known(section, written):
                complaints.append(f"{path}:{number}: Unknown key '{key}' in section [{section}], ignoring.")
            elif section.startswith("X-"):
                continue
            elif complaint := complaint_about(key, value):
                complaints.append(f"{path}:{number}: {complaint}")
            elif not value:
                for cleared in TIMER_KEYS if key in TIMER_KEYS else [key]:
                    settings.pop(cleared, None)
            else:
                earlier = settings.get(key, ()) if _LISTS.fullmatch(key) else ()
                settings[key] = (*earlier[:_MOST_VALUES], _with_specifiers(name, value))
    return settings, tuple(complaints)


def linked_to(fs: Tree, name: str, listing: Listing | None = None) -> list[str]:
    """The units with a link in that one's `.wants` directories, sorted."""
    directories = map(fs.find, _paths_of(f"{name}.wants", listing))
    return sorted({other for node in directories if node for other in node.entries})


def _entries(fs: Tree) -> set[str]:
    return {name for names in list_folders(fs).values() for name in names}


def unit_files(fs: Tree) -> list[str]:
    """The names of the files of services and timers, templates included, sorted."""
    return sorted(name for name in _entries(fs) if name.endswith(STARTABLE))


def installed_units(fs: Tree) -> list[str]:
    """As `unit_files`, but in place of a template, its instances that are wanted or have a drop-in."""
    names = _entries(fs)
    wanted = {
        other for name in names if name.endswith(".wants") for other in linked_to(fs, name[: -len(".wants")])
    }
    instances = {name for name in {*wanted, *(name.removesuffix(".d") for name in names)} if "@" in name}
    return sorted(
        name
        for name in names | instances
        if name.endswith(STARTABLE) and "@." not in name and (name in names or template_of(name) in names)
    )


def boot_links(name: str) -> list[str]:
    """Where a link has a unit started at boot."""
    return [f"{ADMIN_UNITS}/{target}.wants/{name}" for target in (BOOT_TARGET, TIMERS_TARGET)]


def enablement(fs: Tree, name: str) -> str:
    """What `systemctl is-enabled` says."""
    unit = read_unit(fs, name)
    if unit is None:
        return "not-found"
    if unit.masked:
        return "masked"
    if unit.path.startswith(TRANSIENT_UNITS):
        return "transient"
    if any(fs.find(link, follow=False) for link in boot_links(name)):
        return "enabled"
    generated = fs.find(GENERATED_UNITS)
    folders = (fs.inodes[number] for number in (generated.entries.values() if generated else ()))
    if wanted := {each for folder in folders for each in folder.entries if name in (each, template_of(each))}:
        return "enabled-runtime" if name in wanted else "indirect"
    return "disabled" if unit.get("WantedBy") else "static"
