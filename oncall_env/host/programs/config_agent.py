"""converge, a small config agent. It renders templates with layered variables, and puts back what differs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from oncall_env.host.inodes import MAX_SETTINGS_BYTES
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.unit_state import UnitError

NAME = "converge"
EXECUTABLE = f"/usr/lib/{NAME}/{NAME}"
FACTS = f"/etc/{NAME}/facts.yaml"
MANIFEST, HIERARCHY = "manifest", "hierarchy"
_ASSIGNMENT = re.compile(r"""(\w+): +(?:"([^"]*)"|'([^']*)'|([^\s"'#]\S*))(?: +#.*)?""")
_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")
_MOST_ROWS = 40  # in the manifest, and in the hierarchy
_LONGEST_VALUE = 200


class AgentError(Exception):
    """The source cannot be used, so nothing is changed."""


class ManagedFile(NamedTuple):
    """A row of the manifest."""

    path: str
    template: str  # its whole path
    reloads: str  # a unit, or nothing


class Drift(NamedTuple):
    """A managed file that is not as its template gives it."""

    file: ManagedFile
    found: str
    wanted: str


def _text(host: Host, path: str) -> str:
    try:
        data = host.fs.read(path)
    except OSError as error:
        raise AgentError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_SETTINGS_BYTES:
        raise AgentError(f"{path}: File too large")
    return data.decode(errors="replace")


def _rows(host: Host, name: str) -> list[str]:
    path = f"{host.site.operations.agent_source}/{name}"
    rows = [line for line in map(str.strip, _text(host, path).split("\n")) if line[:1] not in "#"]
    if len(rows) > _MOST_ROWS:
        raise AgentError(f"{path}: more than {_MOST_ROWS} entries")
    return rows


@lru_cache(maxsize=256)
def _assignments(path: str, text: str) -> Mapping[str, str]:
    values = {}
    for number, line in enumerate(map(str.rstrip, text.split("\n")), start=1):
        if line.lstrip()[:1] in "#" or line == "---":
            continue
        if len(line) > _LONGEST_VALUE or not (parts := _ASSIGNMENT.fullmatch(line)):
            raise AgentError(f"{path}:{number}: expected `name: value`")
        values[parts[1]] = parts[2] or parts[3] or parts[4] or ""
    return values


def values_in(host: Host, path: str) -> Mapping[str, str]:
    """Of the facts or of a layer, which need not exist."""
    return _assignments(path, _text(host, path)) if host.fs.find(path) else {}


def render(text: str, values: Mapping[str, str], origin: str) -> str:
    """Fill in each `{{ name }}`. `origin` is what an error names."""

    def value_of(found: re.Match[str]) -> str:
        if found[1] not in values:
            raise AgentError(f"{origin}: undefined variable '{found[1][:60]}'")
        return values[found[1]]

    if len(rendered := _PLACEHOLDER.sub(value_of, text)) > MAX_SETTINGS_BYTES:
        raise AgentError(f"{origin}: the result is too large")
    return rendered


def layers(host: Host) -> list[str]:
    """The paths of the files of variables that apply to this host. A later one wins."""
    root, facts = host.site.operations.agent_source, values_in(host, FACTS)
    return [f"{root}/{render(row, facts, f'{root}/{HIERARCHY}')}" for row in _rows(host, HIERARCHY)]


def variables(host: Host) -> dict[str, str]:
    """Each with the value that wins."""
    return {name: value for layer in layers(host) for name, value in values_in(host, layer).items()}


def deciding_layer(host: Host, name: str) -> str | None:
    """The one whose value of a variable wins."""
    return next((layer for layer in reversed(layers(host)) if name in values_in(host, layer)), None)


def managed_files(host: Host) -> list[ManagedFile]:
    """There are none on a host without the agent."""
    root, files = host.site.operations.agent_source, []
    for path, *rest in map(str.split, _rows(host, MANIFEST) if root else ()):
        if not path.startswith("/") or len(rest) not in (1, 2):
            raise AgentError(f"{root}/{MANIFEST}: expected `PATH TEMPLATE [UNIT]` for {path[:100]}")
        files.append(ManagedFile(path, f"{root}/templates/{rest[0]}", "".join(rest[1:])))
    return files


def drift(host: Host) -> list[Drift]:
    """What a run would change. Raises AgentError."""
    files = managed_files(host)
    values = variables(host) if files else {}
    compared = (
        Drift(
            each,
            _text(host, each.path) if host.fs.find(each.path) else "",
            render(_text(host, each.template), values, each.template),
        )
        for each in files
    )
    return [each for each in compared if each.found != each.wanted]


def apply(host: Host) -> Iterator[str]:
    """Run once, and yield the lines that it reports. Raises AgentError."""
    changes = drift(host)
    for (path, _, unit), _, wanted in changes:
        try:
            host.fs.write(path, wanted.encode())
            yield f"changed {path}"
            if unit and host.systemd.main_process(unit):
                host.systemd.reload(unit)
                yield f"reloaded {unit}"
        except OSError as error:
            raise AgentError(f"{path}: {error.strerror}") from None
        except UnitError:
            raise AgentError(f"could not reload {unit}") from None
    yield f"run finished: {len(managed_files(host))} files checked, {len(changes)} changed"


def run_quietly(host: Host) -> bool:
    """Have it run now, on a fork. Returns whether it changed a file."""
    lines: list[str] = []
    with host.changes.paused, suppress(AgentError):
        lines += apply(host)
    return any(line.startswith("changed") for line in lines)


def run_for_the_last_time(host: Host) -> None:
    """Likewise, and then leave it no file to manage."""
    run_quietly(host)
    if root := host.site.operations.agent_source:
        plant(host.fs, f"{root}/{MANIFEST}", "")


def control(host: Host, process: Process) -> bool:
    """Its unit's run, which needs no shell."""
    if process.argv[1:] != ("apply",):
        return False
    try:
        for line in apply(host):
            host.stderr(process, line)
    except AgentError as error:
        raise Crash(f"error: {error}") from None
    return True
