"""journalctl's housekeeping: the files under /var/log/journal."""

from oncall_env.commands.human import parse_size
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.services import wording
from oncall_env.commands.timespec import parse_time
from oncall_env.common.units import MB
from oncall_env.host.inodes import Inode
from oncall_env.host.layout import File, plant

# Each message is on disk at once, so --sync and --flush find nothing to do.
OPTIONS = ("sync", "flush", "verify", "disk-usage", "rotate", "vacuum-size", "vacuum-time", "vacuum-files")
_DIRECTORY = "/var/log/journal"
_ACTIVE = "system.journal"
_FRESH_SIZE = 8 * MB


def maintain(run: Invocation) -> None:
    with run.attempt(_DIRECTORY):
        if "rotate" in run.options:
            _rotate(run)
        if any(key.startswith("vacuum") for key, _ in run.options.given):
            _vacuum(run)
        for name, node in _files(run) if "verify" in run.options else ():
            run.warn(f"{'FAIL' if node.edited else 'PASS'}: {_DIRECTORY}/{name}")
            run.exit_code |= node.edited
        if "disk-usage" in run.options:
            run.reports = True
            total = wording.size(sum(node.allocated for _, node in _files(run)))
            run.print(f"Archived and active journals take up {total} in the file system.")


def _files(run: Invocation) -> list[tuple[str, Inode]]:
    """Archives are named by time, so the oldest comes first."""
    found = run.host.fs.listdir(_DIRECTORY) if run.host.fs.find(_DIRECTORY) else []
    return [(name, node) for name, node in found if name.endswith(".journal")]


def _rotate(run: Invocation) -> None:
    fs, now, active = run.host.fs, run.host.clock.now, f"{_DIRECTORY}/{_ACTIVE}"
    node = fs.stat(active)
    fs.retag(active, mtime=now)
    fs.rename(active, f"{_DIRECTORY}/system@{now * 10**6:016x}.journal")
    plant(fs, active, File(node.data, _FRESH_SIZE, node.mode, node.owner, node.group))


def _vacuum(run: Invocation) -> None:
    """As in the real one, only archives go: the active file stays, however large."""
    options, now = run.options, run.host.clock.now
    files = _files(run)
    total, count, freed = sum(node.allocated for _, node in files), len(files), 0
    most_bytes = parse_size(options.value("vacuum-size", str(total)))
    age = options.value("vacuum-time")
    oldest = parse_time(f"{age}{'s' * age.isdigit()} ago", now) if age else 0
    if most_bytes is None or oldest is None:
        raise UsageError(f"failed to parse '{age if oldest is None else options.value('vacuum-size')}'")
    most_files = options.integer("vacuum-files", count)
    for name, node in files:
        # The clock has whole seconds, so what was written within this one counts as a second old.
        if name != _ACTIVE and (total - freed > most_bytes or count > most_files or node.mtime <= oldest + 1):
            run.host.fs.remove(f"{_DIRECTORY}/{name}")
            run.host.journal.vacuum(before=node.mtime)
            count, freed = count - 1, freed + node.allocated
            run.warn(f"Deleted archived journal {_DIRECTORY}/{name} ({wording.size(node.allocated)}).")
    run.warn(f"Vacuuming done, freed {wording.size(freed)} of archived journals from {_DIRECTORY}.")
