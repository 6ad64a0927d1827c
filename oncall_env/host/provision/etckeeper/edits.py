"""Noticing what was done to a host's settings, and giving each edit a time, an author and a trace."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from random import Random

from oncall_env.common.rng import stream
from oncall_env.host.history import Edit, FileEdit, Snapshot, Trace
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.machine import Host
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.unit_files import ADMIN_UNITS

_TRACES = {Trace.ALONE: 2, Trace.BUNDLED: 5, Trace.UNRECORDED: 3}
_SHARE_AT_ONCE = 0.2  # of the edits that could have waited for a restart
_READ_AT_BOOT = ("/etc/fstab", "/etc/iptables/")
_DIRECTORY = FileType.DIRECTORY


def roots(host: Host) -> list[str]:
    """The directories that git keeps: /etc, and those of the configs that lie elsewhere."""
    found, names = ["/etc"], {service.name for service in host.site.own.values()}
    for service in host.site.own.values():
        folder = posixpath.dirname(service.config)
        if not folder.startswith("/etc/"):
            above = host.fs.find(posixpath.dirname(folder))
            is_shared = above and names.issuperset(above.entries)
            found.append(posixpath.dirname(folder) if is_shared else folder)
    return list(dict.fromkeys(found))


@contextmanager
def recorded(
    host: Host,
    message: str = "",
    *,
    age: int | None = None,
    author: str = "",
    trace: Trace = Trace.ALONE,
) -> Iterator[None]:
    """Record what the block does to the host's settings as one edit, made `age` seconds ago.

    The files' times agree. A message, age or author that is left out is drawn.
    """
    record_pending(host)
    before = snapshot(host)
    yield
    _record(host, before, _changed(host, before), message, age, author, trace)
    if host.history.known:
        host.history = host.history._replace(known=snapshot(host))


def record_pending(host: Host) -> None:
    """Record by a draw what was done to settings outside `recorded`. Backdated files keep their time."""
    if known := host.history.known:
        files = _changed(host, known)
        dated = [each for each in files if _keeps_its_time(each, known)]
        for each in dated:
            assert each.after
            _record(host, known, [each], age=host.clock.now - each.after.mtime)
        _record(host, known, [each for each in files if each not in dated])
        host.history = host.history._replace(known=snapshot(host))


def _keeps_its_time(file: FileEdit, known: Snapshot) -> bool:
    before, after = file.before, file.after
    if after is None or after.kind is _DIRECTORY or (before and before.mtime == after.mtime):
        return False
    return after.mtime < known.time or bool(before and after.chunks and before.chunks is after.chunks)


def snapshot(host: Host) -> Snapshot:
    started = {unit: state.started for unit, state in host.systemd.states.items()}
    return Snapshot(host.clock.now, host.fs.inodes.copy(), started)


def draw_trace(host: Host, rng: Random) -> Trace:
    return rng.choices(list(_TRACES), list(_TRACES.values()))[0] if host.history.oldest_cause else Trace.ALONE


def draw_age(rng: Random, longest: int) -> int:
    """Of guilty and innocent edits alike."""
    return 0 if rng.random() < _SHARE_AT_ONCE else int(longest * rng.random() ** 2)


def redate(host: Host, node: Inode, time: int) -> None:
    """If systemd has read the file, it has read it with that time, and so asks for no reload."""
    dated, loaded = host.fs.store(node._replace(mtime=time)), host.systemd.loaded
    for name in [name for name, unit in loaded.items() for _, each in unit.sources if each is node]:
        sources = tuple((path, dated if each is node else each) for path, each in loaded[name].sources)
        loaded[name] = loaded[name]._replace(sources=sources)


def add(host: Host, edit: Edit) -> None:
    host.history = host.history._replace(edits=(*host.history.edits, edit))
    if edit.trace is not Trace.ORIGINAL:
        note_change(host, f"config: updated {edit.files[0].path}", edit.time)


def _record(
    host: Host,
    before: Snapshot,
    changed: list[FileEdit],
    message: str = "",
    age: int | None = None,
    author: str = "",
    trace: Trace | None = None,
) -> None:
    files = [each for each in changed if (node := each.after or each.before) and node.kind is not _DIRECTORY]
    if not files:
        return
    history, rng = host.history, stream(host.seed, "edit", len(host.history.edits))
    if age is None:
        made = max(before.time, *(each.after.mtime if each.after else 0 for each in files))
        unread = min(made - _last_read(host, before, each.path) for each in files)
        time = made - draw_age(rng, max(0, min(history.oldest_cause, unread)))
    else:
        time = host.clock.now - age
    if trace is Trace.ORIGINAL and age is None:
        time = host.fs.stat("/etc/hostname").mtime
    for _, old, new in changed:
        if new and new.mtime >= before.time:
            redate(host, new, max(time, old.mtime if old else 0))
    author = author or rng.choice(history.authors)
    is_evidence = trace in (Trace.ALONE, Trace.BUNDLED)
    add(host, Edit(tuple(files), time, trace or draw_trace(host, rng), author, message, is_evidence))


def _last_read(host: Host, before: Snapshot, path: str) -> int:
    """An edit from before then would have taken effect then. Most files are read all the time."""
    for service in host.site.services.values():
        if path.startswith((f"{posixpath.dirname(service.config)}/", f"{ADMIN_UNITS}/{service.unit}")):
            return before.started.get(service.unit, before.time) + 1
    return host.booted + 1 if path.startswith(_READ_AT_BOOT) and host.journal.boots else host.clock.now


def _changed(host: Host, before: Snapshot) -> list[FileEdit]:
    found: list[FileEdit] = []
    old, new = before.inodes, host.fs.inodes

    def compare(path: str, was: Inode | None, now: Inode | None) -> None:
        if was is not now:
            found.append(FileEdit(path, was, now))
        had, has = was.entries if was else {}, now.entries if now else {}
        for name in has if had is has else {**had, **has}:
            first, second = old.get(had.get(name, 0)), new.get(has.get(name, 0))
            if (first is not second or (second and second.entries)) and name != ".git":
                compare(f"{path}/{name}", first, second)

    for root in host.history.roots or roots(host):
        compare(root, _at(old, host.fs.root, root), _at(new, host.fs.root, root))
    return found


def _at(inodes: Mapping[int, Inode], top: int, path: str) -> Inode | None:
    node: Inode | None = inodes[top]
    for name in path.split("/")[1:]:
        node = inodes.get(node.entries.get(name, 0)) if node else None
    return node
