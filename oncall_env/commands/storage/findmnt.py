"""findmnt."""

from collections.abc import Iterator

from oncall_env.commands.options import UsageError
from oncall_env.commands.processes.selection import items
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.storage.listing import chosen_columns, print_json, print_table, space
from oncall_env.host.fstab import FSTAB, Mount, disk_named, fstab_lines, read_fstab, uuid_of
from oncall_env.host.machine import Host

_COLUMNS = ("SOURCE", "TARGET", "FSTYPE", "OPTIONS", "SIZE", "USED", "AVAIL", "USE%", "UUID")


@command(
    "findmnt",
    "T|target= M|mountpoint= S|source= t|types= o|output= n|noheadings l|list r|raw b|bytes D|df s|fstab "
    "k|kernel real x|verify J|json O|options=",
    reports=True,
)
def findmnt(run: Invocation) -> None:
    options = run.options
    if "x" in options:
        _verify(run)
        return
    usual = "SOURCE,FSTYPE,SIZE,USED,AVAIL,USE%,TARGET" if "D" in options else "TARGET,SOURCE,FSTYPE,OPTIONS"
    columns = chosen_columns(run, usual, _COLUMNS)
    found = _matching(run)
    as_tree = not run.operands and not any(key in options for key in "TMSlrDsO")
    rows = []
    for branch, entry in _tree(found, None, "") if as_tree else [("", entry) for entry in found]:
        volume = next((v for v in run.host.fs.mounts() if (v.source, v.mountpoint) == entry[:2]), None)
        cells = [
            *entry._replace(target=branch + entry.target),
            *space(run, volume),
            uuid_of(run.host, volume),
        ]
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    if "J" in options:
        print_json(run, "filesystems", columns, rows)
    else:
        print_table(run, columns, rows)
    run.exit_code = 0 if rows else 1


def _verify(run: Invocation) -> None:
    unreadable = [n for n, fields in enumerate(fstab_lines(run.host), start=1) if 0 < len(fields) < 3]
    run.stderr += [f"findmnt: {FSTAB}: parse error at line {number} -- ignored\n" for number in unreadable]
    remarks: list[str] = []
    for entry in read_fstab(run.host):
        if found := list(_remarks(run.host, entry)):
            run.print("\n   ".join([entry.target, *found]))
            remarks += found
    errors = sum(remark.startswith("[E]") for remark in remarks)
    counts = {"parse error": len(unreadable), "error": errors, "warning": len(remarks) - errors}
    if any(counts.values()):
        run.warn("\n" + ", ".join(f"{count} {what}{'s' * (count != 1)}" for what, count in counts.items()))
    else:
        run.print("Success, no errors or warnings detected")
    run.exit_code = int(bool(errors or unreadable))


def _remarks(host: Host, entry: Mount) -> Iterator[str]:
    """Errors and warnings."""
    gravity = "[E] unreachable on boot required" if entry.at_boot else "[W] unreachable"
    if entry.fstype != "swap" and not host.fs.find(f"{entry.target}/"):
        yield f"{gravity} target: No such file or directory"
    if disk := disk_named(host, entry.source):
        if entry.fstype not in ("auto", disk.fstype):
            yield f"[W] {entry.fstype} does not match with on-disk {disk.fstype}"
    elif "=" in entry.source:
        yield f"{gravity} source: {entry.source}"
    elif entry.source.startswith("/") and not host.fs.find(entry.source):
        yield f"[W] unreachable source: {entry.source}: No such file or directory"
        yield "[W] cannot detect on-disk filesystem type (No such file or directory)"


def _matching(run: Invocation) -> list[Mount]:
    fs, options = run.host.fs, run.options

    def real(operand: str) -> str:
        return fs.realpath(run.path(operand)) if fs.find(run.path(operand)) else operand

    if len(run.operands) > 1:
        raise UsageError(f"extra operand '{run.operands[1]}'")
    found = [Mount(v.source, v.mountpoint, v.fstype, v.options) for v in fs.mounts()]
    if "s" in options:
        found = read_fstab(run.host)
    for operand in run.operands:
        found = [entry for entry in found if real(operand) in (entry.source, entry.target)]
    if "T" in options:
        node = fs.find(run.path(options.value("T")))
        found = [entry for entry in found if node and entry.target == fs.volumes[node.volume].mountpoint]
    if "M" in options:
        found = [entry for entry in found if entry.target == real(options.value("M"))]
    if "S" in options:
        found = [entry for entry in found if entry.source == options.value("S")]
    if "t" in options:
        inverted = options.value("t").startswith("no")
        types = [name.removeprefix("no") for name in items(options.values("t"))]
        found = [entry for entry in found if (entry.fstype in types) != inverted]
    for wanted in items(options.values("O")):
        found = [entry for entry in found if wanted in entry.options.split(",")]
    if "real" in options:
        found = [entry for entry in found if entry.source.startswith("/")]
    return [
        entry for entry in found if "D" not in options or entry.fstype not in ("proc", "sysfs", "cgroup2")
    ]


def _tree(entries: list[Mount], parent: Mount | None, margin: str) -> list[tuple[str, Mount]]:
    """The entries below `parent`, each with the lines drawn before it."""
    children = [entry for entry in entries if _parent_of(entry, entries) == parent]
    drawn = []
    for child in children:
        is_last = child is children[-1]
        branch, below = ("", "") if parent is None else ("└─", "  ") if is_last else ("├─", "│ ")
        drawn += [(margin + branch, child), *_tree(entries, child, margin + below)]
    return drawn


def _parent_of(entry: Mount, entries: list[Mount]) -> Mount | None:
    above = [
        other
        for other in entries
        if other.target != entry.target and entry.target.startswith(f"{other.target.rstrip('/')}/")
    ]
    return max(above, key=lambda other: len(other.target), default=None)
