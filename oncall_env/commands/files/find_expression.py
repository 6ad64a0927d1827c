"""find: the grammar, the global options and the actions."""

import posixpath
from collections import deque
from functools import partial

from oncall_env.commands.files.details import TYPE_LETTERS, device_number, link_count, listing_time, mode_text
from oncall_env.commands.files.find_tests import (
    AGES,
    TESTS_WITH_ARGUMENT,
    Test,
    Visit,
    age_test,
    plain_test,
    regex_test,
)
from oncall_env.commands.files.template import print_template, unescape
from oncall_env.commands.options import UsageError, curly
from oncall_env.commands.registry import Invocation
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY

_TIME_FIELDS = {"+": "%Y-%m-%d+%H:%M:%S.0000000000", "T": "%T.0000000000", "S": "%S.0000000000"}


class Expression:
    def __init__(self, run: Invocation, words: list[str]) -> None:
        self.min_depth, self.max_depth = 0, 1_000
        self.depth_first = self.one_volume = self.follow = False
        self.pruned = self.quit = False
        self._run, self._words = run, deque(words)
        self._dialect, self._from_midnight = "emacs", False
        self._change_count = False
        self._batches: list[tuple[list[str], list[str]]] = []  # for `-exec {} +`: the command, the paths
        self._test = self._alternatives() if words else lambda visit: True
        if self._words:
            raise UsageError("you have too many ')'")

    def apply(self, visit: Visit) -> None:
        if self._test(visit) and not self._change_count:
            self._report(f"{visit.path}\n")

    def finish(self) -> None:
        for argv, paths in self._batches:
            if paths and not self._execute([*argv, *paths], self._run.call.cwd):
                self._run.exit_code = 1

    # Grammar

    def _accept(self, *words: str) -> bool:
        return bool(self._words and self._words[0] in words and self._words.popleft())

    def _argument(self, word: str) -> str:
        if not self._words:
            raise UsageError(f"missing argument to `{word}'")
        return self._words.popleft()

    def _alternatives(self) -> Test:
        tests = [self._conjunction()]
        while self._accept("-o", "-or"):
            tests.append(self._conjunction())
        return tests[0] if len(tests) == 1 else lambda visit: any(test(visit) for test in tests)

    def _conjunction(self) -> Test:
        tests = [self._term()]
        while self._words and self._words[0] not in ("-o", "-or", ")"):
            self._accept("-a", "-and")
            tests.append(self._term())
        return tests[0] if len(tests) == 1 else lambda visit: all(test(visit) for test in tests)

    def _term(self) -> Test:
        if not self._words:
            raise UsageError("invalid expression")
        if self._accept("!", "-not"):
            negated = self._term()
            return lambda visit: not negated(visit)
        if self._accept("("):
            inner = self._alternatives()
            if not self._accept(")"):
                raise UsageError(
                    "invalid expression; I was expecting to find a ')' somewhere but did not see one."
                )
            return inner
        word = self._words.popleft()
        if word in AGES:
            now = self._run.host.clock.now
            return age_test(word, self._argument(word), now - now % DAY + DAY if self._from_midnight else now)
        if word in TESTS_WITH_ARGUMENT:
            return TESTS_WITH_ARGUMENT[word](self._run, word, self._argument(word))
        if word in ("-regex", "-iregex"):
            return regex_test(word, self._argument(word), self._dialect)
        if test := plain_test(self._run, word) or self._option(word) or self._action(word):
            return test
        if word.startswith("-"):
            raise UsageError(f"unknown predicate `{word}'")
        raise UsageError(f"paths must precede expression: `{word}'")

    def _option(self, word: str) -> Test | None:
        if word == "-maxdepth":
            self.max_depth = self._depth(word)
        elif word == "-mindepth":
            self.min_depth = self._depth(word)
        elif word in ("-xdev", "-mount"):
            self.one_volume = True
        elif word == "-depth":
            self.depth_first = True
        elif word == "-daystart":
            self._from_midnight = True
        elif word == "-follow":
            self.follow = True
        elif word == "-regextype":
            self._dialect = self._argument(word)
        elif word not in (
            "-noleaf",
            "-nowarn",
            "-ignore_readdir_race",
        ):  # nothing here that they would change
            return None
        return lambda visit: True

    def _depth(self, word: str) -> int:
        if not (text := self._argument(word)).isdecimal():
            raise UsageError(f"Expected a positive decimal integer argument to {word}, but got '{text}'")
        return int(text[:9])

    # Actions

    def _action(self, word: str) -> Test | None:
        if word in ("-prune", "-quit"):
            return self._prune if word == "-prune" else self._quit
        self._change_count = True
        self.depth_first |= word == "-delete"
        if word in ("-exec", "-execdir"):
            return self._command(word)
        if word == "-printf":
            return partial(self._printf, unescape(self._argument(word)))
        actions: dict[str, Test] = {
            "-print": lambda visit: self._report(f"{visit.path}\n"),
            "-print0": lambda visit: self._report(f"{visit.path}\0"),
            "-ls": self._list,
            "-delete": self._delete,
        }
        return actions.get(word)

    def _prune(self, visit: Visit) -> bool:
        self.pruned = True
        return True

    def _quit(self, visit: Visit) -> bool:
        self.quit = self._change_count = True
        return True

    def _report(self, text: str) -> bool:
        """Only find's own output describes the host; what -exec prints is that command's affair."""
        self._run.write(text)
        self._run.sources.append(text)
        return True

    def _list(self, visit: Visit) -> bool:
        host, node = self._run.host, visit.node
        return self._report(
            f"{node.number:9} {node.allocated // 1024:6} {mode_text(node)} {link_count(host.fs, node):3} "
            f"{node.owner:8} {node.group:8} {node.size:8} {listing_time(node.mtime, host.clock.now)} "
            f"{visit.path}{f' -> {node.target}' if node.target else ''}\n"
        )

    def _delete(self, visit: Visit) -> bool:
        with self._run.attempt(f"cannot delete {curly(visit.path)}"):
            if visit.path != ".":
                self._run.host.fs.remove(self._run.path(visit.path))
            return True
        return False

    def _printf(self, template: str, visit: Visit) -> bool:
        print_template(self._run, template, partial(self._field, visit))
        return True

    def _field(self, visit: Visit, name: str) -> object:
        host, node = self._run.host, visit.node
        if name[0] in "ACT" and len(name) == 2:
            pattern = _TIME_FIELDS.get(name[1], f"%{name[1]}")
            if name[1] in "@s":
                return f"{node.mtime}{'.0000000000' * (name[1] == '@')}"
            return format_time(node.mtime, pattern)
        if name == "Y":
            target = host.fs.find(self._run.path(visit.path))
            return TYPE_LETTERS[target.kind] if target else "N"
        if name in "act":
            return format_time(node.mtime, "%a %b %e %T.0000000000 %Y")
        return {
            "b": node.allocated // 512,
            "d": visit.depth,
            "D": device_number(host.fs, node),
            "f": visit.name,
            "F": host.fs.volumes[node.volume].fstype,
            "g": node.group,
            "G": host.accounts.gid(node.group),
            "h": visit.path.rpartition("/")[0] if "/" in visit.path else ".",
            "H": visit.start,
            "i": node.number,
            "k": node.allocated // 1024,
            "l": node.target,
            "m": f"{node.mode:o}",
            "M": mode_text(node),
            "n": link_count(host.fs, node),
            "p": visit.path,
            "P": visit.path.removeprefix(visit.start).lstrip("/"),
            "s": node.size,
            "u": node.owner,
            "U": host.accounts.uid(node.owner),
            "y": TYPE_LETTERS[node.kind],
        }.get(name)

    def _command(self, word: str) -> Test:
        argv = [self._argument(word)]
        while (following := self._argument(word)) != ";" and (following, argv[-1]) != ("+", "{}"):
            argv.append(following)
        paths: list[str] = []

        def gather(visit: Visit) -> bool:
            paths.append(visit.path)
            return True

        def run_once(visit: Visit) -> bool:
            path, cwd = visit.path, self._run.call.cwd
            if word == "-execdir":
                path, cwd = f"./{visit.name}", posixpath.dirname(self._run.path(path).rstrip("/"))
            return self._execute([part.replace("{}", path) for part in argv], cwd)

        if following == ";" or word == "-execdir":
            return run_once
        self._batches.append((argv[:-1], paths))
        return gather

    def _execute(self, argv: list[str], cwd: str) -> bool:
        return (
            self._run.execute(self._run.call._replace(name=argv[0], argv=argv[1:], stdin=None, cwd=cwd)) == 0
        )
