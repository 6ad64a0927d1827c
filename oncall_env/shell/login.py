"""What the shell asks of the host that it runs on, apart from files and commands."""

import re
from typing import Protocol


class Login(Protocol):
    def pids(self) -> tuple[int, int]:
        """The login shell's pid and its parent's."""

    def change_count(self) -> int:
        """How many changes the operator has made to the world so far."""

    def catch_up(self) -> None:
        """Bring the logs up to the present."""

    def connect(self, name: str, port: int) -> None:
        """Open a TCP connection and close it again, or raise an OSError with an errno."""


_PID = r"(?P<pid>\$(?:\$|(?:BASHPID|PPID)\b|\{(?:\$|BASHPID|PPID)\}))"
HERE_DOCUMENT = (
    r"""(?P<opener>(?<!<)<<-?[ \t]*(?P<quoted>['"\\]?)(?P<end>[^\W\d]\w*+)['"]?)"""
    r"(?P<rest>[^\n]*+)(?P<body>\n.*?(?:^\t*(?P=end)$|\Z))"
)
_IN_COMMANDS = re.compile(  # a pid, or what decides whether one is expanded
    rf"""{_PID}|\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|(?<!\S)#[^\n]*"""
    rf"""|(?P<string>"(?:\\.|[^"\\])*")|{HERE_DOCUMENT}""",
    re.DOTALL | re.MULTILINE,
)
_IN_TEXT = re.compile(rf"{_PID}|\\.|(?P<commands>\$\((?:'[^']*'|[^()'])*+\))")


def with_pids(script: str, login: Login) -> str:
    """Put numbers for `$$`, `$BASHPID` and `$PPID` where bash expands them: the interpreter says 1 and 0."""
    if "$$" not in script and "${$}" not in script and "PID" not in script:
        return script
    pid, parent = login.pids()

    def expand(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "pid":  # arithmetic keeps the number apart from a `$name` before it and a `>` after it
                return f"$(({parent if 'PPID' in token[0] else pid}))"
            case "string":
                return _IN_TEXT.sub(expand, token[0])
            case "commands":
                return _IN_COMMANDS.sub(expand, token[0])
            case "body":
                body = token["body"] if token["quoted"] else _IN_TEXT.sub(expand, token["body"])
                return token["opener"] + _IN_COMMANDS.sub(expand, token["rest"]) + body
        return token[0]

    return _IN_COMMANDS.sub(expand, script)
