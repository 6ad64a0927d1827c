"""du"""

from oncall_env.commands.files.details import below
from oncall_env.commands.files.units import Units, chosen_units
from oncall_env.commands.human import parse_size
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.common.times import format_time
from oncall_env.host.inodes import FileType, Inode


@command(
    "du",
    "0|null a|all b|bytes B|block-size= c|total d|max-depth= D|H|dereference-args h|human-readable k m "
    "P|no-dereference s|summarize S|separate-dirs t|threshold= x|one-file-system apparent-size exclude= "
    "inodes si time L|dereference",
    reports=True,
    as_caller=True,
)
def du(run: Invocation) -> None:
    if "s" in run.options and "a" in run.options:
        raise UsageError("cannot both summarize and show all entries")
    if "s" in run.options and run.options.integer("d", 0):
        raise UsageError(f"warning: summarizing conflicts with --max-depth={run.options.value('d')}")
    survey = _Survey(run)
    total = newest = 0
    for operand in run.operands or ["."]:
        with run.attempt(f"cannot access '{operand}'"):
            node = run.host.fs.stat(run.path(operand), follow=bool(run.options.last_of("D", "L")))
            size, mtime = survey.measure(operand, node, 0)
            total, newest = total + size, max(newest, mtime)
    if "c" in run.options:
        survey.show(total, newest, "total")


class _Survey:
    def __init__(self, run: Invocation) -> None:
        self.run = run
        self.options = options = run.options
        self.units = Units(1) if "inodes" in options and "h" not in options else chosen_units(options)
        self.max_depth = 0 if "s" in options else options.integer("d", 1_000)
        self.excluded = options.values("exclude")
        self.seen: set[int] = set()
        text = options.value("t", "0")
        if (threshold := parse_size(text.removeprefix("-"))) is None:
            raise UsageError(f"invalid -t argument '{text}'")
        self.threshold = -threshold if text.startswith("-") else threshold

    def measure(self, path: str, node: Inode, depth: int) -> tuple[int, int]:
        """Print what lies at `path`, and return its size and its newest time."""
        if (node.number in self.seen and (node.allocated or node.entries)) or (
            self.excluded and self._is_excluded(path)
        ):
            return 0, 0
        self.seen.add(node.number)
        own = total = self._size(node)
        newest = node.mtime
        for name, child in self._children(path, node):
            size, mtime = self.measure(below(path, name), child, depth + 1)
            total, newest = total + size, max(newest, mtime)
            own += 0 if child.kind is FileType.DIRECTORY else size
        shown = own if "S" in self.options else total
        listed = depth == 0 or node.kind is FileType.DIRECTORY or "a" in self.options
        large_enough = shown >= self.threshold if self.threshold >= 0 else shown <= -self.threshold
        if listed and large_enough and depth <= self.max_depth:
            self.show(shown, newest, path)
        return total, newest

    def _children(self, path: str, node: Inode) -> list[tuple[str, Inode]]:
        children = []
        if node.kind is FileType.DIRECTORY:
            with self.run.attempt(f"cannot read directory '{path}'"):
                children = self.run.host.fs.listdir(self.run.path(path))
        if "L" in self.options:
            targets = (
                (name, self.run.host.fs.find(self.run.path(below(path, name)))) for name, _ in children
            )
            children = [(name, target) for name, target in targets if target]
        return [entry for entry in children if "x" not in self.options or entry[1].volume == node.volume]

    def _is_excluded(self, path: str) -> bool:
        return any(matches_glob(path, glob) or matches_glob(path, f"*/{glob}") for glob in self.excluded)

    def _size(self, node: Inode) -> int:
        if "inodes" in self.options:
            return 1
        return node.size if "b" in self.options or "apparent-size" in self.options else node.allocated

    def show(self, size: int, mtime: int, path: str) -> None:
        time = format_time(mtime, "%Y-%m-%d %H:%M\t") if "time" in self.options else ""
        end = "\0" if "0" in self.options else "\n"
        self.run.write(f"{self.units.show(size)}\t{time}{path}{end}")
