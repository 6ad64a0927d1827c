"""The interpreter's own messages, put the way that bash and the GNU tools put them."""

import re
from collections.abc import Callable
from functools import cache
from operator import methodcaller

RUNAWAY = "bash: killed: the command ran for too long or used too much memory\n"
UNDONE = f"{RUNAWAY}bash: nothing that it did has been kept\n"

BASH_VERSION = "GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu)"
_PACKAGES = {
    "(GNU coreutils) 9.1": "chgrp chmod chown cp date dd df du id ln ls mktemp mv nproc readlink realpath rm "
    "shuf sleep stat tail tee timeout touch truncate uname wc whoami",
    "(GNU diffutils) 3.8": "cmp diff",
    "(GNU findutils) 4.9.0": "find xargs",
    "(GNU grep) 3.8": "egrep fgrep grep",
    "(GNU sed) 4.9": "sed",
    "(GNU tar) 1.34": "tar",
    "from procps-ng 4.0.2": "free pgrep pkill pmap ps sysctl top vmstat w watch",
    "from util-linux 2.38.1": "column findmnt lsblk lscpu prlimit",
    "1.07.1": "bc",
    "1.12": "gunzip gzip zcat",
}
_VERSIONS = {
    **{name: f"{name} {package}" for package, names in _PACKAGES.items() for name in names.split()},
    "apt": "apt 2.6.1 (amd64)",
    "dpkg": "Debian 'dpkg' package management program version 1.21.22 (amd64).",
    "git": "git version 2.39.5",
    "ss": "ss utility, iproute2-6.1.0",
}

_NO_ACCESS = "(No such file or directory|Permission denied)"
_TELLS = (
    "ashkit",
    "irtual",
    "not found. ",
    "io error: ",
    "head: ",
    "jq",
    ": /",
    "\nsys",
)  # cheap to look for
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(: command not found)\. .*", r"\1"),
        (r"^(\w+sum: .*: )io error: ", r"\1"),
        (rf"^head: (?!cannot open)(.*): {_NO_ACCESS}$", r"head: cannot open '\1' for reading: \2"),
        (r"^head: (?!error reading)(.*): Is a directory$", r"head: error reading '\1': Is a directory"),
        (r"^jq: invalid JSON: (.*) at line (\d+) column", r"parse error: \1 at line \2, column"),
        (r"^jq-1\.8$", "jq-1.6"),
        (r"^Bashkit \S+ \(virtual.*", BASH_VERSION),
        (r"^(GNU Awk 5\.2\.1) \(bashkit\)", r"\1"),
        (r": Bashkit never .*|(?<=not supported) in bashkit$", ""),
        (r"^Virtual shell interpreter \(not GNU bash\)", BASH_VERSION),
        (r"^bashkit: ", "bash: "),
        (r'(release |"release" \[5\]=")virtual\b', r"\1x86_64-pc-linux-gnu"),
    )
]
_VERSION = re.compile(r"^(\S+) \(bashkit\).*", re.MULTILINE)
_BY_ABSOLUTE_PATH = re.compile(rf"^(sort|cut|uniq|tac|nl|paste): (/\S+): {_NO_ACCESS}$", re.MULTILINE)
_ELAPSED = re.compile(r"^real([ \t])[\dms.]+\nuser\sunavailable\nsys\sunavailable$", re.MULTILINE)


def version_of(name: str) -> str | None:
    return _VERSIONS.get(name)


def reword(output: str, seconds: int, script: str, given: Callable[[], str]) -> str:
    """`time` reports `seconds`. Text that the interpreter was `given` is not its own, and stays as it is."""
    if not any(tell in output for tell in _TELLS):
        return output
    is_given = cache(lambda words: words.lower() in given().lower())  # `tr` may have changed the case

    def rewritten(pattern: re.Pattern[str], rewrite: Callable[[re.Match[str]], str]) -> str:
        return pattern.sub(lambda match: match[0] if is_given(match[0]) else rewrite(match), output)

    for pattern, replacement in _REWRITES:
        output = rewritten(pattern, methodcaller("expand", replacement))
    output = rewritten(_VERSION, lambda match: _VERSIONS.get(match[1], f"{match[1]} (GNU coreutils) 9.1"))
    output = rewritten(_BY_ABSOLUTE_PATH, lambda match: _naming_the_operand(match, script))
    return rewritten(_ELAPSED, lambda match: _elapsed(seconds, is_posix=match[1] == " "))


def _naming_the_operand(match: re.Match[str], script: str) -> str:
    """Some tools complain of a file by its absolute path. Name it as the command line does."""
    words, parts = re.split(r"""[\s;&|()'"]+""", script), match[2].split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    operand = next((ending for ending in endings if ending in words), match[2])
    return f"{match[1]}: {'cannot read: ' * (match[1] == 'sort')}{operand}: {match[3]}"


def _elapsed(seconds: int, *, is_posix: bool) -> str:
    if is_posix:
        return f"real {seconds}.00\nuser 0.00\nsys 0.00"
    return f"real\t{seconds // 60}m{seconds % 60}.004s\nuser\t0m0.003s\nsys\t0m0.001s"
