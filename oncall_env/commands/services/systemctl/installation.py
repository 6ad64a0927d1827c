"""The verbs that change what lies under /etc/systemd/system."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services.systemctl import units
from oncall_env.commands.services.systemctl.jobs import run_jobs
from oncall_env.host.unit_files import (
    ADMIN_UNITS,
    DROP_IN_PATH,
    RUNTIME_UNITS,
    STARTABLE,
    VENDOR_UNITS,
    UnitFile,
    boot_links,
    read_unit,
)
from oncall_env.host.unit_state import UnitError
from oncall_env.host.unit_values import complaint_about

_MASK = "/dev/null"
_PROPERTIES = {
    **dict.fromkeys(("MemoryMax", "MemoryHigh"), r"[\w.%]*"),
    "CPUQuota": r"([0-9]{1,5}%)?",
    "TasksMax": r"[0-9]{0,9}|infinity",
}


def _link(run: Invocation, target: str, path: str) -> None:
    run.host.fs.mkdir(posixpath.dirname(path), parents=True)
    run.host.fs.symlink(target, path)
    if "q" not in run.options:
        run.warn(f"Created symlink {path} → {target}.")


def _remove(run: Invocation, path: str) -> None:
    if run.host.fs.find(path, follow=False):
        run.host.fs.remove_tree(path)
        if "q" not in run.options:
            run.warn(f'Removed "{path}".')


def _is_mask(run: Invocation, path: str) -> bool:
    node = run.host.fs.find(path, follow=False)
    return node is not None and node.target == _MASK


def _service_file(run: Invocation, verb: str, name: str) -> UnitFile:
    file = read_unit(run.host.fs, name)
    if file is None:
        raise UnitError(f"Failed to {verb} unit: Unit file {name} does not exist.")
    if not name.endswith(STARTABLE):
        raise UsageError(f"unsupported unit type '{name.rpartition('.')[2]}'")
    return file


def _enable(run: Invocation, name: str) -> None:
    file = _service_file(run, "enable", name)
    if file.masked:
        raise UnitError(f"Failed to enable unit: Unit file {file.path} is masked.")
    if not file.get("WantedBy"):
        run.warn(
            "The unit files have no installation config (WantedBy=, RequiredBy=, Also=,\n"
            "Alias= settings in the [Install] section, and DefaultInstance= for template\n"
            "units). This means they are not meant to be enabled using systemctl."
        )
    elif not run.host.fs.find(file.boot_link, follow=False):
        _link(run, file.path, file.boot_link)


def _disable(run: Invocation, name: str) -> None:
    if not any(run.host.fs.find(link, follow=False) for link in boot_links(name)):
        _service_file(run, "disable", name)
    for link in boot_links(name):
        _remove(run, link)


def _reenable(run: Invocation, name: str) -> None:
    _disable(run, name)
    _enable(run, name)


def _mask(run: Invocation, name: str) -> None:
    path = f"{ADMIN_UNITS}/{name}"
    if _is_mask(run, path):
        return
    if run.host.fs.find(path, follow=False):
        raise UnitError(f"Failed to mask unit: File {path} already exists.")
    if read_unit(run.host.fs, name) is None:
        run.warn(f"Unit {name} does not exist, proceeding anyway.")
    _link(run, _MASK, path)


def _unmask(run: Invocation, name: str) -> None:
    if _is_mask(run, f"{ADMIN_UNITS}/{name}"):
        _remove(run, f"{ADMIN_UNITS}/{name}")


def _revert(run: Invocation, name: str) -> None:
    for folder in DROP_IN_PATH:
        _remove(run, f"{folder}/{name}.d")
    if run.host.fs.find(f"{VENDOR_UNITS}/{name}"):  # a unit with no vendor's version is kept
        _remove(run, f"{ADMIN_UNITS}/{name}")


class UnitFileVerb(NamedTuple):
    apply: Callable[[Invocation, str], None]
    job: str = ""  # what --now adds


CHANGES = {
    "enable": UnitFileVerb(_enable, "start"),
    "disable": UnitFileVerb(_disable, "stop"),
    "reenable": UnitFileVerb(_reenable),
    "mask": UnitFileVerb(_mask, "stop"),
    "unmask": UnitFileVerb(_unmask),
    "revert": UnitFileVerb(_revert),
}


def change_files(verb: str, run: Invocation, words: list[str]) -> None:
    names, change = units.require(run, words), CHANGES[verb]
    try:
        for name in names:
            change.apply(run, name)
    except OSError as error:
        raise UnitError(f"Failed to {verb} unit: {error.strerror}") from None
    run.host.systemd.daemon_reload()
    if change.job and names and "now" in run.options:
        run_jobs(change.job, run, names)


def set_property(run: Invocation, words: list[str]) -> None:
    if len(words) < 2:
        raise UnitError("Too few arguments.")
    host, name = run.host, units.unit_name(words[0])
    properties = {key: value for key, _, value in (word.partition("=") for word in words[1:])}
    for key, value in properties.items():
        if key not in _PROPERTIES:
            raise UsageError(f"unsupported property '{key}'")
        if not re.fullmatch(_PROPERTIES[key], value) or complaint_about(key, value):
            raise UnitError(f"Failed to parse {key}={value}: Invalid argument")
    if not name.endswith(".service"):
        raise UsageError(f"unsupported unit type '{name.rpartition('.')[2]}'")
    if not read_unit(host.fs, name):
        raise UnitError(f"Failed to set unit properties on {name}: Unit {name} not found.")
    folder = f"{RUNTIME_UNITS if 'runtime' in run.options else ADMIN_UNITS}/{name}.d"
    try:
        host.fs.mkdir(folder, parents=True)
        for key, value in properties.items():
            host.fs.write(f"{folder}/50-{key}.conf", f"[Service]\n{key}={value}\n".encode())
    except OSError as error:
        raise UnitError(f"Failed to set unit properties on {name}: {error.strerror}") from None
    host.systemd.load_again(name, **properties)


def edit(run: Invocation, words: list[str]) -> None:
    name = units.unit_name(words[0]) if words else "UNIT"
    raise UnitError(
        "Cannot edit units if not on a tty.\n"
        f"Write {ADMIN_UNITS}/{name}.d/override.conf instead, then run 'systemctl daemon-reload'."
    )
