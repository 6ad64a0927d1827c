"""find: the tests, such as -name and -mtime."""

import fnmatch
import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from oncall_env.cluster.monitoring.patterns import whole_match
from oncall_env.commands.files.details import TYPE_LETTERS, link_count
from oncall_env.commands.files.permissions import changed_mode
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.timespec import parse_time
from oncall_env.common.globs import MAX_GLOB
from oncall_env.common.units import DAY, GB, KB, MB, MINUTE
from oncall_env.host.inodes import EXECUTE, READ, WRITE, FileType, Inode

AGES = ("-mtime", "-ctime", "-atime", "-mmin", "-cmin", "-amin")
_SIZE_UNITS = {"c": 1, "w": 2, "b": 512, "k": KB, "M": MB, "G": GB}
_ACCESS = {"-readable": READ, "-writable": WRITE, "-executable": EXECUTE}
_CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "space": " \t",
}


class Visit(NamedTuple):
    path: str
    node: Inode
    start: str
    depth: int

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2] or "/"


Test: TypeAlias = Callable[[Visit], bool]
_Builder: TypeAlias = Callable[[Invocation, str, str], Test]


def _without_classes(pattern: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda match: _CLASSES.get(match[1], match[0]), pattern)


def _glob(run: Invocation, word: str, pattern: str) -> Test:
    if len(pattern) > MAX_GLOB:
        raise UsageError(f"unsupported: a pattern of more than {MAX_GLOB} characters")
    pattern = re.sub(r"\\(.)", r"[\1]", _without_classes(pattern).replace("[^", "[!"))
    matches = re.compile(fnmatch.translate(pattern), re.IGNORECASE if word[1] == "i" else 0).match
    if word.endswith("lname"):
        return lambda visit: visit.node.kind is FileType.SYMLINK and bool(matches(visit.node.target))
    if word in ("-name", "-iname"):
        return lambda visit: bool(matches(visit.name))
    return lambda visit: bool(matches(visit.path))


def regex_test(word: str, pattern: str, dialect: str) -> Test:
    if not re.search("extended|egrep|awk", dialect):
        # In the older dialects these are operators with a backslash, and plain without.
        swapped = "(){}|+?" if re.search("basic|sed|grep", dialect) else "()|"
        pattern = re.sub(
            r"\[\^?\]?[^]]*\]|\\?.",
            lambda m: m[0] if m[0][-1] not in swapped else m[0][1:] or f"\\{m[0]}",
            _without_classes(pattern),
        )
    try:
        matches = whole_match("(?i)" * (word == "-iregex") + _without_classes(pattern))
    except ValueError:
        raise UsageError(
            f"failed to compile regular expression '{pattern}': invalid or unsupported"
        ) from None
    return lambda visit: matches(visit.path)


def _type(run: Invocation, word: str, letters: str) -> Test:
    wanted = set(letters.split(","))
    if not wanted <= set("bcdpfls"):
        raise UsageError(f"Unknown argument to {word}: {letters}")
    if word == "-type":
        return lambda visit: TYPE_LETTERS[visit.node.kind] in wanted
    return lambda visit: TYPE_LETTERS[(run.host.fs.find(run.path(visit.path)) or visit.node).kind] in wanted


def _comparison(word: str, text: str, measure: Callable[[Inode], int]) -> Test:
    if not (match := re.fullmatch(r"([-+]?)([0-9]{1,18}(?:\.[0-9]+)?)", text)):
        raise UsageError(f"invalid argument `{text}' to `{word}'")
    limit = float(match[2])
    if match[1] == "+":
        return lambda visit: measure(visit.node) > limit
    if match[1] == "-":
        return lambda visit: measure(visit.node) < limit
    return lambda visit: measure(visit.node) == limit


