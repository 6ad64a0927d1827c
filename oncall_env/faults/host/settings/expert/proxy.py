"""What is wrong with the proxy's limits."""

import re
from difflib import get_close_matches

from oncall_env.common.protocol import Play
from oncall_env.common.units import KB, MB
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.proxy_steps import find_limit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.expert import evidence
from oncall_env.faults.host.settings.expert.limits import with_room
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
    proxy = survey.proxy
    log = yield from run(f"grep -v ' 200 ' {proxy.service.log} | tail -n 3")
    statuses = {int(each.status) for each in survey.failing}
    met = [n for n, key in proxy.limits.items() if key.status in statuses and re.search(key.symptom, log)]
    for limit in met:
        need = yield from _need(survey, limit, log)
        key, amount = proxy.limits[limit], with_room(need, _STEPS.get(limit, 1))
        amounts = (amount, amount * 2, amount * 20)
        try:
            found = yield from find_limit(survey, limit)
        except Stumped:
            found = None
        if found and found.value < need:
            what = f"{key.name} in {found.path} was {key.spell(found.value)}"
            edits = [found.set_to(each) for each in amounts]
            break
        if limit is Limit.BODY_SIZE:
            what = f"{key.name} was not set for uploads"
            path = find(r"^(/\S+)", (yield from run(f"grep -l ssl_certificate_key {proxy.config_files}")))
            add = "sed -i --follow-symlinks 's|^\\tssl_certificate_key .*|&\\n\\t{} {};|' " + path
            edits = [add.format(key.name, key.spell(each)) for each in amounts]
            break
    else:
        raise Stumped(proxy.name)
    repair, other, too_high = (f"{each} && {proxy.reload}" for each in edits)
    wrong = {"reloading": proxy.reload}
    if limit in _STEPS:  # which every host has
        wrong["a limit so high that it protects nothing"] = too_high
    return Plan(proxy.name, f"{what}, and users need {need}.", repair, other, wrong)


def _need(survey: Survey, limit: Limit, log: str) -> Play[int]:
    """In bytes, milliseconds or requests."""
    if limit is Limit.READ_TIMEOUT:
        return (yield from evidence.slowest_statement()) + _AROUND_A_STATEMENT
    if limit is Limit.BODY_SIZE and (sizes := re.findall(r"(\d+) bytes", log)):
        return int(sizes[-1])
    app = yield from read_subject(survey, survey.app)
    if limit is Limit.BODY_SIZE:  # what the application is set up to take
        return app.sheet.number("server.max_body_kb") * KB
    return (yield from evidence.statistics(app))["peak_in_flight"]
