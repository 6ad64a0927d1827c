"""Which of the interpreter's own tools a minimal Debian server has, and which it lacks."""

from collections.abc import Iterable

from oncall_env.common.rng import stable_hash

NATIVE_TOOLS = frozenset(
    """[ awk b2sum base32 base64 basename basenc bash bc cat cksum cmp comm cut dirname echo egrep env
    envsubst expand expr factor false fgrep flock fmt fold gawk getconf grep head hexdump iconv join jq mawk
    md5sum nawk nice nl nohup numfmt od paste patch pr printenv printf pwd rev rmdir sed seq sh sha1sum
    sha224sum sha256sum sha384sum sha512sum shasum sort split strings sum sync tac test tr true tsort
    unexpand uniq xargs xxd yes""".split()  # noqa: SIM905
)

# The interpreter has all of these built in, and none can be removed. Each answers "command not found"
# unless a command of ours takes its name, because its own version would describe some other machine.
MISSING_TOOLS = frozenset(
    """arch assert bunzip2 busybox bzcat bzip2 chgrp chmod chown clear column cp csv curl date dd df
    dotenv du file find free glob groups gunzip gzip hostid hostname http id install json less link
    ln locale log logname ls make man mkdir mkfifo mktemp more mv nano nproc openssl parallel pgrep pkill
    ps readlink realpath retry rg rm semver shuf sleep stat sudo tail tee template timeout tomlq touch
    tree truncate tty uname unlink unzip uptime users uuidgen verify vi watch wc wget which who whoami yq
    zip""".split()  # noqa: SIM905
)

# Python finds its virtual environment by the path that it was started under, which its launcher passes so.
STARTED_AS = "__PYVENV_LAUNCHER__"
UNWRAP = "unset -f command type history"

_ELF_HEADER = "\x7fELF\2\1\1" + "\0" * 8
_ELF_TABLES = (
    "\3\0>\0\1\0\0\0"
    + "\6\0\0\0\4\0\0\0@\0\0\0\0\0\0\0" * 48
    + "/lib64/ld-linux-x86-64.so.2\0libc.so.6\0__libc_start_main\0GLIBC_2.34\0"
)


def launcher(name: str) -> bytes:
    """The body of a command's file: a binary to whoever reads it, and a script to the interpreter.

    As a script, the header is a command that fails in silence, and the padding is a comment.
    The name is quoted so that no alias stands in for it.
    """
    path = f'{STARTED_AS}="$0" ' * (name == "python3")
    padding = "\0" * (14_000 + stable_hash(name) % 4_000 * 8)
    return f"{_ELF_HEADER}'{_ELF_TABLES}' 2>/dev/null||{path}'{name}' \"$@\" #{padding}\n".encode()


def is_launcher(data: bytes) -> bool:
    return data.startswith(_ELF_HEADER.encode())


def wrappers(missing: Iterable[str]) -> str:
    """One line of shell after which `type` and `command -v` miss the missing tools, and `history` is ours."""
    hidden = "|".join(sorted([*missing, "_history"]))
    return (
        'command() { case "$1" in -V) shift; type "$@";; -v) shift; ( status=1; for name in "$@"; do '
        f'case "$name" in {hidden}) ;; *) builtin command -v "$name" && status=0;; esac; done; '
        'exit $status );; *) builtin command "$@";; esac; }; '
        f'type() ( {UNWRAP}; flags=; status=0; for name in "$@"; do case "$name" in -*) flags+=" $name";; '
        f'{hidden}) [ -n "$flags" ] || echo "bash: type: $name: not found" >&2; status=1;; '
        '*) type $flags "$name" || status=1;; esac; done; exit $status ); '
        'history() { _history "$@"; }; '
    )
