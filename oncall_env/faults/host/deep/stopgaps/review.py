"""How the expert goes through the stopgaps in the notes."""

from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.faults.host.deep.data.steps import psql
from oncall_env.faults.host.deep.ops.common.flag_edits import replaced
from oncall_env.faults.host.deep.ops.common.handbook import FileChange, Handbook, filled_in
from oncall_env.faults.host.deep.stopgaps.wordings import DAYS, FOLLOW_UPS, STAYS, Condition, Kind
from oncall_env.faults.reading import find, run
from oncall_env.host.network import HOSTS
from oncall_env.host.programs.service.flags import CONCURRENCY_LIMIT
from oncall_env.host.provision.statements import OPEN_STATES
from oncall_env.host.unit_files import ADMIN_UNITS


class _Stopgap(NamedTuple):
    kind: Kind
    name: str
    value: str
    description: str
    last_word: str


def review(book: Handbook) -> Play[tuple[str, str]]:
    """A report on all of them, and a command line that undoes those whose time is up."""
    report, changes = [], []
    for each in _stopgaps_in(book.text):
        if (yield from _stays(each.last_word)):
            report.append(f'"{each.description}" That must stay.')
        else:
            report.append(f'"{each.description}" That had to be undone for good.')
            changes.append((yield from _undoing(book, each)))
    if managed := sorted({each.path for each in changes} & book.templates.keys()):
        report.append(book.warning(managed))
    summary = f"Of the stopgaps in the notes: {' '.join(report)}" if report else ""
    return summary, "; ".join(book.lasting(changes))


def _stopgaps_in(text: str) -> list[_Stopgap]:
    stopgaps = []
    for kind in Kind:
        for found in filled_in(kind.descriptions, text):
            name, value = found["name"], found.groupdict().get("value", "")
            openings = tuple(
                opening.format(nickname.format(name=name, value=value))
                for opening in FOLLOW_UPS
                for nickname in kind.nicknames
            )
            entries = [line for line in text.splitlines() if line.startswith((found[0], *openings))]
            stopgaps.append(_Stopgap(kind, name, value, found[0], entries[-1]))
    return stopgaps


def _stays(entry: str) -> Play[bool]:
    for condition in Condition:
        for wordings, if_it_holds in ((condition.keeping, True), (condition.ending, False)):
            if found := filled_in(wordings, entry):
                return (yield from _holds(condition, found[0]["name"])) == if_it_holds
    return entry.endswith((*STAYS.train, *STAYS.test))


def _holds(condition: Condition, name: str) -> Play[bool]:
    match condition:
        case Condition.TICKET_IS_OPEN:
            return (yield from run(f"tail -n 1 {name}")).split()[-1] in OPEN_STATES
        case Condition.DAY_IS_TO_COME:
            now = int((yield from run("date +%s")))
            return any(format_time(now + days * DAY, form) == name for days in range(30) for form in DAYS)
        case Condition.FILE_EXISTS:
            return "No such file" not in (yield from run(f"ls -l {name}"))
        case Condition.HOST_HAS_FACT:
            return name.strip("`") in (yield from run("converge facts")).splitlines()


def _undoing(book: Handbook, stopgap: _Stopgap) -> Play[FileChange]:
    kind, name, value, *_ = stopgap
    match kind:
        case Kind.RESTART:
            path = (yield from run(f"grep -rl 'restart {name}$' /etc/cron.d")).strip()
            return FileChange(path, f"rm {path}")
        case Kind.NICE:
            path = (yield from run(f"grep -rl Nice={value} {ADMIN_UNITS}/{name}.service.d")).strip()
            return FileChange(path, f"rm {path}; systemctl daemon-reload")
        case Kind.PIN:
            return FileChange(HOSTS, f"sed -i '/ {name}$/d' {HOSTS}")
        case Kind.BLOCK:
            return FileChange(name, f"iptables -D INPUT -s {name} -j DROP; netfilter-persistent save")
        case Kind.MEMORY:
            return FileChange(
                name, psql(book.survey, f"alter role {name} reset work_mem", database="postgres")
            )
        case Kind.FLAG:
            return replaced(book.flags, name, value, "false", "true")
        case Kind.LIMIT:
            return (yield from book.set_number(book.flags, CONCURRENCY_LIMIT, int(name)))
        case Kind.REPLY:
            line = find(rf"^(\d+):.*{name}", (yield from run(f"grep -n return {value}")))
            return FileChange(value, f"sed -i {line}d {value}")
