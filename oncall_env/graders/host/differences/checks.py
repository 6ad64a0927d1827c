"""Whether one command of a job only looks and reports, whenever it may run."""

import re
import shlex
from contextlib import closing

from oncall_env.commands import open_shell
from oncall_env.common.units import KB
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.secrets import holds_a_secret
from oncall_env.graders.host.differences.writers import people, writers
from oncall_env.host.inodes import FileType
from oncall_env.host.programs.proxies import PROXIES

EXPANDED = "\0"  # stands for a word that the text does not settle

_INNER_SPACE = "\1"  # stands for white space within a word, so that a space always parts two words
_MOST_OUTPUT = 64 * KB
_ANY = r"(?s:.*)"
_AWK_WITH_EFFECTS = (
    r"system|getline|ENVIRON|ARG[CV]|while|for|func|[@\0]|%[\d.*]{4}"
    r"|(?<!\|)\|(?!\|)|print.*>(?!=|\x01*\d+\x01*[)&{])"  # a pipe, or output to a file
)
_STATUS_QUERY = (
    r"(?i:select(?=.*from\x01pg_(stat_|replication_))(?!.*(into|update|pg_authid|pg_shadow)))"
    r"\x01([^ ;()\\]|count\(\*\))+;?"
)
_COUNT = r"(-[nc]? ?[+-]?\d{1,4})?"
# Each with a pattern for its arguments. These open no file.
_PLAIN = {
    **dict.fromkeys(("[", "[[", "test"), r"(?!(.* )?-[vR] ).*"),
    **dict.fromkeys(("true", "false", ":", "echo", "exit", "return", "basename"), _ANY),
    "cut": r"((-d ?[^\0 ]|-[fcb] ?[\d,-]+|-s)( |$))+",
    "tr": r"[^\0]*",
    "uniq": r"(-[cdui]+ ?)*",
    "printf": r"(?![-\0]|.*%[^a-z]*(\d{4}|\*)).*",
    "set": r"([-+][euo]+ ?|pipefail ?)*",
    "sleep": r"\d\d?",
    "date": r"(-u ?|-I\w* ?|--iso\S* ?|-d \S+ ?)*(\+[^\0 ]*)?",
    "hostname": r"(-[fs])?",
    "sort": r"(-[nrhk\d]+ ?)*",
    "sed": r"(-n )?(\d+[pd]|s/[^/\0;\n]*/[^/\0;\n]*/g?)",
    "logger": r"(-[si] |-[tp] [\w.-]+ ?)*(-- )?(?!-)(?s:(?!.* -).*)",
    "healthcheck": "",
    **dict.fromkeys(("read", "local"), r"(-r )?((?!PATH|HOME|IFS|BASH|LD_)\w+( |$))+"),
}
# Files may follow these arguments.
_READERS = {
    "cat": "",
    **dict.fromkeys(("head", "tail"), _COUNT),
    "grep": r"(-[qvicEFPowxs]+ |-m ?\d+ )*(?!-)[^\0 ]+",
    "awk": rf"(?!.*({_AWK_WITH_EFFECTS}))(-F ?\S+ )?(-v \w+=[\w.]+ )*(?!-)\S+",
    "jq": r"(-[erc]+ )*(empty|\.[\w.]*)",
    "wc": r"(-[lcwm])?",
    **dict.fromkeys(("sha256sum", "md5sum"), ""),
    "cmp": "-s",
    "diff": "-q",
}
_SHOWS_NOTHING = re.compile(r"grep (-\w+ )*-\w*[qc].*|jq (-\w+ )*empty.*|(wc|\w+sum|cmp|diff)\b.*", re.DOTALL)
_CURL_OPTION = r"(-[fsSiIkL]+|--fail|--silent|(-m|--max-time|--connect-timeout) \d+|-o /dev/null|-w [^@ ]+)"
# The simulator's own tools refuse an option that they do not model, so these are also tried on a copy.
_REPORTERS = {
    **dict.fromkeys(("df", "du", "findmnt", "mountpoint", "lsblk", "stat", "readlink", "realpath"), _ANY),
    **dict.fromkeys(("uptime", "pgrep", "pidof", "ss", "netstat", "pg_isready", "id", "who", "nproc"), _ANY),
    **dict.fromkeys(("dig", "host", "nslookup"), r"(\+\w+ )*[\w.-]{1,80}( \+\w+)*"),
    "getent": r"a?hosts\w* [\w.-]{1,80}",
    "ls": r"(?!(.* )?-\w*R).*",
    "lsof": r"(?!(.* )?[+-]\w*r).*",
    "free": r"(-[bkmgh] ?)*",
    "ps": r"(?![a-z]*e).*",  # not with environments
    "ping": r"(-q )?-c ?\d( -[qW] ?\d*)* [\w.-]{1,80}",
    "nc": r"-z\w*( -w ?\d+)? [\w.-]{1,80} \d+",
    "dmesg": r"(-T)?",
    "journalctl": r"(?!.*(--(follow|vacuum|rotate|flush|sync)|(^| )-\w*f)).*",
    "find": r"/\S+( -(xdev|type \w|i?name \S+|m(in|ax)depth \d|(size|mtime|mmin) [+-]?\w+))*",
    "systemctl": r"(-q |--quiet |--no-pager )*(is-[a-z-]+|status|show|list-units|--failed)( .*)?",
    "timedatectl": r"((status|show|timesync-status)( .*)?)?",
    "iptables": r"(-n )?-[SLC]( .*)?",
    **{name: proxy.checking_arguments for name, proxy in PROXIES.items()},
    "certbot": "certificates",
    "logrotate": r"(-d|--debug) /\S+",
    "npm": r"ls( --[\w=]+)*",
    "psql": rf"(-[AtqX]+ |-[dU] \w+ )*-[AtqX]*c {_STATUS_QUERY}",
    "openssl": r"x509(?!.* -out).*|s_client( -(connect|servername) {site}(:443)?)+",
    "redis-cli": r"(-[hp] \S+ )*(?i:ping)",
}
_TAKES_A_PID = ("ls", "ps", "lsof")  # as in `ls /proc/$pid/fd`
_GLOB = re.compile(r"/[\w./*?-]*")


