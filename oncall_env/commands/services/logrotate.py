"""logrotate."""

import errno
import re

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.logrotate_config import ConfigReader, expand
from oncall_env.commands.services.logrotate_names import OldLogNames
from oncall_env.commands.services.logrotate_rule import RotationRule
from oncall_env.commands.timespec import parse_time
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.compression import compress
from oncall_env.host.inodes import FileType, Inode
from oncall_env.host.provision.history import ROTATION_STATE
from oncall_env.host.tree import os_error

_STATE_LINE = re.compile(r'^"(.*)" ([0-9]+-[0-9]+-[0-9]+)-([0-9:]+)$', re.MULTILINE)
# A log is due once the clock reads differently in this pattern than at its last rotation.
_PERIODS = {"hourly": "%Y%j%H", "daily": "%Y%j", "monthly": "%Y%m", "yearly": "%Y"}


@command("logrotate", "f|force d|debug v|verbose s|state= skip-state-lock version", directory="/usr/sbin")
def logrotate(run: Invocation) -> None:
    if "version" in run.options:
        run.print("logrotate 3.21.0")
        return
    if not run.operands:
        raise UsageError("no configuration file given\nUsage: logrotate [-dfv] [-s statefile] <configfile>")
    rotation, config = Rotation(run), ConfigReader(run.host.fs)
    if "d" in run.options:
        run.warn(
            "warning: logrotate in debug mode does nothing except printing debug messages!  "
            "Consider using verbose mode (-v) instead if this is not what you want.\n"
        )
    for operand in run.operands:
        config.read(run.path(operand))
    for path in config.files:
        rotation.tell(f"reading config file {path}")
    for warning in config.warnings:
        run.warn(f"error: {warning}")
    for error in config.errors:
        rotation.complain(error)
    for rule in config.skipped:
        rotation.complain(f"found error in {' '.join(rule.patterns)} , skipping")
    rotation.tell_of_state()
    rotation.tell(f"\nHandling {len(config.rules)} logs")
    for rule in config.rules:
        rotation.follow(rule)
    rotation.save_state()


def _period_is_over(rule: RotationRule, last: int, now: int) -> bool:
    if rule.period != "weekly":
        return format_time(last, _PERIODS[rule.period]) != format_time(now, _PERIODS[rule.period])
    days = now // DAY - last // DAY
    return days >= 7 or (days >= 1 and int(format_time(now, "%w")) == rule.weekday)


