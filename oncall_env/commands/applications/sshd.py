"""sshd by hand: its version, and the check of its config."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from oncall_env.commands.applications.daemons import version_or_refusal
from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import is_number
from oncall_env.commands.registry import Invocation, command

Settings = dict[str, list[str]]

_CONFIG = "/etc/ssh/sshd_config"
_FATAL = 255
_BY_WORD = ("allowusers", "denyusers", "allowgroups", "denygroups", "acceptenv", "setenv")
_REPEATABLE = (*_BY_WORD, "port", "hostkey", "subsystem")
_UNSUPPORTED = (
    *("match", "include", "listenaddress", "protocol", "debianbanner", "logverbose", "channeltimeout"),
    *("challengeresponseauthentication", "hostcertificate", "rdomain"),
)
_SWITCH = ("yes", "no")
_CHOICES = {
    "permitrootlogin": (*_SWITCH, "prohibit-password", "without-password", "forced-commands-only"),
    "compression": (*_SWITCH, "delayed"),
    "gatewayports": (*_SWITCH, "clientspecified"),
    "ignorerhosts": (*_SWITCH, "shosts-only"),
    "permittunnel": (*_SWITCH, "point-to-point", "ethernet"),
    **dict.fromkeys(
        ("allowtcpforwarding", "allowstreamlocalforwarding"), (*_SWITCH, "all", "local", "remote")
    ),
}
_COUNTS = ("maxauthtries", "maxsessions", "clientalivecountmax", "x11displayoffset", "requiredrsasize")


class BadConfig(Exception):
    """In sshd's own words."""


@cache
def _defaults() -> Settings:
    """As `sshd -T` lists them for an empty config."""
    defaults: Settings = {}
    for line in files(__package__).joinpath("sshd_defaults.tsv").read_text("utf-8").splitlines():
        key, value = line.split("\t")
        defaults.setdefault(key, []).append(value)
    return defaults


@command("sshd", "V t T f=", directory="/usr/sbin")
def sshd(run: Invocation) -> None:
    if not run.options.last_of("t", "T"):
        version_or_refusal(run, "ssh", "OpenSSH_9.2, OpenSSL 3.0.15 3 Sep 2024" * ("V" in run.options))
        return
    path = run.options.value("f", _CONFIG)
    try:
        settings = _defaults() | _read(run, path)
    except OSError as error:
        run.warn(f"{path}: {error.strerror}")
        run.exit_code = 1
    except BadConfig as error:
        run.warn(str(error))
        run.exit_code = _FATAL
    else:
        for line in _listing(settings) if "T" in run.options else ():
            run.print(line)


def _read(run: Invocation, path: str) -> Settings:
    """The first value of a keyword counts, unless it may be repeated."""
    given: Settings = {}
    bad = 0
    for number, line in enumerate(run.read_to_parse(path).splitlines(), start=1):
        if not (words := re.sub(r"^(\s*\w+)\s*=", r"\1 ", line.partition("#")[0]).split()):
            continue
        name, key, values = words[0], words[0].lower(), words[1:]
        if key in _UNSUPPORTED:
            raise UsageError(f"unsupported: checking '{name}'")
        if not values:
            run.warn(f'{path} line {number}: no argument after keyword "{name}"')
            bad += 1
        elif key not in _defaults() and key not in _REPEATABLE:
            run.warn(f"{path}: line {number}: Bad configuration option: {name}")
            bad += 1
        elif flaw := _flaw(name, values[0]):
            raise BadConfig(f"{path} line {number}: {flaw}.")
        elif key in _REPEATABLE or key not in given:
            given.setdefault(key, []).extend(values if key in _BY_WORD else [" ".join(values)])
    if bad:
        raise BadConfig(f"{path}: terminating, {bad} bad configuration options")
    return given


def _flaw(name: str, value: str) -> str | None:
    key = name.lower()
    if key == "port":
        return None if is_number(value) and 0 < int(value) < 2**16 else "Badly formatted port number"
    if key in _COUNTS:
        return None if is_number(value) else f"{name} integer value invalid"
    is_switch = _defaults().get(key, [""])[0] in _SWITCH and key != "permituserenvironment"
    choices = _CHOICES.get(key, _SWITCH if is_switch else ())
    return f'unsupported option "{value}"' if choices and value.lower() not in choices else None


def _listing(settings: Settings) -> Iterator[str]:
    addresses = [f"{address}:{port}" for port in settings["port"] for address in ("[::]", "0.0.0.0")]
    for key, values in (settings | {"listenaddress": addresses}).items():
        yield from (f"{key} {value.replace('prohibit-password', 'without-password')}" for value in values)
