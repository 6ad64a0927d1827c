"""diff"""

import errno
import posixpath
import re
import shlex
from datetime import UTC, datetime

from oncall_env.commands.files import diff_formats
from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.common.line_diff import Hunk, hunks
from oncall_env.host.inodes import FileType
from oncall_env.host.tree import os_error
from oncall_env.shell.pipe_payloads import Contents

_OPTIONS = (
    "c context=? C= "
    "u unified=? U= q|brief r|recursive N|new-file s|report-identical-files y|side-by-side W|width= "
    "suppress-common-lines x|exclude= i|ignore-case w|ignore-all-space b|ignore-space-change "
    "B|ignore-blank-lines Z|ignore-trailing-space strip-trailing-cr a|text label= color=?"
)
_TROUBLE = 2
_WIDEST = 1_000


@command("diff", _OPTIONS, usage_status=_TROUBLE, as_caller=True)
def diff(run: Invocation) -> None:
    if len(run.operands) > 2:
        raise UsageError(f"extra operand '{run.operands[2]}'")
    if len(run.operands) < 2:
        raise UsageError(f"missing operand after '{(run.call.argv or ['diff'])[-1]}'")
    old, new = run.operands
    if _is_directory(run, old) and _is_directory(run, new):
        _compare_directories(run, old, new, ())
    elif _is_directory(run, old):
        _compare_files(run, posixpath.join(old, posixpath.basename(new)), new)
    elif _is_directory(run, new):
        _compare_files(run, old, posixpath.join(new, posixpath.basename(old)))
    else:
        _compare_files(run, old, new)


def _is_directory(run: Invocation, name: str) -> bool:
    node = run.host.fs.find(run.path(name))
    return node is not None and node.kind is FileType.DIRECTORY


def _differ(run: Invocation, line: str = "") -> None:
    run.exit_code = run.exit_code or 1
    if line:
        run.print(line)


def _compare_directories(run: Invocation, old: str, new: str, above: tuple[int, ...]) -> None:
    fs, options = run.host.fs, run.options
    listings: list[set[str]] = []
    for directory in (old, new):
        with run.attempt(directory, _TROUBLE):
            node = fs.find(run.path(directory))
            if node and node.number in above[len(listings) :: 2]:
                raise os_error(errno.ELOOP, directory)
            above += (node.number if node else 0,)
            listings.append({name for name, _ in fs.listdir(run.path(directory))} if node else set())
    if len(listings) < 2:
        return
    for name in sorted(listings[0] | listings[1]):
        if any(matches_glob(name, glob) for glob in options.values("x")):
            continue
        pair = posixpath.join(old, name), posixpath.join(new, name)
        kinds = [_is_directory(run, path) for path, had in zip(pair, listings, strict=True) if name in had]
        if len(kinds) == 1 and "N" not in options:
            _differ(run, f"Only in {old if name in listings[0] else new}: {name}")
        elif not any(kinds):
            switches = [word for word in run.call.argv if word not in run.operands]
            _compare_files(run, *pair, heading=shlex.join(["diff", *switches, *pair]) + "\n")
        elif not all(kinds):
            first, second = ("directory" if kind else "regular file" for kind in kinds)
            _differ(run, f"File {pair[0]} is a {first} while file {pair[1]} is a {second}")
        elif "r" in options:
            _compare_directories(run, *pair, above)
        else:
            run.print(f"Common subdirectories: {pair[0]} and {pair[1]}")


def _read(run: Invocation, name: str, other: str) -> Contents:
    try:
        return run.read(name)
    except FileNotFoundError:
        if "N" in run.options and run.host.fs.find(run.path(other)):
            return Contents(b"", 0)
        raise


def _compare_files(run: Invocation, old: str, new: str, heading: str = "") -> None:
    options, both = run.options, []
    for name, other in ((old, new), (new, old)):
        with run.attempt(name, _TROUBLE):
            both.append(_read(run, name, other))
    if len(both) < 2:
        return
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", data.decode(errors="replace")) for data, _ in both)
    binary = "a" not in options and any(b"\0" in data for data, _ in both)
    # Equal lines can hide a difference: in bytes that are not text, or beyond a large file's sample.
    if both[0] != both[1] and (binary or before == after):
        _differ(run, f"{'Files' if 'q' in options else 'Binary files'} {old} and {new} differ")
        return
    found = _changes(options, before, after)
    if found:
        _differ(run, f"Files {old} and {new} differ" * ("q" in options))
    if "y" in options and "q" not in options:
        width, common = min(_WIDEST, options.integer("W", 130)), "suppress-common-lines" not in options
        run.write(heading * (common or bool(found)))
        run.stdout += diff_formats.side_by_side(before, after, found, width, common=common)
    elif found and "q" not in options:
        run.write(heading)
        if style := options.last_of("u", "U", "unified", "c", "C", "context"):
            context = max(0, options.integer(style, 3) if options.value(style) else 3)
            is_unified = style[0] in "uU"
            run.print(("--- {}\n+++ {}" if is_unified else "*** {}\n--- {}").format(*_labels(run, old, new)))
            show = diff_formats.unified if is_unified else diff_formats.in_context
            run.stdout += show(before, after, found, context)
        else:
            run.stdout += diff_formats.normal(before, after, found)
    if not found and "s" in options:
        run.print(f"Files {old} and {new} are identical")


def _changes(options: Options, old: list[str], new: list[str]) -> list[Hunk]:
    def compared(line: str) -> str:
        if "strip-trailing-cr" in options:
            line = line.replace("\r\n", "\n")
        if options.last_of("w", "b", "Z"):
            line = line.rstrip()
        if options.last_of("w", "b"):
            line = re.sub(r"\s+", "" if "w" in options else " ", line)
        return line.lower() if "i" in options else line

    old, new = list(map(compared, old)), list(map(compared, new))
    found = hunks(old, new) if old != new else []
    if "B" not in options:
        return found
    return [c for c in found if "".join([*(old[i] for i in c.old), *(new[i] for i in c.new)]).strip("\n")]


def _labels(run: Invocation, old: str, new: str) -> list[str]:
    labels = run.options.values("label")
    return labels + [_label(run, name) for name in (old, new)[len(labels) :]]


def _label(run: Invocation, name: str) -> str:
    node = run.host.fs.find(run.path(name))
    is_stream = name == "-" or name.startswith("/dev/")
    mtime = run.host.clock.now if is_stream else node.mtime if node else 0
    return f"{name}\t{datetime.fromtimestamp(mtime, UTC):%F %T}.000000000 +0000"
