"""The expert's closing check of a deep host: its files, its nights, and the stopgaps in its notes."""

import posixpath
import re
from collections.abc import Sequence
from shlex import quote, split
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.errors import figure_in
from oncall_env.faults.host.common.proxy_steps import find_limit
from oncall_env.faults.host.common.steps import file_that_sets
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.data.steps import POSTGRES_LOG, open_redis, psql, rows_in
from oncall_env.faults.host.deep.latent.settings import LIMITS, PROXY_LIMITS
from oncall_env.faults.host.deep.ops.common.handbook import read_handbook
from oncall_env.faults.host.deep.stopgaps.review import review
from oncall_env.faults.host.settings.sheets import PostgresSheet, RedisSheet, ServiceSheet, Sheet
from oncall_env.faults.host.settings.slips import readings_of
from oncall_env.faults.reading import Stumped, find, run
from oncall_env.host.firewall import SAVED_RULES, parse_rule
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.service.dialects import recognised
from oncall_env.host.programs.service.names import row_of
from oncall_env.host.programs.service.phrases import FAILED, phrase_pattern
from oncall_env.host.provision.innocent_twins.rules import drops_calls
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.runtimes import RUNTIMES
from oncall_env.host.unit_files import ADMIN_UNITS

COMMANDS = 34  # that it takes on the largest host, with its repairs
_FEWEST_FILES = 256
_OTHER_CLIENTS = 4  # of Redis, than the peak's requests
_ROOM = 1.1
_LONGEST_RUN = 10  # minutes, of a batch job


class Defect(NamedTuple):
    """What would fail later, and a command that mends it."""

    summary: str
    repair: str


class _Load(NamedTuple):
    peak: int
    export_milliseconds: int


def closing_check(survey: Survey, services: Sequence[str]) -> Play[list[str]]:
    """Mend what it finds, and return a sentence on each."""
    summaries = []
    # Effort counts only until the causes are gone, so they come first.
    for search in (find_defects(survey, services), find_stopgaps(survey)):
        defects = yield from search
        if repairs := [each.repair for each in defects if each.repair]:
            yield from run("; ".join(repairs))
        summaries += [each.summary for each in defects]
    return summaries


def find_defects(survey: Survey, services: Sequence[str]) -> Play[list[Defect]]:
    """It is the same whatever the first cause was."""
    peak = yield from run(f"journalctl -u {survey.app} -o cat | grep -w stats | tail -n 1")
    export = yield from run(f"grep 'duration.*order by body' {POSTGRES_LOG} | tail -n 1")
    load = _Load(figure_in(peak, "peak_in_flight"), int(find(r"duration: (\d+)", export)))
    stock = (survey.app, survey.proxy.name, "postgresql", "redis-server")
    return [
        *(yield from _of_postgres(survey, load)),
        *(yield from _of_redis(load)),
        *(yield from _of_the_proxy(survey, load)),
        *(yield from _of_services([name for name in services if name not in stock], load)),
        *(yield from _of_the_firewall()),
        *(yield from _of_nights(survey)),
    ]


def find_stopgaps(survey: Survey) -> Play[list[Defect]]:
    """All are one defect, whose repair is empty if they all stay."""
    summary, repair = yield from review((yield from read_handbook(survey)))
    return [Defect(summary, repair)] if summary else []


def _read(paths: str) -> Play[dict[str, str]]:
    texts: dict[str, str] = {}
    for path, line in re.findall(r"(?m)^(/[^:\n]+):(.*)", (yield from run(f"grep -rsH ^ {paths}"))):
        texts[path] = f"{texts.get(path, '')}{line}\n"
    return texts


def _edit(old: Sheet, new: Sheet) -> str:
    """A command that turns one into the other, which has the same lines but for their text."""
    return "; ".join(
        f"sed -i {quote(f'{number}s|.*|{line}|')} {path}"
        for path, text in new.texts.items()
        for number, (line, was) in enumerate(
            zip(text.splitlines(), old.texts[path].splitlines(), strict=True), 1
        )
        if line != was
    )


