"""dpkg and dpkg-query, which answer questions and install nothing."""

import posixpath
import re
from collections.abc import Callable, Iterator

from oncall_env import commands
from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.files.template import unescape
from oncall_env.commands.options import UsageError
from oncall_env.commands.packages.installed import Package, entry, fields, installed
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import FileType

_LEGEND = (
    "Desired=Unknown/Install/Remove/Purge/Hold\n"
    "| Status=Not/Inst/Conf-files/Unpacked/halF-conf/Half-inst/trig-aWait/Trig-pend\n"
    "|/ Err?=(none)/Reinst-required (Status,Err: uppercase=bad)"
)
_FIELD = re.compile(r"\$\{([^};]*)(?:;(-?\d{1,3}))?\}")


def _complain(run: Invocation, message: str) -> None:
    run.warn(f"dpkg-query: {message}")
    run.exit_code = 1


def _matching(run: Invocation) -> dict[str, Package]:
    for pattern in run.operands:
        if not installed(run.host, [pattern]):
            _complain(run, f"no packages found matching {pattern}")
    return installed(run.host, run.operands)


def _named(run: Invocation, otherwise: str) -> Iterator[tuple[str, Package]]:
    every = installed(run.host)
    for name in run.operands or every:
        if name in every:
            yield name, every[name]
        else:
            _complain(run, f"package '{name}' is not installed{otherwise}")


def _image(run: Invocation) -> Filesystem:
    return commands.system_image(workstation=isinstance(run.host, Workstation))


def _files(run: Invocation, package: Package) -> list[str]:
    """Those that the host came with, or has been given since."""
    return [path for path in package.paths if _image(run).find(path) or run.host.fs.find(path)]


def _with_directories(paths: list[str]) -> list[str]:
    every = {"/".join(path.split("/")[:end]) for path in paths for end in range(2, path.count("/") + 2)}
    return sorted(every, key=lambda path: path.split("/"))


def _list(run: Invocation) -> None:
    if not (found := _matching(run)):
        return
    rows = [(name, one.version, one.architecture, one.description) for name, one in found.items()]
    least = (14, 12, 12, 33)
    widths = [max(*map(len, column), width) for *column, width in zip(*rows, least, strict=True)]
    template = "{{:{}}} {{:{}}} {{:{}}} {{}}".format(*widths)
    run.print(f"{_LEGEND}\n||/ {template.format('Name', 'Version', 'Architecture', 'Description')}")
    run.print("-".join(["+++", *("=" * width for width in widths)]))
    for row in rows:
        run.print(f"ii  {template.format(*row)}")


def _status(run: Invocation) -> None:
    run.write("\n".join(entry(*one) for one in _named(run, " and no information is available")))
    if run.exit_code:
        run.warn("Use dpkg --info (= dpkg-deb --info) to examine archive files.")


def _list_files(run: Invocation) -> None:
    run.require_operands("package name")
    listings = (["/.", *_with_directories(_files(run, package))] for _, package in _named(run, ""))
    run.write("\n".join("".join(f"{path}\n" for path in paths) for paths in listings))
    if run.exit_code:
        run.warn("Use dpkg --contents (= dpkg-deb --contents) to list archive files contents.")


def _search(run: Invocation) -> None:
    run.require_operands("file name pattern")
    owners: dict[str, list[str]] = {}
    for name, package in installed(run.host).items():
        for path in _with_directories(_files(run, package)):
            owners.setdefault(path, []).append(name)
    for operand in run.operands:
        run.spend(effort=len(owners))
        pattern = posixpath.normpath(operand) if operand[:1] in ("/", "*", "[", "?") else f"*{operand}*"
        if not (found := [path for path in owners if matches_glob(path, pattern)]):
            _complain(run, f"no path found matching pattern {pattern}")
        for path in found:
            run.print(f"{', '.join(owners[path])}: {path}")


def _verify(run: Invocation) -> None:
    """A file that the image lacks was written for this host, and so is not the package's own."""
    for _, package in _named(run, ""):
        for path in _files(run, package):
            shipped, now = _image(run).find(path), run.host.fs.find(path)
            kind = "c" if path.startswith("/etc/") else " "
            if not now:
                run.print(f"missing   {kind} {path}")
            elif now.kind is FileType.FILE and not (shipped and shipped.data == now.data):
                run.print(f"??5?????? {kind} {path}")


def _show(run: Invocation) -> None:
    template = unescape(run.options.value("f", r"${binary:Package}\t${Version}\n"))
    for name, package in _matching(run).items():
        values = {key.lower(): value for key, value in fields(name, package).items()}
        values |= {"binary:package": name, "binary:summary": package.description}
        values |= {"db:status-abbrev": "ii ", "db:status-status": "installed", "db:status-want": "install"}
        run.write(_filled(template, values))
    run.reports = "f" not in run.options


def _filled(template: str, values: dict[str, str]) -> str:
    def fill(field: re.Match[str]) -> str:
        if (value := values.get(field[1].lower())) is None:
            raise UsageError(f"unsupported field '{field[1]}'")
        width = int(field[2] or len(value))
        return value[:width].rjust(width) if width >= 0 else value[:-width].ljust(-width)

    return _FIELD.sub(fill, template)


def _selections(run: Invocation) -> None:
    for name in installed(run.host, run.operands):
        run.print(name + "\t" * max(1, 6 - len(name) // 8) + "install")


_ACTIONS: dict[str, Callable[[Invocation], None]] = {
    "l": _list,
    "s": _status,
    "L": _list_files,
    "S": _search,
    "W": _show,
    "V": _verify,
    "get-selections": _selections,
    "C": lambda run: None,  # nothing can be half installed
    "print-architecture": lambda run: run.print("amd64"),
}
_QUERIES = "l|list s|status L|listfiles S|search no-pager"


@command("dpkg-query", f"{_QUERIES} W|show f|showformat=", usage_status=2, reports=True)
@command(
    "dpkg", f"{_QUERIES} V|verify C|audit get-selections print-architecture", usage_status=2, reports=True
)
def dpkg(run: Invocation) -> None:
    if not (action := run.options.last_of(*_ACTIONS)):
        raise UsageError("error: need an action option")
    _ACTIONS[action](run)
