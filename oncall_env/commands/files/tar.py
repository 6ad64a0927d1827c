"""tar"""

import errno
import io
import posixpath
import stat
import tarfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.host.compression import compress, decompress
from oncall_env.host.inodes import FileType, Inode
from oncall_env.shell.pipe_payloads import Contents

_OPTIONS = (
    "c|create t|list x|extract|get f|file= C|directory= z|gzip|gunzip a|auto-compress v|verbose O|to-stdout "
    "p|preserve-permissions P|absolute-names h|dereference T|files-from= null exclude= strip-components= "
    "remove-files wildcards no-same-owner ignore-failed-read warning= one-file-system acls xattrs"
)
_FAILED = 2
LOGICAL_SIZE = "SCHILY.realsize"  # a pax header, on a member that stores only a sample of itself
_TYPES = {
    FileType.FILE: tarfile.REGTYPE,
    FileType.DIRECTORY: tarfile.DIRTYPE,
    FileType.SYMLINK: tarfile.SYMTYPE,
}


@command("tar", None, usage_status=_FAILED, as_caller=True)
def tar(run: Invocation) -> None:
    run.options = options = parse(_OPTIONS, _modernised(run.call.argv))
    if sum(action in options for action in "ctx") != 1:
        raise UsageError("You must specify one of the '-ctx' options")
    if len(options.values("C")) > 1:
        raise UsageError("unsupported option: a second '-C'")
    opening = options.value("C")
    try:
        run.host.fs.stat(_located(run, "."))
        if opening := options.value("T"):
            names = run.read(opening).data.decode(errors="replace").split("\0" if "null" in options else "\n")
            options.operands += filter(None, names)
        opening = options.value("f", "-")
        (_create if "c" in options else _unpack)(run, opening)
    except OSError as error:
        run.fail(f"{opening}: Cannot {'write' if error.errno == errno.ENOSPC else 'open'}: {error.strerror}")
        run.fail("Error is not recoverable: exiting now", _FAILED)
        return
    except (tarfile.TarError, zlib.error):
        run.fail("This does not look like a tar archive")
    if run.exit_code:
        run.fail("Exiting with failure status due to previous errors", _FAILED)


def _modernised(argv: list[str]) -> list[str]:
    """Rewrite the old form `czf FILE`, whose values follow the whole bundle of letters."""
    if not argv or argv[0].startswith("-"):
        return argv
    words, rest = [], argv[1:]
    for letter in argv[0]:
        words.append(f"-{letter}")
        if letter in "fCT" and rest:
            words.append(rest.pop(0))
    return words + rest


def _located(run: Invocation, name: str) -> str:
    return run.path(posixpath.join(run.options.value("C"), name))


def _is_excluded(run: Invocation, name: str) -> bool:
    globs = [glob.rstrip("/") for glob in run.options.values("exclude")]
    return any(matches_glob(f"/{name}/", f"*/{glob.lstrip('/')}/*") for glob in globs)


def _create(run: Invocation, target: str) -> None:
    fs, options = run.host.fs, run.options
    if not run.operands and "T" not in options:
        raise UsageError("Cowardly refusing to create an empty archive")
    itself = None if target == "-" else fs.open_for_writing(run.path(target))[1].number
    if "P" not in options and any(name.startswith("/") for name in run.operands):
        run.warn("tar: Removing leading `/' from member names")
    stream, unstored, archived = io.BytesIO(), 0, []
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, node in _files(run):
            if node.number == itself:
                run.warn(f"tar: {name}: file is the archive; not dumped")
                continue
            with run.attempt(f"{name}: Cannot open"):
                unstored += _add(run, archive, name, node)
                archived.append(name)
    contents = Contents(stream.getvalue(), stream.tell() + unstored)
    if "z" in options or ("a" in options and target.endswith("gz")):
        contents = Contents(*compress(*contents))
    if target == "-":
        run.write(run.caller.payloads.send(contents))
    else:
        fs.write(run.path(target), contents.data, size=contents.size)
    for name in reversed(archived) if "remove-files" in options else ():
        with run.attempt(f"{name}: Cannot unlink"):
            fs.remove(_located(run, name))


