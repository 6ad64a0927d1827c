"""ls"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from oncall_env.commands.files.details import below, full_time, link_count, listing_time, mode_text
from oncall_env.commands.human import human_size, parse_size
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.common.times import format_time
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.procfs.devices import device_number

Entry: TypeAlias = tuple[str, Inode]

_EFFORT_PER_ENTRY = 15
_WIDTH = 80
_SORT_WORDS = {"size": "S", "time": "t", "extension": "X", "version": "v", "none": "U", "name": ""}
_SORT_KEYS: dict[str, Callable[[Entry], Any]] = {
    "S": lambda entry: -entry[1].size,
    "t": lambda entry: -entry[1].mtime,
    "X": lambda entry: entry[0].rpartition(".")[2] if "." in entry[0] else "",
    "v": lambda entry: re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry[0]),
}
_TIME_STYLES = {"long-iso": "%Y-%m-%d %H:%M", "iso": "%m-%d %H:%M"}


@command(
    "ls",
    "1 a|all A|almost-all B|ignore-backups c C d|directory F|classify g G|no-group h|human-readable "
    "H|dereference-command-line i|inode I|ignore= k|kibibytes l L|dereference m n|numeric-uid-gid o p "
    "Q|quote-name r|reverse R|recursive s|size S t u U v X block-size= color=? full-time "
    "group-directories-first si sort= time= time-style= N|literal q|hide-control-chars b|escape hide= "
    "w|width= Z|context",
    usage_status=2,
    reports=True,
    as_caller=True,
)
def ls(run: Invocation) -> None:
    listing = _Listing(run)
    files: list[Entry] = []
    directories: list[Entry] = []
    for operand in run.operands or ["."]:
        with run.attempt(f"cannot access '{operand}'", 2):
            node = listing.look_up(operand)
            opened = node.kind is FileType.DIRECTORY and "d" not in run.options
            (directories if opened else files).append((operand, node))
    listing.show(listing.sorted(files), run.call.cwd)
    for operand, _ in listing.sorted(directories):
        listing.show_directory(operand, headed=len(run.operands) > 1 or "R" in run.options)


class _Listing:
    def __init__(self, run: Invocation) -> None:
        self.run, self.fs = run, run.host.fs
        self.flags = flags = {key for key, _ in run.options.given}
        self.long = not flags.isdisjoint(("l", "g", "n", "o", "full-time"))
        self.order = run.options.last_of("S", "t", "X", "v", "U", "sort") or ""
        if self.order == "sort":
            if run.options.value("sort") not in _SORT_WORDS:
                raise UsageError(f"invalid argument '{run.options.value('sort')}' for '--sort'")
            self.order = _SORT_WORDS[run.options.value("sort")]

    def look_up(self, operand: str) -> Inode:
        path = self.run.path(operand)
        if self.flags & {"L", "H"}:
            return self.fs.stat(path)
        node = self.fs.stat(path, follow=False)
        if node.kind is FileType.SYMLINK and not (self.long or self.flags & {"d", "F"}):
            return self.fs.find(path) or node
        return node

    def sorted(self, entries: list[Entry]) -> list[Entry]:
        entries = sorted(entries, key=lambda entry: entry[0])
        if self.order in _SORT_KEYS:
            entries.sort(key=_SORT_KEYS[self.order])
        if "r" in self.flags:
            entries.reverse()
        if "group-directories-first" in self.flags:
            entries.sort(key=lambda entry: entry[1].kind is not FileType.DIRECTORY)
        return entries

    def show_directory(self, operand: str, *, headed: bool, ancestors: tuple[int, ...] = ()) -> None:
        run, path = self.run, self.run.path(operand)
        with run.attempt(f"cannot open directory '{operand}'", 2):
            entries = self.sorted(self._entries(path))
            if headed:
                run.print(f"\n{operand}:" if run.stdout else f"{operand}:")
            if self.long or "s" in self.flags:
                run.print(f"total {self._blocks(sum(node.allocated for _, node in entries))}")
            self.show(entries, path)
            if "R" in self.flags:
                ancestors += (self.fs.stat(path).number,)
                for name, node in entries:
                    if node.kind is FileType.DIRECTORY and name != ".." and node.number not in ancestors:
                        self.show_directory(below(operand, name), headed=True, ancestors=ancestors)

    def _entries(self, path: str) -> list[Entry]:
        entries = self.fs.listdir(path)
        self.run.spend(effort=_EFFORT_PER_ENTRY * len(entries))
        hidden = self.run.options.last_of("a", "A")
        if hidden == "a":
            entries += [(".", self.fs.stat(path)), ("..", self.fs.stat(f"{path}/.."))]
        elif not hidden:
            entries = [entry for entry in entries if entry[0][0] != "."]
        ignored = self.run.options.values("I") + self.run.options.values("hide") * (not hidden)
        for pattern in ignored + ["*~"] * ("B" in self.flags):
            entries = [entry for entry in entries if not matches_glob(entry[0], pattern)]
        if "L" in self.flags:
            entries = [(name, self.fs.find(f"{path}/{name}") or node) for name, node in entries]
        return entries

    def show(self, entries: list[Entry], directory: str) -> None:
        if not entries:
            return
        lines = [self._name(name, node, directory) for name, node in entries]
        for column in reversed(self._columns(entries, directory)):
            lines = [f"{cell} {line}" for cell, line in zip(column, lines, strict=True)]
        layout = None if self.long else self.run.options.last_of("1", "m", "C")
        if layout == "m":
            lines = [", ".join(lines)]
        elif layout == "C":
            lines = _in_columns(lines, self.run.options.integer("w", _WIDTH))
        self.run.print("\n".join(lines))

    def _columns(self, entries: list[Entry], directory: str) -> list[list[str]]:
        nodes, columns = [node for _, node in entries], []
        devices = [self._device(name, node, directory) for name, node in entries]
        if "i" in self.flags:
            columns.append(_right([str(node.number) for node in nodes]))
        if "s" in self.flags:
            columns.append(_right([self._blocks(node.allocated) for node in nodes]))
        contexts = [["?"] * len(nodes)] * ("Z" in self.flags)  # there is no SELinux
        if not self.long:
            return columns + contexts
        accounts, numeric = self.run.host.accounts, "n" in self.flags
        columns.append(
            [
                device[:1] + mode_text(node)[bool(device) :]
                for node, device in zip(nodes, devices, strict=True)
            ]
        )
        columns.append(_right([str(link_count(self.fs, node)) for node in nodes]))
        if "g" not in self.flags:
            owners = [node.owner for node in nodes]
            columns.append(_right([str(accounts.uid(o)) for o in owners]) if numeric else _left(owners))
        if not self.flags & {"o", "G"}:
            groups = [node.group for node in nodes]
            columns.append(_right([str(accounts.gid(g)) for g in groups]) if numeric else _left(groups))
        sizes = [device[1:] or self._size(node.size) for node, device in zip(nodes, devices, strict=True)]
        columns += [*contexts, _right(sizes)]
        return [*columns, [self._time(node.mtime) for node in nodes]]

    def _device(self, name: str, node: Inode, directory: str) -> str:
        """Its type's letter and then its numbers, if it is one."""
        if node.kind is not FileType.DEVICE:
            return ""
        path = self.fs.realpath(self.run.path(name if name[0] == "/" else f"{directory}/{name}"))
        return "{}{}, {}".format("b" if path.startswith("/dev/vd") else "c", *device_number(path))

    def _size(self, size: int, unit: int = 1) -> str:
        if "h" in self.flags or "si" in self.flags:
            return human_size(size, 1000 if "si" in self.flags else 1024)
        if "block-size" not in self.flags:
            return str(-(-size // unit))
        text = self.run.options.value("block-size")
        if not (block := parse_size(text)):
            raise UsageError(f"invalid --block-size argument '{text}'")
        return f"{-(-size // block)}{text.upper() if text.isalpha() else ''}"

    def _blocks(self, size: int) -> str:
        return self._size(size, 1024)

    def _time(self, moment: int) -> str:
        style = self.run.options.value("time-style", "full-iso" if "full-time" in self.flags else "locale")
        if style == "locale":
            return listing_time(moment, self.run.host.clock.now)
        if style == "full-iso":
            return full_time(moment)
        if style not in _TIME_STYLES and not style.startswith("+"):
            raise UsageError(f"invalid argument '{style}' for 'time style'")
        return format_time(moment, _TIME_STYLES.get(style, style[1:]).replace("%s", str(moment)))

    def _name(self, name: str, node: Inode, directory: str) -> str:
        text = f'"{name}"' if "Q" in self.flags else name
        if "b" in self.flags:
            text = "".join(c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in text).replace(
                " ", "\\ "
            )
        elif "q" in self.flags:
            text = "".join(c if c.isprintable() else "?" for c in text)
        if self.long and node.kind is FileType.SYMLINK:
            target = "F" in self.flags and self.fs.find(name if name[0] == "/" else f"{directory}/{name}")
            return f"{text} -> {node.target}{self._mark(target) if target else ''}"
        return text + self._mark(node) if self.flags else text

    def _mark(self, node: Inode) -> str:
        if node.kind is FileType.DIRECTORY:
            return "/" if "F" in self.flags or "p" in self.flags else ""
        if "F" not in self.flags:
            return ""
        return "@" if node.kind is FileType.SYMLINK else "*" if node.mode & 0o111 else ""


def _right(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.rjust(width) for cell in cells]


def _left(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) for cell in cells]


def _in_columns(names: list[str], width: int) -> list[str]:
    for height in range(1, len(names) + 1):
        columns = [_left(names[start : start + height]) for start in range(0, len(names), height)]
        if sum(len(column[0]) + 2 for column in columns) - 2 < width or not width:
            break
    return ["  ".join(c[row] for c in columns if row < len(c)).rstrip() for row in range(height)]
