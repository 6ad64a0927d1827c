"""Two things that the interpreter lacks, and a reworded line gets: `$SECONDS` on our clock, and a umask."""

import re

from oncall_env.shell.statements import statements, tokens

UMASK = "umask"
_SINCE = "__seconds_since"
_IN_TEXT = re.compile(r"\\.|(?P<seconds>\$SECONDS\b|\$\{SECONDS\})|\(\([^\n]{0,200}?\)\)")
_IN_A_WORD = re.compile(rf"""'[^']*'|"(?:\\.|[^"\\])*+"|{_IN_TEXT.pattern}""")


def with_seconds(script: str, login_time: int) -> str:
    if "SECONDS" not in script:
        return script
    seconds = f"$(($(date +%s) - ${{{_SINCE}:-{login_time}}}))"

    def expand(found: re.Match[str]) -> str:
        if found[0].startswith("(("):
            return re.sub(r"\$\{SECONDS\}|\$?\bSECONDS\b", lambda _: seconds, found[0])
        if found[0].startswith('"'):
            return _IN_TEXT.sub(expand, found[0])
        return seconds if found["seconds"] else found[0]

    for token, at_a_command in reversed([each for each in tokens(script) if each[0].lastgroup == "word"]):
        if at_a_command and (value := re.fullmatch(r"SECONDS=([0-9]{1,9})", token[0])):
            text = f"{_SINCE}=$(($(date +%s) - {int(value[1])}))"
        else:
            text = _IN_A_WORD.sub(expand, token[0])
        script = script[: token.start()] + text + script[token.end() :]
    return script


def with_umask(script: str) -> tuple[str, bool]:
    """And whether the line sets the shell's own. One in a subshell lasts to the end of its statement."""
    sets_its_own = False
    for start, end, depth, _ in reversed(list(statements(script)) if UMASK in script else []):
        text = script[start:end]
        if not depth and text.startswith(f"{UMASK} "):
            sets_its_own = True
        elif not depth and re.search(rf"\b{UMASK} [0-7]", text) and "<<" not in text and text[-1] != "&":
            script = f"{script[:start]}__umask=$({UMASK}); {text}; {UMASK} $__umask $?{script[end:]}"
    return script, sets_its_own
