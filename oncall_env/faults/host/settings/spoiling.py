"""Making a row's setting wrong on a host."""

import posixpath
import re
from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.rng import Draw
from oncall_env.faults.host.settings import client_rules, growth, proxies, slips
from oncall_env.faults.host.settings.files import sheet_of, store, take_up
from oncall_env.faults.host.settings.sheets import LineSheet, Sheet
from oncall_env.faults.host.settings.table import MEASURED, Row, Way
from oncall_env.faults.host.settings.wrong_values import Target, Unfit, wrong_value
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres.config import AUTO_FILE
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.service import demand
from oncall_env.host.site import BACKENDS, Role

_SERVERS = {"postgresql": Role.DATABASE, "redis": Role.CACHE}
_WHO = {
    "app": (Role.APP,),
    "backend": BACKENDS,
    "": (Role.APP, *BACKENDS),
    "client": (Role.APP, Role.CONSUMER),
}
_SHARE_ONLY_SLIPPED = 0.2
_LATER_FILES = ("zz-local", "zz-override", "zz-from-wiki", "upgrade", "vendor")


class Spoiled(NamedTuple):
    """Whose setting it is, and a regular expression for how it now stands, unless it is gone."""

    role: Role
    pattern: str
    key: str | Limit = ""


def spoil(host: Host, row: Row, draw: Draw) -> Spoiled:
    """Edit the files, and have the program read them. Raises Unfit."""
    if row.program == "pg_hba":
        return Spoiled(Role.DATABASE, client_rules.spoil(host, row, draw))
    if row.program not in (*_SERVERS, "service"):
        return Spoiled(Role.PROXY, proxies.spoil(host, row, draw), Limit[row.value.upper()])
    target = _target(host, row, draw)
    _, _, role, sheet, key = target
    if row.way is Way.OUTGROWN:
        growth.outgrow(host, draw, role, key, sheet.number(key))
        return Spoiled(role, _pattern(sheet, key, target.value), key)
    spoiled = spoiled_sheet(_renumbered(target) if row.way in (Way.MISTYPED, Way.INVALID) else target, row)
    if spoiled == sheet:
        raise Unfit
    if key == "maxmemory-policy" and row.way in (Way.WRONG_CHOICE, Way.MISSING):
        growth.fill_the_cache(host, draw, sheet)
    store(host, sheet, spoiled)
    take_up(host, role, spoiled, key)
    return Spoiled(role, changes_in(sheet, spoiled), key)


def _renumbered(target: Target) -> Target:
    """A slip is mostly made in changing a value, so that undoing it leaves a limit that is too low."""
    host, draw, role, sheet, key = target
    name = re.sub(r"\d", "", key)
    if (
        host.site.plain
        or name not in MEASURED
        or role is Role.CONSUMER
        or draw.random() < _SHARE_ONLY_SLIPPED
    ):
        return target
    lower = sheet.with_value(key, wrong_value(target, "<low>"))
    return target._replace(sheet=lower) if lower.number(key) < demand.of_host(host)[name] * 0.85 else target


def changes_in(old: Sheet, new: Sheet) -> str:
    """A regular expression for the settings that are new or different."""
    return "|".join(_pattern(new, *pair) for pair in new.values.items() if pair not in old.values.items())


def _pattern(sheet: Sheet, key: str, text: str) -> str:
    """A long name will do alone, as `SHOW` and `CONFIG GET` print it on a line of its own."""
    name, text = sheet.spelling(key).rpartition(".")[2], sheet.written(key, text)
    return f"(?i:{re.escape(name)})" + rf"\W+{re.escape(text.strip(chr(34)))}" * (len(name) < 9)


def _target(host: Host, row: Row, draw: Draw) -> Target:
    if role := _SERVERS.get(row.program):
        return Target(host, draw, role, sheet_of(host, role), row.key)
    section, _, name = row.key.partition(".")
    sheets = {role: sheet_of(host, role) for role in _WHO[row.who] if role in host.site.own}
    targets = [
        Target(host, draw, role, sheet, f"{each}.{name}")
        for role, sheet in sheets.items()
        for each in dict.fromkeys(key.partition(".")[0] for key in sheet.values)
        if each.rstrip("23") == section
    ]
    if not targets:
        raise Unfit
    return draw.choice(targets)


def spoiled_sheet(target: Target, row: Row) -> Sheet:
    """Nothing is written. Raises Unfit."""
    _, draw, _, sheet, key = target
    if row.way is Way.MISTYPED:
        return _mistyped(target)
    if row.way is Way.INVALID:
        texts = (text for text in slips.slips_in(key, target.value) if sheet.could_hold(key, text))
        spoiled = (sheet.with_value(key, text) for text in texts)
        return draw.choice([each for each in spoiled if each.meaning(key) is None] or [sheet])
    if row.way is Way.MISSING:
        return sheet.without(key) if key in sheet.values else sheet
    text, *others = wrong_value(target, row.value).split("; ")
    for name, _, value in (each.partition(" ") for each in others):
        sheet = sheet.with_value(name, value)
    if row.way is Way.OVERRIDDEN and isinstance(sheet, LineSheet):
        return _overridden(target, sheet, text, row)
    return sheet.with_value(key, text)


def _mistyped(target: Target) -> Sheet:
    """In a way that leaves it clear what was meant."""
    _, draw, _, sheet, key = target
    section, dot, name = sheet.as_unknown(key).rpartition(".")
    for typo in (section + dot + each for each in slips.typos_in(name, draw) if key in sheet.values):
        if typo not in map(sheet.as_unknown, sheet.known_keys) and sheet.meant_by(typo) == key:
            return sheet.renamed(key, typo)
    raise Unfit


def _overridden(target: Target, sheet: LineSheet, text: str, row: Row) -> Sheet:
    """In the last file that is read, or in a new one that is read after the line in force."""
    if target.key not in sheet.values:
        raise Unfit
    *_, last = paths = [path for path in sheet.texts if not path.endswith(AUTO_FILE)]
    places = [last]
    if target.role is Role.DATABASE:
        new = f"{posixpath.dirname(paths[0])}/conf.d/{target.draw.choice(_LATER_FILES)}.conf"
        places += [new] * (len(paths) == 1 or new > last)
        # The twin has a cluster of its own, and this file lies within the cluster.
        altered = [path for path in sheet.texts if path not in paths and row.value == "<low>"]
        places = altered if sheet.lines(target.key)[-1].path in altered else places + altered
    spoiled = sheet.appended(target.key, text, target.draw.choice(places))
    return replace(spoiled, texts=dict(sorted(spoiled.texts.items(), key=lambda f: f[0].endswith(AUTO_FILE))))
