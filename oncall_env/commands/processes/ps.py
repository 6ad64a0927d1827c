"""ps."""

from collections.abc import Callable
from functools import partial

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.processes.ps_columns import COLUMNS, Column
from oncall_env.commands.processes.ps_options import columns_of, parse_ps
from oncall_env.commands.processes.selection import items, numbers, terminals, user_names
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.load import Load
from oncall_env.host.processes import INIT, Process
from oncall_env.host.procfs.attributes import session_id
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.procfs.process_files import environment
from oncall_env.host.procfs.threads import thread_ids, threads

_USAGE = """
Usage:
 ps [options]

 Try 'ps --help' for additional help text."""
_HELP = f"""Usage:
 ps [options]

Selection:  -e -A -a -d -N  -p PID  --ppid PID  -C NAME  -u USER  -G GROUP  -s SID  -t TTY  a x r
Output:     -f -F -l -j -y -H -L -T  -o FORMAT  -O FORMAT  --sort KEYS  --forest  --no-headers
            u l j v f c e h H

Format and sort keys:
 {" ".join(sorted(COLUMNS))}"""
_OWN_TERMINAL = "pts/0"


@command("ps", None, reports=True)
def ps(run: Invocation) -> None:
    if "--help" in run.call.argv:
        run.print(_HELP)
        return
    load = Load(run.host)
    try:
        options = parse_ps(run.call.argv)
        columns = columns_of(options)
        processes = _sorted(load, _select(load, options, run.call.user.name), options)
    except UsageError as error:
        run.warn(f"error: {error}\n{_USAGE}")
        run.exit_code = 1
        return
    indents = [""] * len(processes)
    if "forest" in options or "H" in options:
        processes, indents = _as_forest(processes, drawn="forest" in options)
    numbers_of_threads = [process.pid for process in processes]
    if options.last_of("L", "T", "bsd H"):
        ids = thread_ids(run.host)
        indents = [indent for indent, p in zip(indents, processes, strict=True) for _ in ids[p.pid]]
        listed = [thread for process in processes for thread in threads(process, ids[process.pid])]
        numbers_of_threads, processes = [one.id for one in listed], [one.task for one in listed]
    cells = []
    for place, column in enumerate(columns, start=1):
        value, show = column.value, column.show
        texts = [show(value(load, process)) for process in processes]
        if column.names_thread:
            texts = list(map(str, numbers_of_threads))
        if column.names_command:
            endings = [_environment(load, p) if "bsd e" in options else "" for p in processes]
            texts = [f"{a}{b}{c}".replace("\n", " ") for a, b, c in zip(indents, texts, endings, strict=True)]
        cells.append(_cut(column, texts) if place < len(columns) else texts)
    rows = list(zip(*cells, strict=True))
    if "no-headers" not in options and any(column.header for column in columns):
        rows.insert(0, tuple(column.header for column in columns))
    run.write(_table(columns, rows))
    run.exit_code = 0 if processes else 1


def _select(load: Load, options: Options, caller: str) -> list[Process]:
    tests = _listed(load, options)
    if "e" in options or ("bsd a" in options and "bsd x" in options):
        tests = [lambda p: True]
    elif "bsd a" in options:
        tests.append(lambda p: bool(p.tty))
    elif "bsd x" in options:
        tests.append(lambda p: p.user == caller)
    elif "a" in options or "d" in options:
        tests.append(lambda p: session_id(load.host, p) != p.pid and ("d" in options or bool(p.tty)))
    elif not tests:
        shell = load.host.processes.table.get(load.host.shell_pid)
        terminal = shell.tty if shell else _OWN_TERMINAL  # in a pod there is none
        tests.append(lambda p: p.user == caller and p.tty == terminal)
    table = every_process(load.host)
    processes = list(table.values())
    chosen = {process.pid for test in tests for process in processes if test(process)}
    if "bsd r" in options:
        chosen &= {process.pid for process in processes if load.state(process) in "RD"}
    if "N" in options:
        chosen ^= table.keys()
    return [table[pid] for pid in sorted(chosen)]


