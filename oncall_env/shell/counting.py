"""How many commands a command line came to, however they were wrapped."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import dropwhile, pairwise
from typing import TypeAlias

from oncall_env.common.units import KB
from oncall_env.shell.login import HERE_DOCUMENT
from oncall_env.shell.tools import NATIVE_TOOLS, is_launcher

Words: TypeAlias = list[str]  # one command; a word that needs expanding is empty
Parser: TypeAlias = Callable[[str], list[Words]]

_SHELLS = frozenset({"bash", "sh", "su", "runuser"})
_RUNNERS = frozenset(
    {"sudo", "env", "exec", "flock", "nice", "nohup", "setsid", "stdbuf", "timeout", "xargs"}
)
_TOOLS = (NATIVE_TOOLS | _SHELLS) - _RUNNERS
_NEVER_CALL_OURS = (NATIVE_TOOLS | {"cd", "export", "read", "set"}) - _SHELLS - _RUNNERS
_SCRIPT_OPTION = re.compile(r"-[a-z]*c")
_HERE_TEXT = re.compile(rf"""{HERE_DOCUMENT}|<<<\s*(?P<string>'[^']*'|"[^"]*")""", re.DOTALL | re.MULTILINE)
_STANDARD_INPUT = re.compile(r"(?<!<)<\s*([^\s<>;&|()]+)")
_MAY_HOLD_SEVERAL = re.compile(r"[;&|\n(`]")
_DEEPEST_NESTING = 4
_MOST_SCRIPTS = 50
_MOST_BYTES = 64 * KB


class Tally:
    """The interpreter does not tell what it ran, so the count is the highest of three lower bounds.

    They are the commands as written, in the line and in the scripts that it ran; the calls of our own
    commands, which show a loop's rounds; and the commands that printed something.
    """

    def __init__(self) -> None:
        self.calls = 0
        self.printed = 0
        self.files: dict[str, bytes] = {}  # what the interpreter read, since a script may be gone by the end

    def total(self, script: str, parse: Parser) -> int:
        if not self.files and not _MAY_HOLD_SEVERAL.search(script):
            return max(1, self.calls, self.printed)
        names = list(_Reader(parse, self.files).names(script))
        unseen = sum(name in _NEVER_CALL_OURS for name in names)
        return max(1, len(names), unseen + self.calls, self.printed)


class _Reader:
    """Lists the commands of a script, with those of the scripts that it runs in their place."""

    def __init__(self, parse: Parser, files: Mapping[str, bytes]) -> None:
        self._parse = parse
        self._files = files
        self._scripts_left = _MOST_SCRIPTS

    def names(self, script: str, depth: int = 0) -> Iterator[str]:
        inputs = self._inputs_of_shells(script)
        for previous, words in pairwise([[""], *self._parse(script)]):
            inner = self._script_run_by(words)
            if not inner and self._reads_commands(words):
                inner = next(inputs, "") or self._output_of(previous)
            if inner and depth < _DEEPEST_NESTING and self._scripts_left:
                self._scripts_left -= 1
                yield from self.names(inner, depth + 1)
            else:
                yield posixpath.basename(words[0])

    def _script_run_by(self, words: Words) -> str:
        if words[0] == "eval":
            return " ".join(words[1:])
        from_shell = dropwhile(lambda word: posixpath.basename(word) not in _SHELLS, words)
        for option, word in pairwise(from_shell):
            if _SCRIPT_OPTION.fullmatch(option):
                return word
        name, *operands = self._without_runners(words)
        if name in ("source", ".") or posixpath.basename(name) in _SHELLS:
            return self._first_file(operands)
        return self._program(name)

    def _without_runners(self, words: Words) -> Words:
        """From the shell, tool or script that `sudo` and its like are given."""
        if words and words[0] in _RUNNERS:
            words = list(
                dropwhile(lambda w: posixpath.basename(w) not in _TOOLS and not self._program(w), words)
            )
        return words or [""]

    def _reads_commands(self, words: Words) -> bool:
        if words[:1] == ["sudo"] and words[-1] in ("-i", "-s"):
            return True
        is_shell = posixpath.basename(self._without_runners(words)[0]) in _SHELLS
        return is_shell and not any(map(_SCRIPT_OPTION.fullmatch, words))

    def _program(self, name: str) -> str:
        """A bare name may be that of a file that was only shown: `cat /etc/crontab; crontab -l`."""
        text = self._first_file([name])
        return text if "/" in name or text.startswith("#!") else ""

    def _first_file(self, words: Words) -> str:
        for word in filter(None, words):
            ending = "/" + posixpath.normpath(word).replace("../", "").lstrip("/")
            for path, data in self._files.items():
                if path.endswith(ending) and not is_launcher(data):
                    return data[:_MOST_BYTES].decode(errors="replace")
        return ""

    def _output_of(self, words: Words) -> str:
        """What a command is known to pipe into the next."""
        if words[0] in ("echo", "printf"):
            return "\n".join(word for word in words[1:] if not word.startswith(("-", "%"))).replace(
                "\\n", "\n"
            )
        return self._first_file(words[1:]) if words[0] == "cat" else ""

    def _inputs_of_shells(self, script: str) -> Iterator[str]:
        """The here-documents, here-strings and files that are redirected to a shell, in order."""
        for text in _HERE_TEXT.finditer(script):
            opening = script[script.rfind("\n", 0, text.start()) + 1 : text.start()]
            pipeline = re.split(r";|&&", opening)[-1] + " " + re.split(r";|&&", text["rest"] or "")[0]
            if any(self._reads_commands(stage.split()) for stage in pipeline.split("|")):
                yield text["string"][1:-1] if text["string"] else text["body"].rpartition("\n")[0]
        yield from filter(None, (self._first_file([path]) for path in _STANDARD_INPUT.findall(script)))
