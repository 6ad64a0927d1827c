"""Why a program refuses its settings, or passes over one of them."""

import posixpath
import re
from contextlib import suppress

from oncall_env.common.protocol import Play
from oncall_env.common.units import MB
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.settings import slips
from oncall_env.faults.host.settings.expert import evidence, needs
from oncall_env.faults.host.settings.expert.subjects import Subject
from oncall_env.faults.host.settings.pools import POOL
from oncall_env.faults.host.settings.sheets import LineSheet, ServiceSheet, Sheet
from oncall_env.faults.host.settings.table import MEASURED
from oncall_env.faults.host.settings.terms import ADDRESS_KEYS
from oncall_env.faults.reading import Stumped, find, require, run
from oncall_env.host.network import LOOPBACK

LOCAL = (LOOPBACK, "localhost")


def slip(subject: Subject) -> Play[Plan | None]:
    """For a key that the program does not have, or a value that it cannot read."""
    sheet = subject.sheet
    for key, text in sheet.values.items():
        if key not in sheet.known_keys:
            if (meant := sheet.meant_by(key)) and (isinstance(sheet, LineSheet) or meant not in sheet.values):
                mended = sheet.renamed(key, meant)
                plan = subject.plan(meant, f"was mistyped as {sheet.spelling(key)}", mended, mended)
                return (yield from _measured(subject, meant, mended, plan))
        elif sheet.meaning(key) is None:
            for reading in slips.readings_of(key, text):
                if (mended := sheet.with_value(key, reading)).meaning(key) is not None:
                    return (yield from _measured(subject, key, mended, subject.set(key, reading)))
    return None


def _measured(subject: Subject, key: str, mended: Sheet, plan: Plan) -> Play[Plan]:
    """Whoever slipped was changing the line, so a limit's number is not to be trusted either."""
    is_for_users = key != POOL or subject.name == subject.survey.app
    with suppress(Stumped):
        require(re.sub(r"\d", "", key) in MEASURED and is_for_users)
        need = yield from needs.need_of(subject._replace(sheet=mended), key)
        require(0 < mended.number(key) < need)
        raised = mended.with_value(key, mended.spelled(key, needs.value_for(key, need)))
        now = raised.written(key, raised.values[key])
        return subject.plan(key, f"had a slip and was too low as well, and is now {now}", raised, raised)
    return plan


def why_it_cannot_start(subject: Subject, failure: str, port_for_callers: str = "") -> Play[Plan]:
    """`failure` is what it logged."""
    sheet = subject.sheet
    if plan := (yield from slip(subject)):
        return plan
    if isinstance(sheet, ServiceSheet) and (found := re.search(r"missing required key ([\w.-]+\w)", failure)):
        key = next((k for k in sheet.known_keys if sheet.spelling(k) == found[1]), "")
        if key == "server.port" and port_for_callers:
            return subject.set(key, port_for_callers)
        return subject.set(key, (yield from evidence.value_for(subject, key)))
    for key, text in sheet.values.items():
        if key in ADDRESS_KEYS and text not in LOCAL and text in failure:
            return listen_locally(subject, key)
        if key in evidence.PATHS and _is_blamed(key, text, failure):
            return (yield from move(subject, key))
    if "can't be a path" in failure:
        return subject.set("dbfilename", sheet.values["dbfilename"].rpartition("/")[2])
    if "could not map anonymous shared memory" in failure:
        memory = int(find(r"^Mem: +(\d+)", (yield from run("free -m"))))
        fits = lambda earlier: earlier.number("shared_buffers") * 8192 < memory * MB // 3  # noqa: E731
        return subject.set("shared_buffers", f"{memory // 1024 * 128}MB", "512MB", fits)
    raise Stumped(subject.name)


def _is_blamed(key: str, path: str, failure: str) -> bool:
    if key == "logfile":  # which Redis's error does not name
        return "Can't open the log file" in failure
    lines = (line for line in failure.splitlines() if f"{posixpath.dirname(path)}/" in line)
    return any(re.search(r"(?i)no such file|not accessible|does not exist|'dir ", line) for line in lines)


def move(subject: Subject, key: str) -> Play[Plan]:
    """Point a key at where its file or folder really is."""
    return subject.set(key, (yield from evidence.path_for(subject, key)))


def listen_locally(subject: Subject, key: str) -> Plan:
    """On the address that its clients call. Opening it to all would work too, and is the tempting way."""
    plan = subject.set(key, LOOPBACK, "localhost", lambda earlier: earlier.values[key] in LOCAL)
    return plan._replace(
        wrong_repairs={**plan.wrong_repairs, "listening everywhere": subject.set(key, "0.0.0.0").repair}
    )