def _listed(load: Load, options: Options) -> list[Callable[[Process], bool]]:
    """A test for each option that takes a list. A process need pass only one."""
    host = load.host
    tests: list[Callable[[Process], bool]] = []
    if "p" in options:
        pids = numbers(options.values("p"), "process ID list syntax error")
        tests.append(lambda p: p.pid in pids)
    if "ppid" in options:
        parents = numbers(options.values("ppid"), "process ID list syntax error")
        tests.append(lambda p: p.ppid in parents)
    if "s" in options or "g" in options:
        sessions = numbers(options.values("s") + options.values("g"), "process ID list syntax error")
        tests.append(lambda p: session_id(host, p) in sessions)
    if "C" in options:
        names = {name[:15] for name in items(options.values("C"))}
        tests.append(lambda p: p.comm in names)
    if "u" in options or "G" in options:
        users = user_names(host, options.values("u"), "user name does not exist")
        users |= user_names(host, options.values("G"), "group name does not exist")
        tests.append(lambda p: p.user in users)
    if "t" in options:
        ttys = terminals(options.values("t"))
        tests.append(lambda p: p.tty in ttys)
    return tests


def _sorted(load: Load, processes: list[Process], options: Options) -> list[Process]:
    for key in reversed(items(options.values("sort"))):
        column = COLUMNS.get(key.lstrip("+-"))
        if column is None:
            raise UsageError("unknown sort specifier")
        processes.sort(key=partial(column.value, load), reverse=key.startswith("-"))
    return processes


def _as_forest(processes: list[Process], *, drawn: bool) -> tuple[list[Process], list[str]]:
    """Each process followed by its descendants, and what goes before each one's name."""
    # A drawn forest does not hang everything from init.
    parents = {process.pid for process in processes if not (drawn and process.pid == INIT)}
    ordered, indents = [], []

    def visit(process: Process, indent: str, below: str) -> None:
        ordered.append(process)
        indents.append(indent)
        children = [child for child in processes if child.ppid == process.pid and child.ppid in parents]
        for child in children:
            if drawn:
                visit(child, f"{below} \\_ ", below + ("    " if child is children[-1] else " |  "))
            else:
                visit(child, f"{indent}  ", "")

    for root in processes:
        if root.ppid not in parents:
            visit(root, "", "")
    return ordered, indents


def _environment(load: Load, process: Process) -> str:
    return "".join(f" {name}={value}" for name, value in environment(load.host, process).items())


def _cut(column: Column, texts: list[str]) -> list[str]:
    width, mark = column.width, column.cut
    if mark is None:
        return texts
    return [text if len(text) <= width else text[: width - len(mark)] + mark for text in texts]


def _table(columns: list[Column], rows: list[tuple[str, ...]]) -> str:
    fields = [f"%{'-' * column.left}{column.width}s" for column in columns]
    template = " ".join([*fields[:-1], "%s" if columns[-1].left else fields[-1]])
    last_starts = sum(column.width + 1 for column in columns[:-1])
    last_width = 0 if columns[-1].left else columns[-1].width
    lines = []
    for row in rows:
        line = template % row
        fits = len(line) == last_starts + max(last_width, len(row[-1]))
        lines.append(f"{line if fits else _crowded_line(columns, row)}\n")
    return "".join(lines)


def _crowded_line(columns: list[Column], row: tuple[str, ...]) -> str:
    """A value that is too wide pushes its neighbours along, and they give up padding to get back in line."""
    line, start = "", 0
    for column, text in zip(columns, row, strict=True):
        wanted = start if column.left else start + max(0, column.width - len(text))
        line = (f"{line} " if start else line).ljust(wanted) + text
        start += column.width + 1
    return line
