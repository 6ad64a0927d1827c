"""gzip, gunzip, zcat and zgrep"""

import errno
import zlib

from oncall_env.commands.options import parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.compression import compress, decompress
from oncall_env.host.inodes import FileType
from oncall_env.shell.pipe_payloads import Contents

_OPTIONS = (
    "c|stdout|to-stdout d|decompress|uncompress f|force k|keep l|list n|no-name q|quiet r|recursive "
    "t|test v|verbose 1|fast 2 3 4 5 6 7 8 9|best"
)
_GREP_OPTIONS = (
    "A|after-context= B|before-context= C|context= e|regexp= f|file= m|max-count= a|text c|count "
    "E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp h|no-filename H|with-filename "
    "i|ignore-case l|files-with-matches L|files-without-match n|line-number o|only-matching q|quiet "
    "s|no-messages v|invert-match w|word-regexp x|line-regexp color=?"
)
_MAGIC = b"\x1f\x8b"
_WARNING = 2
_FRAMING = 18  # bytes of header and trailer


@command("zcat zless zmore", _OPTIONS, reports=True, as_caller=True)
@command("gzip gunzip", _OPTIONS, as_caller=True)
def gzip(run: Invocation) -> None:
    if "l" in run.options:
        run.print("         compressed        uncompressed  ratio uncompressed_name")
    expanding = run.call.name != "gzip" or bool(run.options.last_of("d", "l", "t"))
    for name in _files(run, expanding):
        try:
            _convert(run, name, expanding)
        except OSError as error:
            run.warn(f"gzip: {'stdin' if name == '-' else name}: {error.strerror}")
            run.exit_code = 1


def _files(run: Invocation, expanding: bool) -> list[str]:
    fs, names = run.host.fs, []
    for operand in run.operands or ["-"]:
        path = run.path(operand)
        node = fs.find(path)
        if not node and expanding and fs.find(f"{path}.gz"):
            names.append(f"{operand}.gz")
        elif not node or node.kind is not FileType.DIRECTORY:
            names.append(operand)
        elif "r" in run.options:
            inside = [
                operand + p.removeprefix(path) for p, child in fs.walk(path) if child.kind is FileType.FILE
            ]
            names += [name for name in inside if name.endswith(".gz") == expanding]
        else:
            run.fail(f"{operand} is a directory -- ignored", _WARNING)
    return names


def _expand(contents: Contents, *, pass_plain_text: bool) -> Contents:
    if pass_plain_text and not contents.data.startswith(_MAGIC):
        return contents
    try:
        return Contents(*decompress(*contents))
    except zlib.error:
        raise OSError(errno.EINVAL, "not in gzip format") from None


def _convert(run: Invocation, name: str, expanding: bool) -> None:
    options = run.options
    to_stdout = name == "-" or "c" in options or run.call.name.startswith("z")
    before = run.read(name)
    if not (to_stdout or options.last_of("l", "t")) and expanding != name.endswith(".gz"):
        complaint = ": unknown suffix -- ignored" if expanding else " already has .gz suffix -- unchanged"
        run.warn(f"gzip: {name}{complaint}")
        run.exit_code = _WARNING if expanding else 0
        return
    if expanding:
        after = _expand(before, pass_plain_text=to_stdout and "f" in options)
    else:
        after = Contents(*compress(*before))
    if "l" in options:
        ratio = 1 - (before.size - _FRAMING) / max(1, after.size)
        run.print(f"{before.size:19} {after.size:19} {ratio:6.1%} {name.removesuffix('.gz')}")
    elif "t" in options:
        return
    elif to_stdout:
        run.write(run.caller.payloads.send(after))
    else:
        _replace(run, name, name.removesuffix(".gz") if expanding else f"{name}.gz", after)


def _replace(run: Invocation, name: str, new_name: str, contents: Contents) -> None:
    fs, path, new_path = run.host.fs, run.path(name), run.path(new_name)
    if fs.find(new_path) and "f" not in run.options:
        run.fail(f"{new_name} already exists;\tnot overwritten", _WARNING)
        return
    node = fs.stat(path)
    try:
        fs.write(new_path, contents.data, size=contents.size)
    except OSError as error:
        if fs.find(new_path):
            fs.remove(new_path)
        run.fail(f"{new_name}: {error.strerror}")
        return
    owner, group = (None, None) if fs.actor.uid else (node.owner, node.group)
    fs.retag(new_path, mode=node.mode, owner=owner, group=group, mtime=node.mtime)
    if "k" not in run.options:
        fs.remove(path)
    if "v" in run.options:
        ratio = 1 - min(node.size, contents.size) / max(1, node.size, contents.size)
        run.warn(
            f"{name}:\t{ratio:6.1%} -- {'created' if 'k' in run.options else 'replaced with'} {new_name}"
        )


@command("zgrep zegrep", None, usage_status=2, as_caller=True)
def zgrep(run: Invocation) -> None:
    run.options = options = parse(_GREP_OPTIONS, run.call.argv)
    arguments = ["-E"] * (run.call.name == "zegrep")
    for key, value in options.given:
        if key not in ("h", "H", "l", "L", "color"):
            arguments += [f"-{key}", value] if key in "ABCefm" else [f"-{key}"]
    if not options.last_of("e", "f"):
        run.require_operands("pattern")
        arguments += ["-e", run.operands.pop(0)]
    labelled = options.last_of("h", "H") == "H" or (len(run.operands) > 1 and "h" not in options)
    found = False
    for name in run.operands or ["-"]:
        with run.attempt(name, 2):
            run.reports = True
            text = _expand(run.read(name), pass_plain_text=True).data.decode(errors="replace")
            run.sources += [text] * run.reports  # the file is the source; `-o` can print anything
            reply = run.caller.execute(run.call._replace(name="grep", argv=arguments, stdin=text))
            found |= reply.exit_code == 0
            run.stderr.append(reply.stderr)
            if not options.last_of("l", "L"):
                run.stdout += [
                    f"{name}:" * labelled + line for line in reply.stdout.splitlines(keepends=True)
                ]
            elif (reply.exit_code == 0) == ("l" in options):
                run.print(name)
    run.reports = False
    run.exit_code = run.exit_code or int(not found)