def _refused(sheet: Sheet) -> list[str]:
    known = (key for key in sheet.values if key in sheet.known_keys and not key.startswith("include"))
    return [key for key in known if sheet.meaning(key) is None]


def _of_a_server(name: str, sheet: Sheet, in_force: dict[str, str], needs: dict[str, int]) -> list[Defect]:
    """A limit that is tighter in the files than in force may stay only if it is known to leave room."""
    defects = []
    for key, text in sheet.values.items():
        if key not in sheet.known_keys and (meant := sheet.meant_by(key)):
            summary = f"The files of {name} had {key} for {meant}, so it would not have started again."
            defects.append(Defect(summary, _edit(sheet, sheet.renamed(key, meant))))
        if key not in in_force:
            continue
        running = in_force[key]
        if (is_refused := sheet.meaning(key) is None) or (
            0 < sheet.number(key) < needs.get(key, int(running) if int(running) > 0 else float("inf"))
        ):
            right = sheet.spelled(key, int(running)) if running.isdigit() else running
            if is_refused:  # what was meant, where that is clear
                readings = (
                    each for each in readings_of(key, text) if sheet.with_value(key, each).meaning(key)
                )
                right = next(readings, right)
            effect = "it refuses" if is_refused else "is too low for the traffic"
            summary = (
                f"The files of {name} had {key} at {text}, which {effect} and would have struck at its "
                f"next start. {right} is right, and takes no restart."
            )
            defects.append(Defect(summary, _edit(sheet, sheet.with_value(key, right))))
    return defects


def _of_postgres(survey: Survey, load: _Load) -> Play[list[Defect]]:
    texts = yield from _read("/etc/postgresql/15/main/postgresql.conf")
    texts |= yield from _read(" ".join(PostgresSheet(texts).included()))
    sheet = PostgresSheet(texts)
    names = ", ".join(f"'{key}'" for key in (*LIMITS["postgresql"], *_refused(sheet)))
    query = f"select name, setting from pg_settings where name in ({names})"
    rows = rows_in((yield from run(psql(survey, query, database="postgres"))))[1:]
    needs = {"statement_timeout": load.export_milliseconds}
    return _of_a_server("postgresql", sheet, {row[0]: row[1] for row in rows}, needs)


def _of_redis(load: _Load) -> Play[list[Defect]]:
    redis, texts = (yield from open_redis()), (yield from _read("/etc/redis/*.conf"))
    sheet = RedisSheet(
        dict(sorted(texts.items(), key=lambda file: posixpath.basename(file[0]) != "redis.conf"))
    )
    words = (yield from run(f"{redis} config get {' '.join([*LIMITS['redis'], *_refused(sheet)])}")).split()
    in_force = dict(zip(words[::2], words[1::2], strict=True))
    return _of_a_server("redis-server", sheet, in_force, {"maxclients": load.peak + _OTHER_CLIENTS})


def _of_the_proxy(survey: Survey, load: _Load) -> Play[list[Defect]]:
    defects = []
    for limit in (each for each in PROXY_LIMITS if each in survey.proxy.limits):
        try:
            found = yield from find_limit(survey, limit)
        except Stumped:
            continue
        need = load.export_milliseconds + 300 if limit is Limit.READ_TIMEOUT else load.peak
        if found.value < need:
            summary = (
                f"{found.path} had {found.key.name} at {found.key.spell(found.value)}, which is too low for "
                f"the traffic and would have struck at the next reload of {survey.proxy.name}. "
                f"{found.key.spell(rounded_up(need * 1.5))} is right."
            )
            defects.append(Defect(summary, found.set_to(rounded_up(need * 1.5))))
    return defects


