"""file"""

import json

from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode

_ELF = "ELF 64-bit LSB pie executable, x86-64, version 1 (SYSV), dynamically linked, stripped"
_SIGNATURES = {
    b"\x1f\x8b": "gzip compressed data, from Unix",
    b"\x7fELF": _ELF,
    b"PGDMP": "PostgreSQL custom database dump - v1.14-0",
    b"-----BEGIN CERTIFICATE": "PEM certificate",
    b"REDIS": "Redis RDB file, version 0010",
}
_MIME_TYPES = {  # by the first of these that a description holds
    "symbolic link": "inode/symlink",
    "directory": "inode/directory",
    "character special": "inode/chardevice",
    "empty": "inode/x-empty",
    "gzip": "application/gzip",
    "tar archive": "application/x-tar",
    "ELF": "application/x-pie-executable",
    "Delimited JSON": "application/x-ndjson",
    "JSON": "application/json",
    "shell script": "text/x-shellscript",
    "Node.js": "application/javascript",
    "PEM": "application/x-pem-file",
    "text": "text/plain",
    "": "application/octet-stream",
}
_SCRIPTS = {"bash": "Bourne-Again shell", "/sh": "POSIX shell", "node": "Node.js", "python": "Python"}


@command("file", "b|brief L|dereference i|mime mime-type s|special-files", reports=True, as_caller=True)
def file(run: Invocation) -> None:
    run.require_operands()
    width = max(map(len, run.operands)) + 2
    for name in run.operands:
        try:
            verdict = _identify(run, name, run.host.fs.stat(run.path(name), follow="L" in run.options))
            verdict = (
                _as_mime(verdict, "i" in run.options) if run.options.last_of("i", "mime-type") else verdict
            )
        except OSError as error:
            verdict, run.reports = f"cannot open `{name}' ({error.strerror})", False
        run.print(verdict if "b" in run.options else f"{name}:".ljust(width) + verdict)


def _as_mime(description: str, with_charset: bool) -> str:
    kind = next(kind for words, kind in _MIME_TYPES.items() if words in description)
    is_text = "text" in description and "link" not in description
    charset = "binary" if not is_text else "utf-8" if "UTF-8" in description else "us-ascii"
    return kind + f"; charset={charset}" * with_charset


def _identify(run: Invocation, name: str, node: Inode) -> str:
    if node.kind is FileType.SYMLINK:
        return f"{'broken ' * (not run.host.fs.find(run.path(name)))}symbolic link to {node.target}"
    if node.kind is not FileType.FILE:
        return "directory" if node.kind is FileType.DIRECTORY else "character special"
    data = node.data
    if not data:
        return "data" if node.size else "empty"
    if data[257:262] == b"ustar":
        return "POSIX tar archive (GNU)"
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
    if len(lines := text.split("\n", 2)) > 1 and _is_json(lines[0]) and _is_json(lines[1]):
        return "New Line Delimited JSON text data"
    return kind + ", with CRLF line terminators" * ("\r\n" in text)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
