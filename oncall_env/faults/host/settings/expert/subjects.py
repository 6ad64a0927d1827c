"""The programs whose settings the expert reads, and the plan to change one."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from shlex import quote
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.steps import read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.sheets import LineSheet, PostgresSheet, RedisSheet, ServiceSheet, Sheet
from oncall_env.faults.reading import Stumped, require, run
from oncall_env.host.programs.postgres.values import SETTINGS
from oncall_env.host.programs.redis.config import SETTINGS as REDIS_SETTINGS
from oncall_env.host.programs.service.formats import format_of

POSTGRES, REDIS = "postgresql", "redis-server"
POSTGRES_FOLDER, POSTGRES_UNIT = "/etc/postgresql/15/main", "postgresql@15-main"
POSTGRES_LOG = "/var/log/postgresql/postgresql-15-main.log"
_BETWEEN = "-----"
_BY_RESTART = ("port", "bind", "requirepass")  # which would cut off the command that changes them
_SERVERS: dict[str, tuple[type[LineSheet], str]] = {
    POSTGRES: (PostgresSheet, f"{POSTGRES_FOLDER}/postgresql.conf"),
    REDIS: (RedisSheet, "/etc/redis/redis.conf"),
}


def unit_of(name: str) -> str:
    return POSTGRES_UNIT if name == POSTGRES else name


def and_start_the_rest(survey: Survey, name: str) -> str:
    """The end of a command line, for the services that gave up on this one."""
    return f" && {survey.start_all}" if set(survey.down) - {name} else ""


class Subject(NamedTuple):
    """A program, with its settings as the expert has read them."""

    survey: Survey
    name: str
    sheet: Sheet

    @property
    def log(self) -> str:
        """Its path."""
        values = self.sheet.values
        return POSTGRES_LOG if self.name == POSTGRES else values.get("logfile") or values["logging.file"]

    @property
    def redis_cli(self) -> str:
        """The start of a command that asks it, if it is Redis."""
        password = f"$(awk '/^requirepass/ {{print $2}}' {next(iter(self.sheet.texts))})"
        return f"REDISCLI_AUTH={password} redis-cli -p {self.sheet.number('port')}"

    def set(
        self, key: str, text: str, other: str = "", is_right: Callable[[Sheet], bool] | None = None
    ) -> Plan:
        """Give a key that value, or remove the line that overrides a right one. `other` would do too."""
        sheet, was = self.sheet, self.sheet.values.get(key)
        mended, summary = (
            sheet.with_value(key, text),
            f"was {self._shown(key, was)}, and is now {self._shown(key, text)}",
        )
        if isinstance(sheet, LineSheet) and len(sheet.lines(key)) > 1:
            earlier = sheet.without(key)
            if is_right(earlier) if is_right else earlier.values[key] == text:
                mended, summary = earlier, "was overridden by a later line, which I removed"
        return self.plan(key, summary, mended, sheet.with_value(key, other or text))

    def set_all(self, values: Mapping[str, str]) -> Plan:
        """In one edit. Raises Stumped if nothing changes."""
        mended = self.sheet
        for key, text in values.items():
            mended = mended.with_value(key, text)
        require(mended.values != self.sheet.values)
        first, *others = values
        what = f"is now {self._shown(first, values[first])}"
        what += "".join(f", and {mended.spelling(key)} is {self._shown(key, values[key])}" for key in others)
        return self.plan(first, what, mended, mended)

    def raise_to(self, key: str, need: int, amount: int) -> Plan:
        """For a limit that is below the need. Raises Stumped if it is not."""
        sheet = self.sheet
        require(0 < sheet.number(key) < need)
        plan = self.set(
            key,
            sheet.spelled(key, amount),
            sheet.spelled(key, amount * 5 // 4),
            lambda s: s.number(key) >= need,
        )
        absurd = sheet.with_value(key, sheet.spelled(key, max(amount * 20, 10_001)))
        wrong = {"a limit so high that it protects nothing": self._edit(key, absurd)}
        if isinstance(sheet, ServiceSheet) and key in sheet.values:
            wrong["deleting the line"] = self._edit(key, sheet.without(key))
        return plan._replace(wrong_repairs={**plan.wrong_repairs, **wrong})

    def plan(self, key: str, what: str, mended: Sheet, other: Sheet) -> Plan:
        """The other repair writes the files anew."""
        require(mended != self.sheet)
        changed = {path: text for path, text in other.texts.items() if text != self.sheet.texts.get(path)}
        written = " && ".join(f"printf %s {quote(text)} > {path}" for path, text in changed.items())
        path = next(path for path, text in mended.texts.items() if text != self.sheet.texts.get(path))
        return Plan(
            self.name,
            f"In {path}, {self.sheet.spelling(key)} {what}.",
            self._edit(key, mended),
            f"{written} && {self._take_up(key, other)}",
            {"restarting": self._restart},
        )

    def _shown(self, key: str, text: str | None) -> str:
        is_secret = re.search("pass|token", key)
        return "missing" if text is None else "(a secret)" if is_secret else self.sheet.written(key, text)

    def _edit(self, key: str, mended: Sheet) -> str:
        return f"{edits(self.sheet.texts, mended.texts)} && {self._take_up(key, mended)}"

    @property
    def _restart(self) -> str:
        return f"systemctl restart {unit_of(self.name)}{and_start_the_rest(self.survey, self.name)}"

    def _take_up(self, key: str, mended: Sheet) -> str:
        """Without a restart where the server can, since that ends its clients' work and empties a cache."""
        if self.name in self.survey.down or key in _BY_RESTART:
            return self._restart
        if self.name == POSTGRES and SETTINGS[key].context != "postmaster":
            return f"systemctl reload {POSTGRES_UNIT}"
        if self.name == REDIS and key == "replicaof":
            return f"{self.redis_cli} replicaof no one"
        if self.name == REDIS and REDIS_SETTINGS[key].context == "live":
            return f"{self.redis_cli} config set {key} {mended.values.get(key, mended.meaning(key))}"
        return self._restart


