"""The command line of lsof: which open files it asks for."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.processes.selection import is_number, items, numbers, user_names
from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets.names import port_number
from oncall_env.host import network
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.procfs.descriptors import Descriptor

Test: TypeAlias = Callable[[Process, Descriptor], bool]

_FLAGS = ("-a", "-b", "-n", "-P", "-l", "-t", "-w", "+w", "-R", "-U", "-L")
_WITH_VALUE = ("-p", "-u", "-c", "-d", "-s", "+D", "+d", "+c")
_INTERNET = re.compile(r"([46])?(tcp|udp)?(?:@([^:]+))?(?::(.+))?", re.IGNORECASE)
_STATES = "LISTEN ESTABLISHED CLOSED CLOSE_WAIT TIME_WAIT SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2"


class Criterion(NamedTuple):
    kind: str  # with -a, a file must meet one criterion of every kind
    test: Test
    must_match: bool = True  # or else lsof exits with 1


def parse_lsof(argv: list[str]) -> Options:
    """Keys keep their sign: `-p`, `+L`."""
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    pending = argv[::-1]
    while pending:
        word = pending.pop()
        if word == "--":
            operands += reversed(pending)
            break
        if len(word) > 1 and word[0] in "+-":
            given += _cluster(word, pending)
        else:
            operands.append(word)
    return Options(given, operands)


def _cluster(word: str, pending: list[str]) -> Iterator[tuple[str, str]]:
    for end, letter in enumerate(word[1:], start=2):
        key, rest = word[0] + letter, word[end:]
        if key in _FLAGS:
            yield key, ""
            continue
        if key not in (*_WITH_VALUE, "-i", "-F", "+L"):
            raise UsageError(f"unsupported option '{word if letter == '-' else key}'")
        if not rest and pending and _is_value_of(key, pending[-1]):
            rest = pending.pop()
        if not rest and key in _WITH_VALUE:
            raise UsageError(f"option '{key}' requires an argument")
        yield key, rest
        return


def _is_value_of(key: str, word: str) -> bool:
    return is_number(word) if key == "+L" else not word.startswith(("-", "+"))


class Search:
    def __init__(self, run: Invocation) -> None:
        self._run = run
        self.criteria: list[Criterion] = []
        self.conditions: list[Test] = []  # exclusions and TCP states, which hold with or without -a
        for key, value in run.options.given:
            self._add(key, value)
        for operand in run.operands:
            self._add_file(operand)

    def _add(self, key: str, value: str) -> None:
        if key in ("-p", "-u", "-c", "-d"):
            for item in [value] if key == "-c" else items([value]):
                test = _item_test(self._run.host, key, item.removeprefix("^"))
                if item.startswith("^"):
                    self.conditions.append(_negated(test))
                else:
                    self.criteria.append(Criterion(key, test, must_match=key != "-d"))
        elif key == "-i":
            self.criteria.append(Criterion(key, _internet_test(self._run.host, value)))
        elif key == "-U":
            self.criteria.append(Criterion(key, lambda _, held: bool(held.journal)))
        elif key == "-s":
            self.conditions.append(_state_test(value))
        elif key == "+L" and value:
            (limit,) = numbers([value.replace(",", "?")], "illegal +L count: {}")
            self.criteria.append(
                Criterion(key, lambda _, held: _has_fewer_links(held, limit), must_match=False)
            )
        elif key in ("+D", "+d"):
            self._add_directory(value, recursive=key == "+D")

    def _add_file(self, operand: str) -> None:
        fs = self._run.host.fs
        try:
            real, node = fs.resolve(self._run.path(operand))
        except OSError as error:
            self._run.fail(f"status error on {operand}: {error.strerror}")
            self.criteria.append(Criterion("name", lambda _, held: False))
            return
        # A mount point or a disk stands for every file on it.
        volumes = [volume.name for volume in fs.mounts() if real == volume.mountpoint]
        volumes += [volume.name for volume in fs.volumes.values() if real == volume.source]

        def test(_: Process, held: Descriptor) -> bool:
            return held.node is not None and (held.node.number == node.number or held.node.volume in volumes)

        self.criteria.append(Criterion("name", test))

    def _add_directory(self, operand: str, *, recursive: bool) -> None:
        fs = self._run.host.fs
        try:
            real, directory = fs.resolve(self._run.path(operand))
        except OSError as error:
            raise UsageError(f"WARNING: can't stat({operand}): {error.strerror}") from None
        if directory.kind is not FileType.DIRECTORY:
            raise UsageError(f"WARNING: not a directory: {operand}")
        below = [node for _, node in (fs.walk(real) if recursive else fs.listdir(real))]
        inodes = {node.number for node in (directory, *below) if node.volume == directory.volume}
        self.criteria.append(
            Criterion("name", lambda _, held: bool(held.node and held.node.number in inodes))
        )
        # Each of them is an item of the search, and the directory itself is seldom open.
        self.criteria.append(Criterion("name", lambda _, held: held.node == directory))


def _negated(test: Test) -> Test:
    return lambda process, held: not test(process, held)


def _has_fewer_links(held: Descriptor, limit: int) -> bool:
    return not (held.is_socket or held.unnamed) and (held.node.links if held.node else 0) < limit


def _item_test(host: Host, key: str, item: str) -> Test:
    if key == "-p":
        pids = numbers([item], "illegal process ID: {}")
        return lambda process, _: process.pid in pids
    if key == "-u":
        users = user_names(host, [item], "can't get UID for {}")
        return lambda process, _: process.user in users
    if key == "-c":
        if item.startswith("/"):
            raise UsageError("unsupported option '-c /regex/'")
        return lambda process, _: process.comm.startswith(item)
    first, _, last = item.partition("-")
    if is_number(first) and is_number(last):
        return lambda _, held: held.slot.isdigit() and int(first) <= int(held.slot) <= int(last)
    return lambda _, held: held.slot == item


def _internet_test(host: Host, text: str) -> Test:
    match = _INTERNET.fullmatch(text)
    if not match:
        raise UsageError(f"unknown protocol name ({text.partition(':')[0]}) in: -i {text}")
    version, protocol, name, ports = match.groups(default="")
    try:
        address = network.resolve(host, name) if name else None
    except network.UnknownName:
        raise UsageError(f"unknown host name ({name}) in: -i {text}") from None
    ranges = [_port_range(item, text) for item in items([ports])]

    def is_wanted(end_address: str, port: int) -> bool:
        return address in (None, end_address) and (not ranges or any(port in span for span in ranges))

    def test(_: Process, held: Descriptor) -> bool:
        socket = held.socket
        if not socket or version == "6" or protocol.lower() == "udp":
            return False
        peer_is_wanted = not socket.listening and is_wanted(socket.peer_address, socket.peer_port)
        return peer_is_wanted or is_wanted(socket.address, socket.port)

    return test


def _port_range(item: str, text: str) -> range:
    ends = [port_number(item)] if port_number(item) else [port_number(end) for end in item.split("-", 1)]
    first, last = ends[0], ends[-1]
    if first is None or last is None:
        raise UsageError(f"unknown service {item} for tcp in: -i {text}")
    return range(first, last + 1)


def _state_test(text: str) -> Test:
    protocol, _, listed = text.upper().partition(":")
    names = items([listed])
    if protocol != "TCP" or not names:
        raise UsageError(f'unknown -s protocol: "{text}"')
    for name in names:
        if name.removeprefix("^") not in _STATES.split():
            raise UsageError(f"unknown TCP state name: {name}")
    only_excludes = all(name.startswith("^") for name in names)

    def test(_: Process, held: Descriptor) -> bool:
        if not held.socket:
            return True
        state = held.socket.state
        return f"^{state}" not in names and (only_excludes or state in names)

    return test