def _of_services(names: list[str], load: _Load) -> Play[list[Defect]]:
    """They do not show what they run with, so their files are held against the load."""
    defects, configs = [], {}
    states = (yield from run(f"systemctl is-enabled {' '.join(names)}")).split()
    # `systemctl cat` leaves out a drop-in that systemd has not loaded.
    units = yield from _read(" ".join(f"{ADMIN_UNITS}/{name}.service*" for name in names))
    for name, state in zip(names, states, strict=True):
        own = [path for path in sorted(units) if path.startswith(f"{ADMIN_UNITS}/{name}.service")]
        unit = "".join(f"# {path}\n{units[path]}" for path in own)
        configs[name] = next(filter(None, (each.config_in(unit) for each in RUNTIMES.values())))
        if state != "enabled":
            summary = f"{name} ran but was not enabled, so it would not have come up at a boot."
            defects.append(Defect(summary, f"systemctl enable {name}"))
        if (most := re.findall(r"(?m)^LimitNOFILE=(\d+)", unit)) and int(most[-1]) < _FEWEST_FILES:
            path = file_that_sets("^LimitNOFILE=", unit)
            summary = f"{path} would have allowed {name} only {most[-1]} open files, so that file had to go."
            defects.append(Defect(summary, f"rm {path}; systemctl daemon-reload"))
    texts = yield from _read(" ".join(configs.values()))
    stats = yield from run(f"journalctl -u {' -u '.join(names)} --since -3min -o cat | grep -w stats | tail")
    needs = {
        "server.max_in_flight": load.peak,
        "upstream.timeout_ms": figure_in(stats, "slowest_ms"),
    }
    for name, path in configs.items():
        sheet = ServiceSheet({path: texts[path]}, recognised(path, texts[path]))
        for key, text in sheet.values.items():
            if (need := needs.get(row_of(key))) and sheet.number(key) < need:
                summary = (
                    f"{path} had {sheet.spelling(key)} at {sheet.written(key, text)}, "
                    f"where {name} needs a plain number of at least {sheet.written(key, str(need))}. "
                    "That would have struck at its next start."
                )
                mended = sheet.with_value(key, str(rounded_up(need * _ROOM)))
                defects.append(Defect(summary, _edit(sheet, mended)))
    return defects


def _of_the_firewall() -> Play[list[Defect]]:
    in_force, saved = (yield from run("iptables -S")), (yield from run(f"cat {SAVED_RULES}"))
    rules = [
        parse_rule(chain, split(rest))
        for chain, rest in re.findall(r"(?m)^-A (\w+) (.*DROP)$", saved)
        if rest not in in_force
    ]
    summary = "{} still had a rule that drops calls to port {}, not in force but due back at a boot."
    return [
        Defect(summary.format(SAVED_RULES, rule.port), "netfilter-persistent save")
        for rule in rules
        if drops_calls(rule)
    ]


def _of_nights(survey: Survey) -> Play[list[Defect]]:
    """What cron had just started when requests first failed."""
    failures = yield from run(
        f"journalctl -u {survey.app} | grep -P '{phrase_pattern(FAILED)}: ' | head -n 5"
    )
    minutes = [
        60 * int(hour) + int(minute) for hour, minute in re.findall(r"(?m)^\w+ +\d+ (\d+):(\d+)", failures)
    ]
    jobs = re.findall(
        r"(?m)^(\S+?):(\d+) (\d+) \* \* \* root systemctl start (.*)",
        (yield from run("grep -r '^[0-9]' /etc/cron.d")),
    )
    return [
        Defect(
            f"Each night {path} started the batch jobs {' and '.join(names.split())} at once, on top of "
            "their regular runs, and writes timed out meanwhile. That extra run has to go, and no other.",
            f"sed -i '/systemctl start/s/^/#/' {path}",
        )
        for path, minute, hour, names in jobs
        if any(0 <= each - 60 * int(hour) - int(minute) < _LONGEST_RUN for each in minutes)
    ]