class Rotation:
    """One run over some rules."""

    def __init__(self, run: Invocation) -> None:
        self._run = run
        self._fs = run.host.fs
        self._now = run.host.clock.now
        self._state_path = run.path(run.options.value("s", ROTATION_STATE))
        self._seen: set[str] = set()
        self._may_repeat: set[str] = set()
        state = self._fs.find(self._state_path)
        entries = _STATE_LINE.findall(state.settings.decode(errors="replace") if state else "")
        self._known = {log: parse_time(f"{day} {time}", self._now) or self._now for log, day, time in entries}
        self._rotated_at = self._known.copy()

    def tell(self, line: str) -> None:
        if "v" in self._run.options or "d" in self._run.options:
            self._run.warn(line)

    def tell_of_state(self) -> None:
        self.tell(f"Reading state from file: {self._state_path}")
        if not self._fs.find(self._state_path):
            self.tell(f"state file {self._state_path} does not exist")

    def complain(self, message: str) -> None:
        self._run.warn(f"error: {message}")
        self._run.exit_code = 1

    def save_state(self) -> None:
        if "d" in self._run.options or self._rotated_at == self._known:
            return
        lines = [f'"{log}" {format_time(at, "%Y-%m-%d-%H:%M:%S")}\n' for log, at in self._rotated_at.items()]
        try:
            self._fs.write(self._state_path, "".join(["logrotate state -- version 2\n", *lines]).encode())
        except OSError as error:
            self.complain(f"error creating temp state file {self._state_path}: {error.strerror}")

    def follow(self, rule: RotationRule) -> None:
        trigger = f"{rule.size} bytes" if rule.size else rule.period
        kept = f"{rule.rotate} rotations" if rule.rotate else "no old logs will be kept"
        kept = "all old logs will be kept" if rule.rotate < 0 else kept
        self.tell(
            f"\nrotating pattern: {' '.join(rule.patterns)}  "
            f"{'forced from command line' if 'f' in self._run.options else trigger} ({kept})"
        )
        due = [log for log in self._logs(rule) if self._has_olddir(rule, log) and self._is_due(rule, log)]
        if not due:
            return
        everything, rotated = "".join(f"{pattern} " for pattern in rule.patterns), False
        if not self._succeeds("first action", rule.firstaction, f"for {everything}", everything):
            return
        for logs in [due] if rule.sharedscripts else [[log] for log in due]:
            rotated |= self._rotate_between_scripts(rule, logs, everything)
        if rotated:
            self._succeeds("last action", rule.lastaction, f"for {everything}", everything)

    def _rotate_between_scripts(self, rule: RotationRule, logs: list[str], everything: str) -> bool:
        """Whether any was rotated. A script that fails stops what would come after it."""
        newest = {log: OldLogNames(rule, log).newest(self._now) for log in logs}
        if rule.sharedscripts:
            kind, subject, arguments = "shared", f"for '{everything}'", [everything]
        else:
            kind, subject = "non-shared", f"for {logs[0]} of '{everything}'"
            arguments = [logs[0], newest[logs[0]]]
        if not self._succeeds(f"{kind} prerotate", rule.prerotate, subject, arguments[0]):
            return False
        rotated = [log for log in logs if self._try_to_rotate(rule, log)]
        if rotated and self._succeeds(f"{kind} postrotate", rule.postrotate, subject, *arguments):
            compresses = rule.compress and rule.rotate and not rule.delaycompress
            for log in rotated if compresses and "d" not in self._run.options else ():
                self._compress(rule, newest[log])
        return bool(rotated)

    def _logs(self, rule: RotationRule) -> list[str]:
        logs = []
        for pattern in rule.patterns:
            found = expand(self._fs, pattern)
            if not found and not rule.missingok:
                self.complain(f"stat of {pattern} failed: No such file or directory")
            for log in found:
                node = self._fs.find(log, follow=False)
                if log in self._seen:
                    if log not in self._may_repeat and not rule.ignoreduplicates:
                        self.complain(f"duplicate log entry for {log}")
                elif node and node.kind is FileType.FILE:
                    logs.append(log)
                self._seen.add(log)
            self._may_repeat.update(found if rule.ignoreduplicates else ())
        return logs

    def _has_olddir(self, rule: RotationRule, log: str) -> bool:
        """Whether old logs have a directory to go to. It is made where the rule says so."""
        if not rule.olddir:
            return True
        directory = OldLogNames(rule, log).directory
        try:
            if rule.createolddir is not None and not self._fs.find(directory):
                if "d" in self._run.options:
                    return True
                self._fs.mkdir(directory)
                made = self._with_attributes(self._fs.stat(directory), rule.createolddir)
                self._fs.retag(directory, mode=made.mode, owner=made.owner, group=made.group)
            volume = self._fs.stat(f"{directory}/").volume
        except OSError as error:
            self.complain(f"error verifying olddir path {directory}: {error.strerror}")
            return False
        if volume != self._fs.stat(log).volume and not (rule.copy or rule.copytruncate or rule.renamecopy):
            self.complain(f"olddir {directory} and log file {log} are on different devices")
            return False
        return True

    def _is_due(self, rule: RotationRule, log: str) -> bool:
        self.tell(f"considering log {log}")
        if log not in self._rotated_at:  # the real one, too, then counts from the start of this hour
            self.tell("Creating new state")
        last = self._rotated_at.setdefault(log, self._now - self._now % HOUR)
        excuse = self._excuse(rule, self._fs.stat(log), last)
        self.tell(f"  Now: {format_time(self._now, '%Y-%m-%d %H:%M')}")
        self.tell(f"  Last rotated at {format_time(last, '%Y-%m-%d %H:%M')}")
        self.tell(f"  log does not need rotating ({excuse})" if excuse else "  log needs rotating")
        return not excuse

    def _excuse(self, rule: RotationRule, log: Inode, last: int) -> str | None:
        size = log.size
        if not size and not rule.ifempty:
            return "log is empty"
        if "f" in self._run.options or 0 < rule.maxsize < size:
            return None
        if rule.minage and self._now - log.mtime <= rule.minage * DAY:
            return "'minage' directive is used and the log age is smaller"
        if rule.size:
            return "log size is below the 'size' threshold" if size < rule.size else None
        if not _period_is_over(rule, last, self._now):
            return "log has already been rotated"
        return "'minsize' directive is used and the log size is smaller" if size < rule.minsize else None

    def _try_to_rotate(self, rule: RotationRule, log: str) -> bool:
        self.tell(f"rotating log {log}, log->rotateCount is {rule.rotate}")
        if "d" in self._run.options:
            return True
        try:
            self._rotate(rule, log)
        except OSError as error:
            self.complain(f"error rotating {log}: {error.strerror}")
            return False
        self._rotated_at[log] = self._now
        return True

    def _rotate(self, rule: RotationRule, log: str) -> None:
        fs, original = self._fs, self._fs.stat(log)
        names = OldLogNames(rule, log)
        newest = names.newest(self._now)
        if rule.dateext and (fs.find(newest) or fs.find(newest + rule.compressext)):
            raise os_error(errno.EEXIST, newest)
        self._make_way(rule, names)
        if rule.copytruncate or rule.copy:
            if rule.rotate:
                self.tell(f"copying {log} to {newest}")
                self._write_like(original, newest, original.data, original.size)
            if not rule.copy:
                self.tell(f"truncating {log}")
                fs.truncate(log, 0)
        else:
            self.tell(f"renaming {log} to {newest}")
            if rule.renamecopy:  # a program that has the log open goes on writing to a deleted file
                self._write_like(original, newest, original.data, original.size)
                fs.remove(log)
            else:
                fs.rename(log, newest)
            if rule.create is not None:
                self.tell(f"creating new {log}")
                self._write_like(self._with_attributes(original, rule.create), log, b"", 0)
            if not rule.rotate:
                self._remove(rule, newest)

    def _make_way(self, rule: RotationRule, names: OldLogNames) -> None:
        """Drop the old logs that are past keeping, and move the others up by one."""
        for path, generation, compressed in names.existing(self._fs):
            age = self._now - self._fs.stat(path, follow=False).mtime
            if 0 <= rule.rotate <= generation or 0 < rule.maxage * DAY < age:
                self.tell(f"removing old log {path}")
                self._remove(rule, path)
                continue
            if not rule.dateext:
                older = names.numbered(generation + 1) + (rule.compressext if compressed else "")
                self._fs.rename(path, path := older)
            if rule.compress and not compressed:  # delaycompress left it for this run
                self._compress(rule, path)

    def _remove(self, rule: RotationRule, path: str) -> None:
        if self._succeeds("preremove", rule.preremove, f"for {path}", path):
            self._fs.remove(path)

    def _with_attributes(self, model: Inode, wanted: tuple[str, ...]) -> Inode:
        """`model` with the mode, owner and group that `create` or `createolddir` gives."""
        mode, owner, group = (*wanted, "", "", "")[:3]
        accounts = self._run.host.accounts
        owner = next((user.name for user in accounts.users.values() if str(user.uid) == owner), owner)
        group = next((name for name, gid in accounts.groups.items() if str(gid) == group), group)
        if (owner and owner not in accounts.users) or (group and group not in accounts.groups):
            self.complain(f"unknown user or group '{owner} {group}'")
            owner = group = ""
        return model._replace(
            mode=int(mode, 8) if mode else model.mode, owner=owner or model.owner, group=group or model.group
        )

    def _compress(self, rule: RotationRule, path: str) -> None:
        self.tell(f"compressing log with: {rule.compresscmd or '/bin/gzip'}")
        try:
            node = self._fs.stat(path)
            self._write_like(node, path + rule.compressext, *compress(node.data, node.size))
        except OSError as error:
            self.complain(f"failed to compress log {path}: {error.strerror}")
        else:
            self._fs.remove(path)

    def _write_like(self, model: Inode, path: str, data: bytes, size: int) -> None:
        """Write a file with another's owner and mode, or, where there is no room, leave none."""
        try:
            if self._fs.open_for_writing(path)[1].size or size:  # a new, empty log is not written to
                self._fs.write(path, data, size=size)
        except OSError:
            if self._fs.find(path):
                self._fs.remove(path)
            raise
        self._fs.retag(path, mode=model.mode, owner=model.owner, group=model.group)

    def _succeeds(self, kind: str, script: str, subject: str, *arguments: str) -> bool:
        run = self._run
        if not script or "d" in run.options:
            return True
        self.tell(f"running {kind.rpartition('shared ')[2]} script")
        call = run.call._replace(name="sh", argv=["-c", script, "logrotate_script", *arguments], stdin=None)
        if status := run.execute(call):
            self.complain(f"error running {kind} script {subject}")
        return not status
