"""What is wrong with the proxy's limits."""

import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches

from oncall_env.common.protocol import Play
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.proxy_steps import find_limit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.expert import evidence
from oncall_env.faults.host.settings.expert.needs import with_room
from oncall_env.faults.host.settings.expert.owners import read_terms, within
from oncall_env.faults.host.settings.expert.subjects import and_start_the_rest, read_subject
from oncall_env.faults.host.settings.proxies import WRONG_UNITS
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.programs.proxy_limits import Limit

_AROUND_A_STATEMENT = 300  # milliseconds
_STEPS = {Limit.BODY_SIZE: MB, Limit.READ_TIMEOUT: 1000}


def why_it_cannot_start(survey: Survey) -> Play[Plan]:
    """Its own test names the line."""
    proxy = survey.proxy
    place = re.search(r"(/etc/[^\s:]+):(\d+)", (yield from run(proxy.test)))
    if not place:
        raise Stumped(proxy.name)
    line = yield from run(f"sed -n {place[2]}p {place[1]}")
    known = [word for key in proxy.limits.values() for word in key.name.split()]
    slips = [
        *(
            (word, meant)
            for word in re.findall(r"[a-z_]{4,}", line)
            for meant in get_close_matches(word, known, 1, 0.8)
        ),
        *(
            (n + unit, n + WRONG_UNITS[unit])
            for n, unit in re.findall(r"(\d+)([a-zA-Z]+)", line)
            if unit in WRONG_UNITS
        ),
    ]
    written, meant = next((pair for pair in slips if pair[0] != pair[1]), ("", ""))
    require(written)
    start, edit = (
        f"systemctl start {proxy.name}{and_start_the_rest(survey, proxy.name)}",
        f"{place[2]}s/{written}/{meant}/",
    )
    return Plan(
        proxy.name,
        f"{place[1]} had {written} for {meant}.",
        f"sed -i --follow-symlinks '{edit}' {place[1]} && {proxy.test} && {start}",
        f"sed '{edit}' {place[1]} > /tmp/mended && cat /tmp/mended > {place[1]} && {start}",
        {"starting it again": start},
    )


def which_limit(survey: Survey) -> Play[Plan]:
    """For requests that fail though the application logs no error."""
    proxy, statuses = survey.proxy, {int(each.status) for each in survey.failing}
    log = yield from run(f"grep -v ' 200 ' {proxy.service.log} | tail -n 4")
    met = (n for n, key in proxy.limits.items() if key.status in statuses and re.search(key.symptom, log))
    if (limit := next(met, None)) is None:
        raise Stumped(proxy.name)
    terms = yield from read_terms(survey, proxy.name, limit)
    amount = int(terms.value) if terms else (yield from _fitting_value(survey, limit, log))
    what, set_to = yield from _in_the_config(survey, limit, amount)
    wrong = {"reloading": proxy.reload}
    if limit in _STEPS:  # which every host has
        wrong["a limit so high that it protects nothing"] = f"{set_to(amount * 20)} && {proxy.reload}"
    repair, other = (
        f"{set_to(each)} && {proxy.reload}" for each in (amount, amount if terms else amount * 5 // 4)
    )
    summary = f"{what}, and is now {proxy.limits[limit].spell(amount)}."
    plan = Plan(proxy.name, summary, repair, other, wrong)
    return within(terms, plan, lambda value: f"{set_to(value)} && {proxy.reload}") if terms else plan


def _fitting_value(survey: Survey, limit: Limit, log: str) -> Play[int]:
    """In bytes, milliseconds or requests."""
    if limit is Limit.READ_TIMEOUT:
        return with_room((yield from evidence.slowest_statement()) + _AROUND_A_STATEMENT, _STEPS[limit])
    if limit is Limit.BODY_SIZE and (sizes := re.findall(r"(\d+) bytes", log)):
        return with_room(int(sizes[-1]), _STEPS[limit])
    app = yield from read_subject(survey, survey.app)
    if limit is Limit.BODY_SIZE:  # what the application is set up to take
        return app.sheet.number("server.max_body_kb") * KB
    return with_room((yield from evidence.statistics(app))["peak_in_flight"])


def _in_the_config(survey: Survey, limit: Limit, amount: int) -> Play[tuple[str, Callable[[int], str]]]:
    """How the limit stands, and the command that gives it a value."""
    key = survey.proxy.limits[limit]
    with suppress(Stumped):
        found = yield from find_limit(survey, limit)
        require(found.value < amount)
        return f"In {found.path}, {key.name} was {key.spell(found.value)}", found.set_to
    require(limit is Limit.BODY_SIZE)  # the one whose default is too low
    path = find(r"^(/\S+)", (yield from run(f"grep -l ssl_certificate_key {survey.proxy.config_files}")))
    add = f"sed -i 's|^\\tssl_certificate_key .*|&\\n\\t{key.name} {{}};|' {path}"
    return f"In {path}, {key.name} was missing", lambda size: add.format(key.spell(size))
