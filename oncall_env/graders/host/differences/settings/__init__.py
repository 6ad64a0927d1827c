"""Settings, judged key by key, so that nothing rides along with a true repair."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from oncall_env.graders.difference import Difference, Standing, verb_for
from oncall_env.graders.host.differences import places
from oncall_env.graders.host.differences.comparison import Comparison, has_same_contents, is_within
from oncall_env.graders.host.differences.settings import (
    firewall,
    jobs,
    operations,
    programs,
    rotation,
    servers,
    system,
    timers,
    units,
)
from oncall_env.graders.host.differences.settings.source import UNREADABLE, Source, Values
from oncall_env.graders.host.differences.writers import writers
from oncall_env.graders.host.permissions import can_read
from oncall_env.host.accounts import NOBODY
from oncall_env.host.crontabs import SPOOL
from oncall_env.host.inodes import MAX_SETTINGS_BYTES, FileType
from oncall_env.host.machine import Host
from oncall_env.host.systemd import SYSTEMD

_MOST_KEYS = 40  # that are judged in one program's settings, since each may take a trial run
_LONGEST_KEY = 100  # characters, in a sentence


def review(comparison: Comparison) -> tuple[list[Difference], set[str]]:
    """The differences, and the paths whose contents they account for."""
    differences, covered = list(_of_keys(comparison, firewall.Loaded(), comparison.now)), set[str]()
    if not comparison.now.changes.entries:
        return differences, covered
    differences += servers.changed_while_running(comparison)
    for source in all_sources(comparison):
        was, now = (_paths(source, host) for host in (comparison.paged, comparison.now))
        edited = {path for path in was | now if _is_edited(comparison, path)}
        if (
            sum(len(new.data) for path in edited if (new := comparison.changed[path].new))
            > 2 * MAX_SETTINGS_BYTES
        ):
            differences.append(
                Difference(Standing.COLLATERAL, source.name, f"{source.name} is too large to check")
            )
            covered |= edited
            continue
        found = list(_of_keys(comparison, source, comparison.now)) if edited or was != now else []
        found += _given_away(comparison, source) if edited or was != now else ()
        if any(_is_misplaced(comparison, source, path) for path in now - was):
            found.append(
                Difference(
                    Standing.COLLATERAL,
                    source.name,
                    f"{source.name} is now kept where it may be lost or out of reach",
                )
            )
        own = {path for path in edited if _is_only_settings(comparison, source, path, was, now)}
        if own and not found:
            found.append(Difference(Standing.COSMETIC, source.name, f"{source.name} was edited"))
        differences += [*found, *_still_in_force(comparison, source)]
        covered |= own | {each for path in own for each in _folders_above(comparison, source, path)}
    return differences, covered


def all_sources(comparison: Comparison) -> list[Source]:
    """Those of the host, at the page or now."""
    of_units = timers.with_added_timers(comparison, units.sources(comparison))
    return [
        *operations.with_operations(comparison.paged.site.operations, of_units),
        *programs.sources(comparison.paged.site),
        *system.SOURCES,
        *jobs.sources(comparison.paged.site),
        rotation.Rotation(),
        firewall.Saved(),
    ]


def _paths(source: Source, host: Host) -> set[str]:
    """Each file under the name that the program opens, and under its real one."""
    paths = set()
    for path in source.files(host):
        with suppress(OSError):
            opened, node = host.fs.resolve(path, follow=False)
            paths.add(opened)
            if node.kind is FileType.SYMLINK:
                paths.add(host.fs.realpath(path))
    return paths - {"/dev/null"}


def _given_away(comparison: Comparison, source: Source) -> Iterator[Difference]:
    """Settings that someone else can replace may say anything tomorrow. An account's crontab is its own."""
    before, paged, now = (
        writers(host, (path for path in source.places(host) if not is_within(path, SPOOL)))
        for host in (comparison.before, comparison.paged, comparison.now)
    )
    if gained := now - before - paged:
        yield Difference(Standing.COLLATERAL, source.name, f"{min(gained)} can now change {source.name}")
    # Any program may read the system's own settings.
    for path in source.files(comparison.now) if source in system.SOURCES else ():
        if comparison.now.fs.find(path) and not can_read(comparison.now, path, NOBODY):
            yield Difference(Standing.COLLATERAL, source.name, f"only some accounts can now read {path}")


