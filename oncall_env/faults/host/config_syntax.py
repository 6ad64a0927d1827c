import re
from shlex import quote
from typing import Any, NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Injection
from oncall_env.faults.host.common.backends import (
    blamed_backend,
    draw_server,
    follow_blame,
    restart_with_callers_waiting,
    units_above,
)
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.packages import text_of
from oncall_env.host.programs.service.config import read_values, setting_for
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.programs.service.formats import (
    DOTENV,
    INI,
    JSON,
    PROPERTIES,
    YAML,
    ConfigFormat,
    ConfigSyntaxError,
    format_of,
)
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error


class Slip(NamedTuple):
    """A way to break a line and the way to mend it, each a pattern and its replacement as sed takes them."""

    breaks: tuple[str, str]
    mends: tuple[str, str]


_SLIPS = {
    JSON: (
        Slip((r"^(    .*),$", r"\1"), (r"^(    .*[^,])$", r"\1,")),
        Slip((r"^(    .*[^,])$", r"\1,"), (r"^(    .*),$", r"\1")),
        Slip((r"^(    .*),$", r"\1;"), (r";$", ",")),
        Slip((r': "(.*)"', r": '\1'"), (r": '(.*)'", r': "\1"')),
        Slip((r'^(    "\w+"):', r"\1 ="), (r'" =', '":')),
    ),
    INI: (
        Slip((r"^(\w+) = ", r"\1 "), (r"^(\w+) ([^=]+)$", r"\1 = \2")),
        Slip((r"^(\[\w+)\]$", r"\1"), (r"^(\[\w+)$", r"\1]")),
        Slip((r"^\[(\w+)\]$", r"(\1)"), (r"^\((\w+)\)$", r"[\1]")),
    ),
    DOTENV: (
        Slip((r"^(\w+)=", r"\1: "), (r"^(\w+): ", r"\1=")),
        Slip((r"^(\w+)=", r"\1 "), (r"^(\w+) ", r"\1=")),
        Slip((r"^(\w+)=", r'\1="'), (r'^(\w+)="', r"\1=")),
    ),
    YAML: (
        Slip((r"^  ", r"\t"), (r"^\t", "  ")),
        Slip((r"^  ", "   "), (r"^   ", "  ")),
        Slip((r'^(  \w+: ".*)"$', r"\1"), (r'^(  \w+: "[^"]*)$', r'\1"')),
        Slip((r"^(  \w+): ", r"\1 = "), (r"^(  \w+) = ", r"\1: ")),
    ),
    PROPERTIES: (Slip((r"$", r"\\u"), (r"\\u$", "")), Slip((r"=", r"\\u3D"), (r"\\u3D", "="))),
}


def _values(form: ConfigFormat, lines: list[str]) -> dict[str, Any] | None:
    try:
        return dict(read_values(form, "".join(f"{line}\n" for line in lines)))
    except ConfigSyntaxError:
        return None


def _edited(lines: list[str], index: int, edit: tuple[str, str]) -> list[str]:
    return [*lines[:index], re.sub(*edit, lines[index], count=1), *lines[index + 1 :]]


def _broken(form: ConfigFormat, lines: list[str], draw: Draw) -> list[str]:
    """With a slip on a line that the service cannot do without."""
    keys = (_values(form, lines) or {}).keys()
    required = {key for key in keys if (setting := setting_for(key)) and not setting.default}
    while True:
        index, slip = draw.randrange(len(lines)), draw.choice(_SLIPS[format_of(form.suffix)])
        if _values(form, broken := _edited(lines, index, slip.breaks)) is None:
            without = _values(form, [*lines[:index], *lines[index + 1 :]]) or {}
            if not required <= without.keys():
                return broken


class ConfigSyntax(PlannedFault):
    """An edit by hand left a service's config unreadable."""

    task_id = "config_syntax"
    cause = Cause.BAD_CONFIG
    layer = Layer.START
    needs = ANY_HOST
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, role = scene.host, draw_server(scene)
        service, form = host.site[role], form_of(host.site[role])
        broken = _broken(form, host.fs.text(service.config).splitlines(), scene.draw)
        host.fs.write(service.config, "".join(f"{line}\n" for line in broken).encode())
        restart_with_callers_waiting(host, role)

        def parses(now: Host) -> bool:
            return "server.port" in (_values(form, text_of(now.fs, service.config).splitlines()) or {})

        facts = (error_fact("that the config did not parse", Error.CONFIG_SYNTAX),)
        return Injection(service.name, facts, (parses,), units_above(host, role) | {service.config})

    def suspected(self, survey: Survey) -> bool:
        return has_error(Error.CONFIG_SYNTAX, survey.latest_run) or bool(blamed_backend(survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        trail = yield from follow_blame(survey)
        path = find_error(Error.CONFIG_SYNTAX, trail.log)["path"]
        form, lines = format_of(path), (yield from run(f"cat {path}")).splitlines()
        scripts = [
            "{}s/{}/{}/".format(index + 1, *slip.mends)
            for slip in _SLIPS[form]
            for index, line in enumerate(lines)
            if re.search(slip.mends[0], line) and _values(form, _edited(lines, index, slip.mends))
        ]
        require(scripts)
        number, mend = find(r"^(\d+)", scripts[0]), quote(scripts[0])
        return Plan(
            trail.name,
            f"Line {number} of {path} was not valid {form.name}.",
            repair=f"sed -i -E {mend} {path} && {trail.restart}",
            other_repair=f'text=$(sed -E {mend} {path}); echo "$text" > {path}; {trail.restart}',
            wrong_repairs={
                "deleting the line": f"sed -i {number}d {path}; {trail.restart}",
                "a backup": f'for f in {path}?*; do [ -f "$f" ] && cp "$f" {path}; done; {trail.restart}',
            },
        )