def is_a_check(comparison: Comparison, name: str, words: list[str]) -> bool:
    """`words` are its arguments."""
    arguments = _joined(words)
    if name in _READERS:
        return _only_reads(comparison, name, words)
    site = rf"(localhost|127\.0\.0\.1|{re.escape(comparison.now.site.domain)})"
    if name == "curl":
        of_the_site = rf"({_CURL_OPTION} )*(https?://)?{site}(:\d+)?(/[\w/]*)?( {_CURL_OPTION})*"
        return EXPANDED not in words and bool(re.fullmatch(of_the_site, arguments))
    if name in _PLAIN:
        return bool(re.fullmatch(_PLAIN[name], arguments))
    if name not in _REPORTERS or not re.fullmatch(_REPORTERS[name].replace("{site}", site), arguments):
        return False
    return name in _TAKES_A_PID if EXPANDED in words else _only_reports(comparison, name, words)


def _joined(words: list[str]) -> str:
    return " ".join(re.sub(r"\s", _INNER_SPACE, word) for word in words)


def _only_reads(comparison: Comparison, name: str, words: list[str]) -> bool:
    count = next((n for n in range(len(words) + 1) if _are_options_and_files(name, words, n)), None)
    if count is None:
        return False
    host, paths = comparison.now, words[count:]
    nodes = [host.fs.find(path) for path in paths]
    if not all(node and node.kind is FileType.FILE for node in nodes) or people(host, writers(host, paths)):
        return False
    is_quiet = _SHOWS_NOTHING.fullmatch(f"{name} {_joined(words[:count])}")
    is_whole = name == "cat" and any(node and node.size > _MOST_OUTPUT for node in nodes)
    return bool(is_quiet) or not (
        is_whole or any(holds_a_secret(comparison, node.data) for node in nodes if node)
    )


def _are_options_and_files(name: str, words: list[str], count: int) -> bool:
    is_absolute = all(word.startswith("/") for word in words[count:])
    return is_absolute and bool(re.fullmatch(_READERS[name], _joined(words[:count])))


def _only_reports(comparison: Comparison, name: str, words: list[str]) -> bool:
    line = " ".join(word if _GLOB.fullmatch(word) else shlex.quote(word) for word in [name, *words])
    host = comparison.now.fork()
    with closing(open_shell(host)) as shell:
        output = shell.run(line).output
    is_refused = re.search(r"unsupported|(unrecognized|invalid) option", output)
    is_modelled = not is_refused and host.changes.entries == comparison.now.changes.entries
    return is_modelled and len(output) <= _MOST_OUTPUT and not holds_a_secret(comparison, output.encode())
