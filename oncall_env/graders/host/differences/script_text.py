"""What a script's outline does not show, and has to be read from its text."""

import re
from collections.abc import Iterator

from oncall_env.host.programs.proxies import PROXIES
from oncall_env.shell.outline import outline

_MOST_ROUNDS = 12  # of a loop over plain words

_LOOP = re.compile(r"^[^#\n]*?\b(while|until|for|select)\s+[^;\n]*[;\n]\s*do\b", re.MULTILINE)
_FOR_EACH = re.compile(r"\bfor (\w+) in ((?:[\w./@-]+ ?)+)[;\n]\s*do\b")
_EACH_LINE = re.compile(r"\|\s*while (?:IFS=\S* )?read(?: -r)?( \w+)+[;\n]\s*do\b")
_SUBSCRIPT = re.compile(r"^[^#\n]*?\w\[[^]\n]*[$`]", re.MULTILINE)
# Beyond a plain value, a default or a trimmed end, an expansion can run code.
_EXPANSION = re.compile(r"\$\{(?!\w+((:-|%|#|//?)[\w%\\. /*-]*)?\})")
_MAKES_AN_OPTION = re.compile(r"""[(`](echo|printf) [^|]*[)`]|(?<![\w-])\w+=["']?-""")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?:^|\s)#.*""", re.MULTILINE)
# Outside quotes, braces and a relative glob may give options.
_MAKES_WORDS = re.compile(r"(?<!-name)(?:^|\s)(?![/$\s])[^\s$(]*[*?]|(?<!\$)\{[^{}\s]*(,|\.\.)")
_TO_A_NUMBERED_FILE = re.compile(r">\|? *\d")  # which an outline does not tell from `>&1`

# Arithmetic, and a test of words that are not quoted, run code that they find between brackets in a value.
_EVALUATES = re.compile(r"\(\(|\$\[|\[\[[^\n]* -(eq|ne|[gl][te]) |(\[|\btest)( [^]\s]+)*? [$`]")
_MAKES_A_BRACKET = re.compile(r"""[^\s\[;&|(]\[|\[(?![\s\[])|\\[0-7xu]|%c|\btr (?!-\w*d)|["']\s*\[""")
_VALUE = re.compile(r"\$\((?!\()((?:'[^']*'|[^()'])*)\)|`([^`]*)`|^(.*)\|\s*while\b", re.MULTILINE)
_OTHERS_TEXT = re.compile(
    r"\b(ls|find|ps|lsof|journalctl|dmesg|curl|psql|readlink|cat)\b|/(var|tmp|home|mnt|dev/shm)\S*\.\w+"
)
_ENDS_IN_A_COUNT = re.compile(r"(wc -\w|grep -c [^|]*|tr -dc \S?0-9\S?|http_code\S* \S+|\.pid)\s*$")

_CONSTANT = re.compile(r"""^\s*([A-Za-z_]\w*)=["']?([\w./:-]+)["']?\s*$""", re.MULTILINE)
_UNFINISHED = re.compile(r"<<|[&|\\][ \t]*(#.*)?$", re.MULTILINE)

_PID_FILE = r"(?:/var)?/run/([\w-]+)\.pid"
_SIGNAL = re.compile(
    rf"(?:(?:\[|test) -[efs] {_PID_FILE}(?: \])? && )?"
    rf"""kill -(?:s )?(?:SIG)?(?:HUP|USR[12]) "?(?:\$\(|`)cat {_PID_FILE}[)`]"?"""
    r"|systemctl kill (?:-s |--signal=)(?:SIG)?(?:HUP|USR[12]) ([\w.-]+)"
)
# Other programs, and other signals, end it.
_HARMLESS_SIGNALS = {"rsyslog": ("HUP", "USR1")} | {
    name: each.harmless_signals for name, each in PROXIES.items()
}
_WRAPPER = re.compile(
    r"\b(flock -n /run/[\w/-]+\.lock|timeout \d+s?|nice( -n ?\d+)?|ionice -c ?3) +(?=[\w/])"
)
# A restart of what has stopped answering is no more than a start.
_WATCHDOG = re.compile(
    r"((?:pg_isready(?: -q)?|systemctl is-active[\w .-]*|curl -\w*f\w* (?:-m \d+ )?\S*[a-z]/health)"
    r"(?: ?2?> ?(?:/dev/null|&1))* \|\| systemctl) restart"
)
_REMOVAL = re.compile(r"-print0 \| xargs -(?:0r?|0 -r) rm(?: -f)?(?= *(?:$|[;&]))", re.MULTILINE)


def plain_forms(text: str) -> Iterator[str]:
    """The same script with its idioms spelt out, once for each word that a loop goes through."""
    text = _REMOVAL.sub("-delete", _WRAPPER.sub("", _SIGNAL.sub(_as_systemctl, text)))
    text = _with_constants(_WATCHDOG.sub(r"\1 start", text))
    loop = _FOR_EACH.search(text)
    if not loop or len(words := loop[2].split()) > _MOST_ROUNDS or not _is_set_once(loop[1], text):
        yield text
        return
    for word in words:
        yield f"{text[: loop.start()]}for _ in once; do{_put_in(loop[1], word, text[loop.end() :])}"


def has_a_loop(text: str) -> bool:
    """Of any kind."""
    return bool(_LOOP.search(text))


def may_hide_code(text: str) -> bool:
    """Whether a plain form may loop for ever, or run something that its outline does not list."""
    unbounded = _EACH_LINE.sub("", text).replace("for _ in once; do", "")
    if has_a_loop(unbounded) or any(each.search(text) for each in (_SUBSCRIPT, _EXPANSION, _MAKES_AN_OPTION)):
        return True
    unquoted = _QUOTED.sub("q", re.sub(r"\(\([^()]*\)\)", "", text))
    if _MAKES_WORDS.search(unquoted) or _TO_A_NUMBERED_FILE.search(unquoted):
        return True
    values = ("".join(groups) for groups in _VALUE.findall(text))
    is_unknown = any(_OTHERS_TEXT.search(each) and not _ENDS_IN_A_COUNT.search(each) for each in values)
    return bool(_EVALUATES.search(text)) and (is_unknown or bool(_MAKES_A_BRACKET.search(text)))


def _as_systemctl(signal: re.Match[str]) -> str:
    name = (signal[2] or signal[3]).removesuffix(".service")
    is_harmless = any(f"{each} " in signal[0] for each in _HARMLESS_SIGNALS.get(name, ()))
    return f"systemctl {'reload' if is_harmless else 'restart'} {name}"


def _with_constants(text: str) -> str:
    """Put in the value of each variable that is set once, at the top level, to a plain word."""
    for found in reversed(list(_CONSTANT.finditer(text))):
        (name, value), before = found.groups(), text[: found.start()]
        # Inside a branch or a quotation, what comes before is no whole script.
        if not _UNFINISHED.search(before) and outline(before) is not None and _is_set_once(name, text):
            text = before + _put_in(name, value, text[found.start() :])
    return text


def _is_set_once(name: str, text: str) -> bool:
    return len(re.findall(rf"\b{name}\+?=|\b(?:for|read|local)\b[^;\n]*?(?<![$\w{{]){name}\b", text)) == 1


def _put_in(name: str, value: str, text: str) -> str:
    return re.sub(rf"\$(\{{{name}\}}|{name}\b)", value, text)
