"""The tables and sizes of findmnt and lsblk."""

import json
from collections.abc import Collection
from typing import Any

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.host.inodes import Volume

_NUMERIC = ("SIZE", "USED", "AVAIL", "USE%", "RM", "RO", "FSSIZE", "FSUSED", "FSAVAIL", "FSUSE%")


def chosen_columns(run: Invocation, usual: str, known: Collection[str]) -> list[str]:
    """`-o A,B` replaces the usual ones, and `-o +A` adds to them."""
    text = run.options.value("o", usual)
    names = (f"{usual},{text[1:]}" if text.startswith("+") else text).upper().split(",")
    for name in names:
        if name not in known:
            raise UsageError(f"unknown column: {name}")
    return names


def print_json(run: Invocation, title: str, columns: list[str], rows: list[dict[str, str]]) -> None:
    """A row that is drawn below another is among its children."""
    levels: list[list[dict[str, Any]]] = [[]]
    for row in rows:
        drawn = next((cell for cell in row.values() if "─" in cell), "")
        del levels[drawn.find("─") // 2 + 2 if drawn else 1 :]
        fields = {name.lower(): _json_value(run, name, row[name].lstrip("│├└─ ")) for name in columns}
        if drawn and len(levels) <= drawn.find("─") // 2 + 1:
            levels.append(levels[-1][-1].setdefault("children", []))
        levels[-1].append(fields)
    run.write(f"{json.dumps({title: levels[0]}, indent=3)}\n" * bool(rows))


def _json_value(run: Invocation, column: str, text: str) -> object:
    if column in ("RM", "RO"):
        return text == "1"
    if column == "MOUNTPOINTS":
        return [text or None]
    return int(text) if "b" in run.options and text.isdigit() else text or None


def print_table(run: Invocation, columns: list[str], rows: list[dict[str, str]]) -> None:
    if rows and "n" not in run.options:
        rows = [{name: name for name in columns}, *rows]
    widths = {
        name: 0 if "r" in run.options else max((len(row[name]) for row in rows), default=0)
        for name in columns
    }
    for row in rows:
        cells = (
            row[name].rjust(widths[name]) if name in _NUMERIC else row[name].ljust(widths[name])
            for name in columns
        )
        run.print(" ".join(cells).rstrip())


def show_size(run: Invocation, size: int) -> str:
    """Rounded to the nearest tenth, where df rounds up."""
    if "b" in run.options or not size:
        return str(size)
    power = min(4, (size.bit_length() - 1) // 10)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + "BKMGT"[power]


def space(run: Invocation, volume: Volume | None) -> list[str]:
    """Size, used, available and percent used; blank for what is not mounted."""
    fs = run.host.fs
    if volume is None or volume not in fs.mounts():
        return [""] * 4
    if not volume.size:
        return ["0", "0", "0", "-"]
    used = fs.bytes_used[volume.name]
    sizes = [show_size(run, size) for size in (volume.size, used, fs.available(volume.name))]
    return [*sizes, f"{used / volume.size:.0%}"]
