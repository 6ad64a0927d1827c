"""file"""

import json

from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode

_ELF = "ELF 64-bit LSB pie executable, x86-64, version 1 (SYSV), dynamically linked, stripped"
_SIGNATURES = {
    b"\x1f\x8b": "gzip compressed data, from Unix",
    b"\x7fELF": _ELF,
    b"PGDMP": "PostgreSQL custom database dump - v1.14-0",
    b"REDIS": "Redis RDB file, version 0010",
}
_SCRIPTS = {"bash": "Bourne-Again shell", "/sh": "POSIX shell", "node": "Node.js", "python": "Python"}


@command("file", "b|brief L|dereference", reports=True, as_caller=True)
def file(run: Invocation) -> None:
    run.require_operands()
    width = max(map(len, run.operands)) + 2
    for name in run.operands:
        try:
            verdict = _identify(run, name, run.host.fs.stat(run.path(name), follow="L" in run.options))
        except OSError as error:
            verdict, run.reports = f"cannot open `{name}' ({error.strerror})", False
        run.print(verdict if "b" in run.options else f"{name}:".ljust(width) + verdict)


def _identify(run: Invocation, name: str, node: Inode) -> str:
    if node.kind is FileType.SYMLINK:
        return f"{'broken ' * (not run.host.fs.find(run.path(name)))}symbolic link to {node.target}"
    if node.kind is not FileType.FILE:
        return "directory" if node.kind is FileType.DIRECTORY else "character special"
    data = node.data
    if not data:
        return "data" if node.size else "empty"
    return next((kind for magic, kind in _SIGNATURES.items() if data.startswith(magic)), None) or _text(data)


def _text(data: bytes) -> str:
    text = data.decode(errors="replace")
    if "\0" in text or "\ufffd" in text:
        return "data"
    kind = "ASCII text" if text.isascii() else "Unicode text, UTF-8 text"
    first_line = text.partition("\n")[0]
    for program, language in _SCRIPTS.items():
        if first_line.startswith("#!") and program in first_line:
            return f"{language} script, {kind} executable"
    if _is_json(text):
        return "JSON text data"
    return kind + ", with CRLF line terminators" * ("\r\n" in text)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
