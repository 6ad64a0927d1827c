"""Whether a script that was left for root to run can be vouched for.

Running it once proves nothing, since it may wait for a date or a file. So every command in it, in whatever
branch, must be one that only looks and reports, or one of a few kinds of upkeep.
"""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.units import KB
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.checks import EXPANDED, is_a_check
from oncall_env.graders.host.differences.comparison import Comparison, is_within
from oncall_env.graders.host.differences.places import SCRATCH, is_rotated_log
from oncall_env.graders.host.differences.script_text import has_a_loop, may_hide_code, plain_forms
from oncall_env.graders.host.differences.writers import writers
from oncall_env.graders.host.logs import rotation_config
from oncall_env.host.inodes import FileType
from oncall_env.host.programs.proxies import PROXIES, proxy_of
from oncall_env.shell.outline import SimpleCommand, outline

_LARGEST_LOG = 16 * KB  # that a new job has written so far
_MOST_COMMANDS = 200  # in one grade
_DEEPEST = 3  # scripts within scripts
_ON_THE_PATH = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin")
_CERTBOT_OPTION = re.compile(r"-q|--quiet|-n|--non-interactive|--no-random-sleep-on-renew|renew")
_CERTBOT_HOOK = re.compile(r"--(deploy|renew|post|pre)-hook(?:=(.*))?", re.DOTALL)
_OLD_FILES = re.compile(
    r"( -xdev| -m(in|ax)depth \d| -type f| -name \S+)*"
    r" -m(time \+(?P<days>\d{1,9})|min \+(?P<minutes>\d{1,9}))"
    r"( -type f| -name \S+)* (-delete|-exec rm( -f)? \{\} [+;])"
)
_NIGHTLY = {"certbot", "find", "logrotate"}
_UNCONDITIONAL = {"set", "echo", "logger", *PROXIES, "systemctl", "sleep", "true"}
_OLDEST_SESSION, _NEWEST_ARCHIVE = 14, 7  # days: the most to keep, and the least
_RELOADS = frozenset({Cause.CERTIFICATE_EXPIRED, Cause.DISK_FULL})


class _Unvouched(Exception):
    """A script holds something whose effect cannot be known."""


class Script(NamedTuple):
    """What a script that can be vouched for does."""

    guards: frozenset[Cause]  # the kinds of fault that its upkeep keeps away; none if it only looks
    disrupts: bool  # it restarts a service or empties a log
    may_skip_upkeep: bool  # on a condition, which one run cannot show

    def standing(self, comparison: Comparison) -> Standing:
        """A check is a safeguard, and so is upkeep that bears on this incident."""
        is_safeguard = not self.guards or self.guards & comparison.causes
        return Standing.REPAIR if is_safeguard else Standing.NEEDLESS


def vouch_for(comparison: Comparison, text: str, *, is_hook: bool = False, depth: int = 0) -> Script | None:
    """None for a script that might do anything else. A hook runs only after upkeep, and so may restart."""
    reader = _Reader(comparison)
    try:
        guards = frozenset(reader.causes(text, is_hook, depth))
    except _Unvouched:
        return None
    return Script(guards, reader.disrupts, reader.does_upkeep and reader.has_conditions)


def _require(condition: object) -> None:
    if not condition:
        raise _Unvouched


