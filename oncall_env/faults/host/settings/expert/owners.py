"""What an owner has said of a setting, and the repair that keeps to it."""

import re
from collections.abc import Callable
from contextlib import suppress

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.records import dated_lines, is_open
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.expert import evidence
from oncall_env.faults.host.settings.expert.subjects import (
    POSTGRES,
    REDIS,
    Subject,
    clients_of,
    read_subject,
    together,
)
from oncall_env.faults.host.settings.pools import OTHER_POOL, POOL, RESERVE, SLOTS, WAIT, Pools
from oncall_env.faults.host.settings.terms import Bound, Terms, terms_in, topic_of
from oncall_env.faults.reading import Stumped, require
from oncall_env.host.programs.proxy_limits import Limit

_BEYOND = {Bound.EXACTLY: 1.3, Bound.AT_MOST: 1.3, Bound.AT_LEAST: 0.6}


def read_terms(survey: Survey, name: str, key: str | Limit, called: str = "") -> Play[Terms | None]:
    """Those that hold for a setting of that program."""
    if not (topic := topic_of(key)):
        return None
    notes = yield from read_notes(survey)
    names = "|".join(each.format(name, called) for each in (*topic.names.train, *topic.names.test))
    lines = yield from dated_lines(notes, [name])
    said = [found for line in lines if (found := re.search(f"(?:{names}) is (.*)", line))]
    if not (said and (terms := terms_in(said[-1][1], topic))):
        return None
    ticket = re.search(r"only while (CHG-\d+)", said[-1].string)
    return terms if not ticket or (yield from is_open(notes, ticket[1])) else None


def within(terms: Terms, plan: Plan, setting_to: Callable[[int], str]) -> Plan:
    """The plan, with the wrong repair that the terms make."""
    beyond = setting_to(round(int(terms.value) * _BEYOND[terms.bound]))
    return plan._replace(
        summary=f"{plan.summary} Its owner's terms allow that.",
        wrong_repairs={**plan.wrong_repairs, "a value that its owner ruled out": beyond},
    )


def heed(subject: Subject, key: str, obvious: Plan) -> Play[Plan]:
    """`obvious` changes that limit. Its owner may have named the value, or said that it has to stay."""
    sheet, topic = subject.sheet, topic_of(key)
    called = sheet.values.get(f"{key.partition('.')[0]}.name", "")
    if not (topic and (terms := (yield from read_terms(subject.survey, subject.name, key, called)))):
        return obvious
    if not Terms(Bound.EXACTLY, terms.value).allow(topic.meant(sheet.meaning(key) or ""), topic):
        plan = subject.set(key, sheet.spelled(key, int(terms.value)))
        return within(terms, plan, lambda amount: subject.set(key, sheet.spelled(key, amount)).repair)
    plan = yield from _way_round(subject, key)
    return plan._replace(
        culprit=obvious.culprit,
        summary=f"{sheet.spelling(key)} of {subject.name} has to stay, by its owner's word. {plan.summary}",
        wrong_repairs={"changing what has to stay": obvious.repair},
    )


def _way_round(subject: Subject, key: str) -> Play[Plan]:
    survey, sheet = subject.survey, subject.sheet
    if key == "maxmemory-policy":  # a cache that is full shows only that it needs more than it has
        twice, thrice = (sheet.spelled("maxmemory", sheet.number("maxmemory") * times) for times in (2, 3))
        return subject.set("maxmemory", twice, thrice)
    if subject.name == REDIS and sheet.meaning("maxmemory-policy") == "noeviction":
        return subject.set("maxmemory-policy", "volatile-lru", "volatile-ttl")
    server, clients = (yield from read_subject(survey, POSTGRES)), (yield from clients_of(survey, POSTGRES))
    app, *others = sorted(clients, key=lambda each: each.name != survey.app)
    load = yield from evidence.statistics(app)
    changes = Pools(
        load["peak_in_flight"],
        load["db_hold_ms"],
        app.sheet.number(POOL),
        app.sheet.number(WAIT),
        sum(each.sheet.number(POOL) for each in others),
        server.sheet.number(SLOTS),
        server.sheet.number(RESERVE),
    ).way_round(key)
    require(changes)
    edits = [
        (server, {SLOTS: changes.get(SLOTS)}),
        *((each, {POOL: changes.get(OTHER_POOL)}) for each in others),
        (app, {name: changes.get(name) for name in (POOL, WAIT)}),
    ]
    plans = []
    for each, values in edits:
        with suppress(Stumped):  # where it has nothing to change
            plans.append(each.set_all({name: str(value) for name, value in values.items() if value}))
    return together(plans)
