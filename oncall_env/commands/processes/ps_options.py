"""The command line of ps, which mixes Unix options (-ef), BSD ones (aux) and long ones."""

import re
from collections.abc import Sequence
from functools import lru_cache

from oncall_env.commands.options import Options, UsageError, parse
from oncall_env.commands.processes.ps_columns import COLUMNS, Column

_UNIX = (
    "e|A a d N|deselect f F l j H L T y w p|q|pid|quick-pid= ppid= C= u|U|user|User= G|group|Group= "
    "g= s|sid= t|tty= o|format= O= sort= forest headers cols|columns|width= "
    "no-headers|no-header|no-heading|no-headings|noheaders"
)
_BSD = "a x r u l j v f c e h H w p|q= U= t= o= O= k="
# BSD letters that mean what some other option does. The rest are told from Unix letters by a prefix.
_SYNONYMS = {"p": "p", "U": "u", "t": "t", "o": "o", "O": "O", "k": "sort", "f": "forest", "h": "no-headers"}
_TAKES_A_WORD = re.compile(
    r"-[eAadNfFljHLTyw]*[pqCuUGgstoO]|--(pid|quick-pid|ppid|[uU]ser|[gG]roup|sid|tty|format|sort|cols|columns|width)"
)
_BSD_TAKES_A_WORD = re.compile(r"[axruljvfcehHw]*[pqUtoOk]")
_DASHED_BSD = re.compile(r"-[auwf]*x[auwf]*o?|-[aw]+u")  # `ps -aux` is read as `ps aux`
_PID_LIST = re.compile(r"\d[\d, ]*")
_FIELD = re.compile(r"([^=:]*)(?::(\d{1,3}))?(?:=(.*))?", re.DOTALL)

_FORMATS = {
    "bsd u": "user,pid,%cpu,%mem,vsz,rss,tname,stat,start_time,bsdtime,args",
    "bsd l": "f,uid,pid,ppid,priority,ni,vsz,rss,wchan,stat,tname,bsdtime,args",
    "bsd v": "pid,tname,stat,bsdtime,maj_flt,trs,drs,rss,%mem,args",
    "bsd j": "ppid,pid,pgid,sid,tname,tpgid,stat,uid,bsdtime,args",
}


def parse_ps(argv: Sequence[str]) -> Options:
    """Any BSD option adds the key `bsd`."""
    given: list[tuple[str, str]] = []
    words = iter(argv)
    for word in words:
        if _DASHED_BSD.fullmatch(word):
            word = word[1:]
        if _PID_LIST.fullmatch(word):
            given += [("bsd", ""), ("p", word)]
            continue
        dashed = word.startswith("-")
        takes_a_word = (_TAKES_A_WORD if dashed else _BSD_TAKES_A_WORD).fullmatch(word)
        value = [following] if takes_a_word and (following := next(words, None)) is not None else []
        if dashed:
            given += parse(_UNIX, [word, *value]).given
        else:
            letters = parse(_BSD, [f"-{word}", *value]).given
            given += [("bsd", ""), *((_SYNONYMS.get(key, f"bsd {key}"), text) for key, text in letters)]
    return Options(given, [])


def columns_of(options: Options) -> list[Column]:
    standard = [key for key in ("f", "F", "l", "j", *_FORMATS) if key in options]
    if set(standard) - {"f"} and ("o" in options or "O" in options):
        raise UsageError("conflicting format options")
    if "o" in options:
        formats = options.values("o")
    elif "O" in options:
        formats = ["pid", *options.values("O"), "state,tname,time,args"]
    else:
        formats = [next((_FORMATS[key] for key in standard if key in _FORMATS), "") or _usual_format(options)]
    if "o" not in options and (style := options.last_of("L", "T")):
        formats = [_with_threads(",".join(formats), options, "lwp" if style == "L" else "spid")]
    columns = [column for text in formats for column in _parse_format(text)]
    if "bsd c" in options:
        short = COLUMNS["comm"].value
        return [column._replace(value=short) if column.names_command else column for column in columns]
    return columns


def _with_threads(text: str, options: Options, thread: str) -> str:
    names = text.split(",")
    if thread == "spid":
        names.insert(names.index("pid") + 1, thread)
        return ",".join(names)
    names.insert(max(at for at, name in enumerate(names) if name in ("pid", "ppid", "sid")) + 1, thread)
    if options.last_of("f", "F", "bsd u"):
        names.insert(names.index("%cpu" if "%cpu" in names else "c" if "c" in names else thread) + 1, "nlwp")
    return ",".join(names)


def _usual_format(options: Options) -> str:
    full, long = "f" in options or "F" in options, "l" in options
    if "bsd" in options and not (full or long or "j" in options):
        return "pid,tname,stat,bsdtime,args"
    fields = [
        ("f", long and "y" not in options),
        ("s", long),
        ("user=UID", full),
        ("uid", long and not full),
        ("pid", True),
        ("ppid", full or long),
        ("pgid,sid", "j" in options),
        ("c", full or long),
        ("opri,ni,rss" if "y" in options else "opri,ni,addr", long),
        ("sz", long or "F" in options),
        ("wchan", long),
        ("rss,psr", "F" in options),
        ("stime", full),
        ("tname,time", True),
        ("cmd" if full else "ucmd", True),
    ]
    return ",".join(names for names, wanted in fields if wanted)


@lru_cache(maxsize=64)
def _parse_format(text: str) -> tuple[Column, ...]:
    columns = []
    for field in text.replace(",", " ").split() or [""]:
        match = _FIELD.fullmatch(field)
        if not match or match[1] not in COLUMNS:
            raise UsageError(f'unknown user-defined format specifier "{field}"')
        column = COLUMNS[match[1]]
        header = column.header if match[3] is None else match[3]
        columns.append(column._replace(header=header, width=int(match[2] or max(column.width, len(header)))))
    return tuple(columns)