def _size(run: Invocation, word: str, text: str) -> Test:
    unit = _SIZE_UNITS.get(text[-1:], 512)
    number = text[:-1] if text[-1:] in _SIZE_UNITS else text
    return _comparison(word, number, lambda node: -(-node.size // unit))


def age_test(word: str, text: str, now: int) -> Test:
    if word.endswith("time"):
        return _comparison(word, text, lambda node: (now - node.mtime) // DAY)
    # Minutes round up, except that "less than n" means less than n whole minutes.
    extra = 0 if text.startswith("-") else 1
    return _comparison(word, text, lambda node: (now - node.mtime) // MINUTE + extra)


def _number(run: Invocation, word: str, text: str) -> Test:
    host = run.host
    measures: dict[str, Callable[[Inode], int]] = {
        "-inum": lambda node: node.number,
        "-links": lambda node: link_count(host.fs, node),
        "-uid": lambda node: host.accounts.uid(node.owner),
        "-gid": lambda node: host.accounts.gid(node.group),
    }
    return _comparison(word, text, measures[word])


def _reference(run: Invocation, word: str, name: str) -> Test:
    if not (other := run.host.fs.find(run.path(name))):
        raise UsageError(f"'{name}': No such file or directory")
    if word == "-samefile":
        return lambda visit: visit.node.number == other.number
    return lambda visit: visit.node.mtime > other.mtime


def _newer_than_time(run: Invocation, word: str, text: str) -> Test:
    if (moment := parse_time(text, run.host.clock.now, days_start_at_midnight=False)) is None:
        raise UsageError(f"I cannot figure out how to interpret '{text}' as a date or time")
    return lambda visit: visit.node.mtime > moment


def _owner(run: Invocation, word: str, name: str) -> Test:
    accounts = run.host.accounts
    if name.isdigit():
        return _number(run, "-uid" if word == "-user" else "-gid", name)
    if name not in (accounts.users if word == "-user" else accounts.groups):
        raise UsageError(
            f"'{name}' is not the name of {'a known user' if word == '-user' else 'an existing group'}"
        )
    return lambda visit: (visit.node.owner if word == "-user" else visit.node.group) == name


def _permissions(run: Invocation, word: str, text: str) -> Test:
    bits = changed_mode(text[1:] if text[:1] in ("-", "/") else text, 0)
    if text.startswith("-"):
        return lambda visit: visit.node.mode & bits == bits
    if text.startswith("/"):
        return lambda visit: not bits or bool(visit.node.mode & bits)
    return lambda visit: visit.node.mode == bits


def _fstype(run: Invocation, word: str, fstype: str) -> Test:
    return lambda visit: run.host.fs.volumes[visit.node.volume].fstype == fstype


TESTS_WITH_ARGUMENT: dict[str, _Builder] = {
    word: build
    for words, build in (
        ("-name -iname -path -ipath -wholename -iwholename -lname -ilname", _glob),
        ("-type -xtype", _type),
        ("-size", _size),
        ("-inum -links -uid -gid", _number),
        ("-newer -cnewer -anewer -samefile", _reference),
        ("-newermt -newerct -newerat", _newer_than_time),
        ("-user -group", _owner),
        ("-perm", _permissions),
        ("-fstype", _fstype),
    )
    for word in words.split()
}


def plain_test(run: Invocation, word: str) -> Test | None:
    """A test that takes no argument."""
    accounts = run.host.accounts
    if word in _ACCESS:
        return lambda visit: visit.node.permits(run.call.user, _ACCESS[word])
    tests: dict[str, Test] = {
        "-empty": lambda visit: _is_empty(visit.node),
        "-nouser": lambda visit: visit.node.owner not in accounts.users,
        "-nogroup": lambda visit: visit.node.group not in accounts.groups,
        "-true": lambda visit: True,
        "-false": lambda visit: False,
    }
    return tests.get(word)


def _is_empty(node: Inode) -> bool:
    return (
        not node.entries if node.kind is FileType.DIRECTORY else node.kind is FileType.FILE and not node.size
    )