def _files(run: Invocation) -> Iterator[tuple[str, Inode]]:
    fs, follow = run.host.fs, "h" in run.options
    for operand in run.operands:
        top = _located(run, operand)
        try:
            top = fs.realpath(top) if follow else top
            found = [(operand + path.removeprefix(top), node) for path, node in fs.walk(top)]
            if "one-file-system" in run.options:
                found = [(name, node) for name, node in found if node.volume == found[0][1].volume]
        except OSError as error:
            exit_code = run.exit_code if "ignore-failed-read" in run.options else _FAILED
            run.fail(f"{operand}: Cannot stat: {error.strerror}", exit_code)
            continue
        for name, node in found:
            node = (follow and fs.find(_located(run, name))) or node
            if node.kind in _TYPES and not _is_excluded(run, name):
                yield name, node


def _add(run: Invocation, archive: tarfile.TarFile, name: str, node: Inode) -> int:
    """Returns how many of the member's bytes are not stored."""
    data, size = run.caller.read(_located(run, name)) if node.kind is FileType.FILE else (b"", 0)
    member = tarfile.TarInfo(name if "P" in run.options else name.lstrip("/") or ".")
    member.type, member.mode, member.mtime = _TYPES[node.kind], node.mode, node.mtime
    member.uname, member.gname, member.linkname, member.size = node.owner, node.group, node.target, len(data)
    if size > len(data):
        member.pax_headers = {LOGICAL_SIZE: str(size)}
    archive.addfile(member, io.BytesIO(data))
    if "v" in run.options:
        say = run.warn if run.options.value("f", "-") == "-" else run.print
        say(name.rstrip("/") + "/" * member.isdir())
    return size - len(data)


def _unpack(run: Invocation, source: str) -> None:
    options, (data, size) = run.options, run.read(source)
    if data.startswith(b"\x1f\x8b"):
        data, size = decompress(data, size)
    unmatched = dict.fromkeys(run.operands)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
        members = archive.getmembers()
    for member in members:
        wanted = [name for name in run.operands if matches_glob(f"{member.name}/", f"{name.rstrip('/')}/*")]
        if (run.operands and not wanted) or _is_excluded(run, member.name):
            continue
        for name in wanted:
            unmatched.pop(name, None)
        stored = data[member.offset_data : member.offset_data + member.size]
        claimed = member.pax_headers.get(LOGICAL_SIZE, "")[:18]
        contents = Contents(stored, max(len(stored), int(claimed) if claimed.isdecimal() else 0))
        if "t" in options:
            run.print(_long_entry(member, contents.size) if "v" in options else _shown(member))
        elif "O" in options:
            run.write(run.caller.payloads.send(contents))
        else:
            if "v" in options:
                run.print(_shown(member))
            _extract(run, member, contents)
    for name in unmatched:
        run.fail(f"{name}: Not found in archive")


def _shown(member: tarfile.TarInfo) -> str:
    return member.name + "/" * member.isdir()


def _long_entry(member: tarfile.TarInfo, size: int) -> str:
    mode = ("d" if member.isdir() else "l" if member.issym() else "-") + stat.filemode(member.mode)[1:]
    owner, time = f"{member.uname}/{member.gname}", datetime.fromtimestamp(member.mtime, UTC)
    link = f" -> {member.linkname}" * member.issym()
    return f"{mode} {owner} {size:{max(1, 18 - len(owner))}} {time:%F %R} {_shown(member)}{link}"


def _extract(run: Invocation, member: tarfile.TarInfo, contents: Contents) -> None:
    fs, options = run.host.fs, run.options
    name = member.name if "P" in options else member.name.lstrip("/")
    if not (parts := name.split("/")[options.integer("strip-components", 0) :]):
        return
    path = _located(run, "/".join(parts))
    with run.attempt(f"{name}: Cannot {'mkdir' if member.isdir() else 'write'}"):
        fs.mkdir(path if member.isdir() else posixpath.dirname(path), parents=True)
        if not member.isdir() and fs.find(path, follow=False):
            fs.remove(path)
        if member.issym():
            fs.symlink(member.linkname, path)
        elif not member.isdir():
            fs.write(path, contents.data, size=contents.size)
        if not fs.actor.uid and "no-same-owner" not in options:
            fs.retag(path, owner=member.uname, group=member.gname, follow=False)
        if not fs.actor.uid or not member.isdir():
            fs.retag(path, mode=member.mode & 0o7777, mtime=int(member.mtime), follow=False)
