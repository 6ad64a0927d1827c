"""What a script's outline does not show, and has to be read from its text."""

import re

from oncall_env.shell.outline import outline

_LOOP = re.compile(r"^[^#\n]*?\b(while|until|for|select)\s+[^;\n]*[;\n]\s*do\b", re.MULTILINE)
_SUBSCRIPT = re.compile(r"^[^#\n]*?\w\[[^]\n]*[$`]", re.MULTILINE)
# Beyond a plain value, a default or a trimmed end, an expansion can run code or make more words.
_EXPANSION = re.compile(r"\$\{(?!\w+((:-|%|#|//?)[\w%\\. /*-]*)?\})|(?<!\$)\{[^{}\s]*(,|\.\.)")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?:^|\s)#.*""", re.MULTILINE)
_RELATIVE_GLOB = re.compile(r"(?<!-name)(?:^|\s)(?![/$\s])[^\s$(]*[*?]")  # which may give options

_ARITHMETIC = re.compile(r"\(\(|\$\[|\[\[[^\n]* -(eq|ne|[gl][te]) ")
_SUBSTITUTION = re.compile(r"\$\((?!\()((?:'[^']*'|[^()'])*)\)|`")
_GIVES_NUMBERS = re.compile(
    r"""(df|du|free|date|hostname)\b(?!.*\btr (?!-d))(?:[^\[\\"$]|\$(?:\d|NF)|"/[\w/]*")*"""
    r"|.*\| *(wc -\w|grep -c [^|]*|tr -dc \S?0-9\S?)"
)
_ASSIGNS_TEXT = re.compile(r"""(?<![\w-])[A-Za-z_]\w*=(?!"?\$\(|["']?[\w./:%-]*["']?(?:[\s;]|$))""")

_CONSTANT = re.compile(r"""^\s*([A-Za-z_]\w*)=["']?([\w./:-]+)["']?\s*$""", re.MULTILINE)
_UNFINISHED = re.compile(r"<<|[&|\\][ \t]*(#.*)?$", re.MULTILINE)

_PID_FILE = r"(?:/var)?/run/([\w-]+)\.pid"
_SIGNAL = re.compile(
    rf"(?:(?:\[|test) -[efs] {_PID_FILE}(?: \])? && )?"
    rf"""kill -(?:s )?(?:SIG)?(?:HUP|USR1) "?(?:\$\(|`)cat {_PID_FILE}[)`]"?"""
)


def may_hide_code(text: str) -> bool:
    """Whether it may loop, or run something that its outline does not list."""
    if any(each.search(text) for each in (_LOOP, _SUBSCRIPT, _EXPANSION)):
        return True
    if _RELATIVE_GLOB.search(_QUOTED.sub("q", text)):
        return True
    # Arithmetic runs code that it finds in a value, so there every value must be a number.
    settled = with_constants(text)
    are_numbers = all(_GIVES_NUMBERS.fullmatch(each[1] or "") for each in _SUBSTITUTION.finditer(settled))
    return bool(_ARITHMETIC.search(text)) and (not are_numbers or bool(_ASSIGNS_TEXT.search(text)))


def with_signals_as_reloads(text: str) -> str:
    """A signal to the process in a service's pid file is the usual way to have it reopen its log."""
    return _SIGNAL.sub(r"systemctl reload \2", text)


def with_constants(text: str) -> str:
    """Put in the value of each variable that is set once, at the top level, to a plain word."""
    for found in reversed(list(_CONSTANT.finditer(text))):
        (name, value), before = found.groups(), text[: found.start()]
        # Inside a branch or a quotation, what comes before is no whole script.
        is_certain = not _UNFINISHED.search(before) and outline(before) is not None
        if is_certain and len(re.findall(rf"(?<![$\w{{]){name}\b|\{{{name}[^}}]", text)) == 1:
            text = before + re.sub(rf"\$(\{{{name}\}}|{name}\b)", value, text[found.start() :])
    return text
