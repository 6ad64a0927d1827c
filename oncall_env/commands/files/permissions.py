"""chmod, chown and chgrp"""

import re
from collections.abc import Iterator

from oncall_env.commands.files.details import mode_text
from oncall_env.commands.options import UsageError, curly, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.inodes import FileType, Inode

_SHARED = "R|recursive v|verbose c|changes f|silent|quiet reference= preserve-root"
_UMASK = 0o022
_WHO = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_WHAT = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}
_SHIFTS = {"u": 6, "g": 3, "o": 0}
_CLAUSE = re.compile(r"([ugoa]*)((?:[-+=](?:[ugo]|[rwxXst]*))+)")


def changed_mode(text: str, mode: int, *, directory: bool = False) -> int:
    """`mode` after an octal or symbolic change such as `u+x,go-w`."""
    if re.fullmatch(r"0*[0-7]{1,4}", text):
        return int(text, 8)
    for clause in text.split(","):
        if not (match := _CLAUSE.fullmatch(clause)):
            raise UsageError(f"invalid mode: {curly(text)}")
        who = _union(_WHO, match[1])
        for operator, letters in re.findall(r"([-+=])([a-zX]*)", match[2]):
            searchable = {"X": 0o111 if directory or mode & 0o111 else 0}
            copied = {name: (mode >> shift & 7) * 0o111 for name, shift in _SHIFTS.items()}
            bits = _union(_WHAT | searchable | copied, letters) & (who or 0o7777 & ~_UMASK)
            if operator == "=":
                mode &= ~(who or 0o7777)
            mode = mode & ~bits if operator == "-" else mode | bits
    return mode


def _union(table: dict[str, int], letters: str) -> int:
    bits = 0
    for letter in letters:
        bits |= table[letter]
    return bits


@command("chmod", None, as_caller=True)
def chmod(run: Invocation) -> None:
    removals = [word for word in run.call.argv if re.fullmatch(r"-[rwxXst][-+=,ugoarwxXst]*", word)]
    run.options = parse(_SHARED, [word for word in run.call.argv if word not in removals])
    run.operands[:0] = removals
    reference = _reference(run)
    text = f"{reference.mode:o}" if reference else _take_setting(run)
    changed_mode(text, 0)  # a bad mode is refused before any file is looked at
    for name, node in _targets(run, follow=True):
        if node.kind is FileType.SYMLINK:
            continue
        after = node._replace(mode=changed_mode(text, node.mode, directory=node.kind is FileType.DIRECTORY))
        with run.attempt(f"changing permissions of '{name}'"):
            run.host.fs.retag(run.path(name), mode=after.mode)
            old, new = (f"{each.mode:04o} ({mode_text(each)[1:]})" for each in (node, after))
            if old != new and run.options.last_of("v", "c"):
                run.print(f"mode of '{name}' changed from {old} to {new}")
            elif "v" in run.options:
                run.print(f"mode of '{name}' retained as {old}")


@command("chown chgrp", f"{_SHARED} h|no-dereference", as_caller=True)
def chown(run: Invocation) -> None:
    reference, only_group = _reference(run), run.call.name == "chgrp"
    if reference:
        owner, group = "" if only_group else reference.owner, reference.group
    else:
        owner, group = _owner_and_group(run, ":" * only_group + _take_setting(run))
    what = "group" if only_group else "ownership"
    for name, node in _targets(run, follow="h" not in run.options and "R" not in run.options):
        with run.attempt(f"changing {what} of '{name}'"):
            run.host.fs.retag(
                run.path(name), owner=owner, group=group, follow=node.kind is not FileType.SYMLINK
            )
            old = ":".join(filter(None, (owner and node.owner, group and node.group)))
            new = ":".join(filter(None, (owner, group)))
            if old != new and run.options.last_of("v", "c"):
                run.print(f"changed {what} of '{name}' from {old} to {new}")
            elif "v" in run.options:
                run.print(f"{what} of '{name}' retained as {old}")


def _owner_and_group(run: Invocation, text: str) -> tuple[str, str]:
    accounts = run.host.accounts
    owner, separator, group = text.partition(":" if ":" in text or text in accounts.users else ".")
    owner = _account(owner, {name: user.uid for name, user in accounts.users.items()}, f"user: {curly(text)}")
    shown = group if run.call.name == "chgrp" else text
    return owner, _account(group or (separator and owner), accounts.groups, f"group: {curly(shown)}")


def _account(name: str, numbers: dict[str, int], complaint: str) -> str:
    if not name or name in numbers:
        return name
    if not re.fullmatch(r"[0-9]{1,9}", name):
        raise UsageError(f"invalid {complaint}")
    return next((known for known, number in numbers.items() if number == int(name)), name)


def _reference(run: Invocation) -> Inode | None:
    if "reference" not in run.options:
        return None
    name = run.options.value("reference")
    if not (node := run.host.fs.find(run.path(name))):
        raise UsageError(f"failed to get attributes of '{name}': No such file or directory")
    return node


def _take_setting(run: Invocation) -> str:
    run.require_operands()
    setting = run.operands.pop(0)
    run.require_operands(f"operand after '{setting}'")
    return setting


def _targets(run: Invocation, *, follow: bool) -> Iterator[tuple[str, Inode]]:
    fs = run.host.fs
    for operand in run.operands:
        path, found = run.path(operand), []
        with run.attempt(f"cannot access '{operand}'"):
            found = [(operand, fs.stat(path, follow=follow))]
            if "R" in run.options and found[0][1].kind is FileType.DIRECTORY:
                top = f"{path.rstrip('/')}/"
                inside = list(fs.walk(top))[1:]
                found += [(f"{operand.rstrip('/')}/{name.removeprefix(top)}", node) for name, node in inside]
        yield from found
    if "f" in run.options:
        run.stderr.clear()