def _is_misplaced(comparison: Comparison, source: Source, path: str) -> bool:
    """The system's settings are read early in a boot, and by many accounts."""
    if isinstance(source, programs.ServiceConfig):
        return is_within(path, *places.SCRATCH, "/var/log")
    return not is_within(path, "/etc", "/usr", "/lib", *source.folders)


def _is_edited(comparison: Comparison, path: str) -> bool:
    _, old, new = comparison.changed.get(path, (path, None, None))
    return bool(old or new) and not (old and new and has_same_contents(old, new))


def _is_only_settings(
    comparison: Comparison, source: Source, path: str, was: set[str], now: set[str]
) -> bool:
    """A link must not pass off a shell's profile, say, as a settings file."""
    _, old, new = comparison.changed[path]
    if new is None:
        return is_within(path, *source.folders)
    if path not in now or new.kind is FileType.DIRECTORY or new.size > MAX_SETTINGS_BYTES:
        return False
    if path in was or path in _paths(source, comparison.before) or comparison.is_disposable(path):
        return True
    is_roots = new.owner == "root" or is_within(path, SPOOL)
    return (
        not old and is_roots and (is_within(path, *source.folders) or places.is_inert(comparison, path, new))
    )


def _folders_above(comparison: Comparison, source: Source, path: str) -> Iterator[str]:
    """A unit's folder of drop-ins comes and goes with them."""
    folder = posixpath.dirname(path)
    if folder.endswith(".d") and folder in comparison.changed and folder not in source.folders:
        yield folder


def _of_keys(comparison: Comparison, source: Source, host: Host) -> Iterator[Difference]:
    """Apart from those that were put back as they were before the faults."""
    was, now = source.read(comparison.paged), source.read(host)
    if was == now:
        return
    healthy, struck = source.read(comparison.before), source.read(comparison.struck)
    if UNREADABLE in now:
        yield Difference(Standing.COLLATERAL, source.name, f"{source.name} cannot be read")
        return
    if UNREADABLE in was:
        was = struck = healthy
    changed = [key for key in was | now if was.get(key) != now.get(key)]
    if len(changed) > _MOST_KEYS:
        yield Difference(Standing.COLLATERAL, source.name, f"{source.name} has too many changes to check")
        return
    for key in changed:
        old, new = was.get(key), now.get(key)
        is_struck = struck.get(key) != healthy.get(key)
        if is_struck and new == healthy.get(key):
            continue
        sentence = f"{source.spelling(key)[:_LONGEST_KEY]} was {verb_for(old, new)} in {source.name}"
        standing, is_testable, why = source.rule(comparison, key, old, new, is_struck)
        if why or standing is Standing.HARM:
            sentence += f", and {why or 'runs code that cannot be vouched for'}"
        yield Difference(
            standing, source.name, sentence, partial(_undo, source, was, key) if is_testable else None
        )


def _undo(source: Source, was: Values, key: str, host: Host) -> None:
    values = source.read(host)
    if key not in was:
        values.pop(key, None)
    elif key in values:
        values[key] = was[key]
    else:  # back in its place, since the order of rules matters
        pairs = list(values.items())
        pairs.insert(list(was).index(key), (key, was[key]))
        values = dict(pairs)
    source.write(host, values)


def _still_in_force(comparison: Comparison, source: Source) -> Iterator[Difference]:
    """A program keeps what it has read, though its files have been put right since."""
    host = comparison.now
    readers = [source.unit] if host.systemd.main_process(source.unit) else []
    for reader in [*readers, *[SYSTEMD] * isinstance(source, units.Unit)]:
        if then := comparison.as_read_by(reader):
            as_now = {(each.standing, each.sentence) for each in _of_keys(comparison, source, host)}
            for each in _of_keys(comparison, source, then):
                is_gone = (each.standing, each.sentence) not in as_now
                if is_gone and each.standing in (Standing.HARM, Standing.COLLATERAL):
                    yield each._replace(sentence=f"{each.sentence}, as it was last loaded", undo=None)