def together(plans: Sequence[Plan]) -> Plan:
    """One after the other. The culprit is the first one's."""
    return Plan(
        plans[0].culprit,
        " ".join(each.summary for each in plans),
        "; ".join(each.repair for each in plans),
        "; ".join(each.other_repair for each in plans),
        plans[0].wrong_repairs,
    )


def edits(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The commands that turn some files' texts into the others."""
    return " && ".join(_edit(path, old[path], text) for path, text in new.items() if text != old[path])


def _edit(path: str, old: str, new: str) -> str:
    if new.startswith(old):
        return f"echo {quote(new.removeprefix(old).rstrip())} >> {path}"
    before, after, scripts = old.splitlines(), new.splitlines(), []
    for kind, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        text = "\\n".join(re.sub(r"[\\&|]", r"\\\g<0>", line) for line in after[first:last])
        if kind == "insert":
            scripts.append(f"{start + 1}s|^|{text}\\n|")
        elif kind != "equal":
            scripts += [f"{start + 1}s|.*|{text}|"] * (kind == "replace")
            scripts += [f"{number + 1}d" for number in range(start + (kind == "replace"), end)]
    return f"sed -i {' '.join(f'-e {quote(each)}' for each in scripts)} {path}"


def _read_service(name: str) -> Play[ServiceSheet]:
    """The example that its unit names shows what it calls a key that is missing or mistyped."""
    unit = yield from read_unit(name)
    path, examples = unit.config, re.findall(r"(?m)^Documentation=file:(\S+)", unit.text)
    shown = yield from run(f"cat {path}" + "".join(f"; echo {_BETWEEN}; cat {each}" for each in examples))
    text, _, example = shown.partition(f"{_BETWEEN}\n")
    require(ConfigFile(path, text).values)
    return ServiceSheet({path: text}, ConfigFile(path, example).form if example else format_of(path))


def read_subject(survey: Survey, name: str) -> Play[Subject]:
    """Read a service's config, or a server's with all that it includes."""
    if name not in _SERVERS:
        return Subject(survey, name, (yield from _read_service(name)))
    kind, path = _SERVERS[name]
    texts = {path: (yield from run(f"cat {path}"))}
    if included := kind(texts).included():
        rows = re.findall(r"(?m)^(/[^:]+):(.*)", (yield from run(f"grep -rsH '' {' '.join(included)}")))
        for place in included:
            for other, line in sorted((row for row in rows if row[0].startswith(place)), key=lambda r: r[0]):
                texts[other] = f"{texts.get(other, '')}{line}\n"
    return Subject(survey, name, kind(texts))


def clients_of(survey: Survey, server: str) -> Play[list[Subject]]:
    """The site's own services that start after it."""
    units, clients = (yield from run(f"grep -l 'After=.*{server}' /etc/systemd/system/*.service")), []
    for name in re.findall(r"/([\w-]+)\.service", units):
        with suppress(Stumped):
            clients.append((yield from read_subject(survey, name)))
    return clients