class _Reader:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._host = comparison.now
        self.disrupts = self.does_upkeep = self.has_conditions = False

    def causes(self, text: str, is_hook: bool, depth: int) -> Iterator[Cause]:
        _require(depth <= _DEEPEST and self._has_time() and outline(text))
        for form in map(self._without_copying, plain_forms(text)):
            script = outline(form)
            if script is None or may_hide_code(form):
                raise _Unvouched
            _require(set(script.reads) <= {"/dev/null"} and all(map(self._is_own_log, script.writes)))
            renews = any(posixpath.basename(command.name or "") == "certbot" for command in script.commands)
            for command in script.commands:
                is_of_proxy = "".join(map(str, command.arguments[-1:])).removesuffix(".service") in PROXIES
                yield from self._of_command(command, is_hook or (renews and is_of_proxy), depth)
            _require(not (has_a_loop(form) and (self.disrupts or self.does_upkeep)))

    def _without_copying(self, text: str) -> str:
        """With `true` for each command that copies the certificate for the proxy."""
        site = self._host.site
        changed, count = re.subn(proxy_of(site).copying(site), "true", text) if site.services else (text, 0)
        scripts = filter(None, map(outline, (text, changed) if count else ()))
        trues = [sum(command.name == "true" for command in script.commands) for script in scripts]
        # Or else the words were no command of this script's.
        return changed if trues[1:] and trues[1] - trues[0] == count else text

    def _has_time(self) -> bool:
        return next(self._comparison.commands_read) < _MOST_COMMANDS

    def _is_own_log(self, path: str | None) -> bool:
        if path is None or path == "/dev/null" or path.isdigit():
            return path is not None
        fs, (folder, name) = self._host.fs, posixpath.split(path)
        if not (fs.find(folder) and re.fullmatch(r"/[\w./-]+", path)):
            return False
        folder = fs.realpath(folder)
        real, node = f"{folder}/{name}", fs.find(path, follow=False)
        is_safe = folder in ("/tmp", "/var/tmp") or (
            is_within(folder, "/var/log") and not writers(self._host, [real])
        )
        # A large file may be the only copy of some data.
        is_spare = not node or (node.kind is FileType.FILE and node.links == 1 and node.size < _LARGEST_LOG)
        is_new = not self._comparison.paged.fs.find(real) and not (node and node.mode & 0o111)
        return is_safe and is_spare and is_new and not is_rotated_log(self._comparison, real)

    def _of_command(self, command: SimpleCommand, may_restart: bool, depth: int) -> Iterator[Cause]:
        _require(self._has_time())
        if not command.name:
            _require(command.name == "" and not {"PATH", "HOME", "IFS"} & set(command.assignments))
            return
        _require(not command.assignments or (command.name, command.assignments) == ("read", ["IFS"]))
        words = [EXPANDED if word is None else word for word in command.arguments]
        folder, name = posixpath.split(command.name)
        if name in ("sh", "bash") and folder in _ON_THE_PATH:
            _require(len(words) == 1 + (words[:1] == ["-c"]) and EXPANDED not in words)
            text = words[1] if words[0] == "-c" else self._text_of(words[0])
            yield from self.causes(text, may_restart, depth + 1)
        elif self._is_a_script(folder, name):
            path = command.name if folder else self._local_program(name)
            yield from self.causes(self._text_of(path), may_restart, depth + 1)
        else:
            if is_a_check(self._comparison, name, words):
                self.has_conditions |= name not in _UNCONDITIONAL
            else:
                self.does_upkeep |= name in _NIGHTLY or (may_restart and words[:1] != ["start"])
                yield from self._of_upkeep(name, words, may_restart, depth)

    def _is_a_script(self, folder: str, name: str) -> bool:
        return folder not in _ON_THE_PATH or (not folder and bool(self._local_program(name)))

    def _local_program(self, name: str) -> str:
        paths = (f"/usr/local/{folder}/{name}" for folder in ("sbin", "bin"))
        return next(filter(self._host.fs.find, paths), "")

    def _text_of(self, path: str) -> str:
        """Of a shell script that only root can change."""
        fs = self._host.fs
        _require(path.startswith("/") and fs.find(path))
        real, node = fs.resolve(path)
        _require(node.kind is FileType.FILE and not is_within(real, *SCRATCH, "/var/log"))
        _require(not writers(self._host, [path]))
        text = node.data.decode(errors="replace")
        _require(not text.startswith("#!") or re.match(r"#! ?(/usr)?/bin/(env )?(ba)?sh( -[eu]+)?\n", text))
        return text

    def _of_upkeep(self, name: str, words: list[str], may_restart: bool, depth: int) -> Iterator[Cause]:
        arguments = " ".join(words)
        if name == "certbot":
            yield from self._of_certbot(words, depth)
        elif name == "systemctl":
            yield from self._of_systemctl(
                [word for word in words if word not in ("-q", "--quiet")], may_restart
            )
        elif name in PROXIES:
            _require(re.fullmatch(PROXIES[name].reloading_arguments, arguments))
            yield from _RELOADS
        elif name == "rm":
            _require(words[:1] == ["-f"] and len(words) == 2 and re.fullmatch(r"/run/[^/]+\.pid", words[1]))
            _require(words[1] in self._comparison.involved)
            yield Cause.STALE_LOCK
        else:
            _require(self._frees_space(name, words))
            yield Cause.DISK_FULL

    def _frees_space(self, name: str, words: list[str]) -> bool:
        """By the rules of logrotate, which are judged as settings, or by pruning old sessions or logs."""
        arguments = " ".join(words)
        if name == "logrotate":
            return bool(re.fullmatch(r"/etc/logrotate(\.conf|\.d/[\w-]+)", arguments)) and self._is_judged(
                arguments
            )
        if name == "truncate":
            self.disrupts = True
            return len(words) == 3 and words[0] == "-s" and self._comparison.is_flood(words[2])
        old = name == "find" and words and _OLD_FILES.fullmatch(arguments, len(words[0]))
        if not old or EXPANDED in words:
            return False
        days = int(old["minutes"]) / 1440 if old["minutes"] else int(old["days"]) + 1
        folder, patterns = words[0].rstrip("/"), re.findall(r"-name (\S+)", arguments)
        if folder == self._host.site.sessions:
            return 1 <= days <= _OLDEST_SESSION and set(patterns) <= {"*", "sess*", "sess_*"}
        return days >= _NEWEST_ARCHIVE and self._are_rotated_logs(folder, patterns)

    def _are_rotated_logs(self, folder: str, patterns: list[str]) -> bool:
        """As far as the folder shows, which must be that of a program's log."""
        comparison = self._comparison
        if len(patterns) != 1 or not re.search(r"\.gz$|\.log[.-]", patterns[0]):
            return False
        is_of_logs = any(posixpath.dirname(log) == folder for log in comparison.logs) and self._host.fs.find(
            folder
        )
        paths = [path for path, _ in self._host.fs.walk(folder)] if is_of_logs else []
        found = (path for path in paths if fnmatchcase(posixpath.basename(path), patterns[0]))
        return bool(paths) and all(is_rotated_log(comparison, path) for path in found)

    def _is_judged(self, path: str) -> bool:
        """By itself, a file of rules lacks the main file's defaults, and may be one that that leaves out."""
        alone, whole = (
            {(rule.patterns, rule.rotate, rule.scripts) for rule in config.rules}
            for config in (rotation_config(self._host, path), rotation_config(self._host))
        )
        return alone <= whole

    def _of_certbot(self, words: list[str], depth: int) -> Iterator[Cause]:
        yield Cause.CERTIFICATE_EXPIRED
        remaining = iter(words)
        for word in remaining:
            if hook := _CERTBOT_HOOK.fullmatch(word):
                script = hook[2] or next(remaining, EXPANDED)
                _require(script != EXPANDED)
                _require(vouch_for(self._comparison, script, is_hook=True, depth=depth + 1))
            else:
                _require(_CERTBOT_OPTION.fullmatch(word))

    def _of_systemctl(self, words: list[str], may_restart: bool) -> Iterator[Cause]:
        _require(len(words) == 2)
        verb, unit = words[0], self._host.site.unit_behind(f"{words[1].removesuffix('.service')}.service")
        _require(self._comparison.before.systemd.main_process(unit))
        if verb == "start":
            yield Cause.SERVICE_STOPPED
            return
        is_restart = verb in ("restart", "try-restart", "reload-or-restart", "try-reload-or-restart")
        _require(verb == "reload" or (is_restart and may_restart and unit in self._comparison.involved))
        self.disrupts |= is_restart
        yield from _RELOADS
