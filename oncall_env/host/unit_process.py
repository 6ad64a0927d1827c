"""What systemd works out from a unit file before it spawns the process."""

import posixpath
import re
from typing import NamedTuple

from oncall_env.host.accounts import Accounts
from oncall_env.host.inodes import EXECUTE
from oncall_env.host.kernel import DEFAULT_FD_LIMIT
from oncall_env.host.tree import Tree
from oncall_env.host.unit_files import UnitFile

EXIT_NAMES = {0: "SUCCESS", 1: "FAILURE", 2: "INVALIDARGUMENT", 200: "CHDIR", 203: "EXEC", 217: "USER"}
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_SEARCH_PATH = ("/usr/local/bin", "/usr/sbin", "/usr/bin")


class SpawnError(Exception):
    """A step before exec failed. The message and the exit status are systemd's own."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class ExecContext(NamedTuple):
    """What a unit runs, as whom and where."""

    argv: tuple[str, ...]
    comm: str
    user: str
    exe: str
    cwd: str
    env: dict[str, str]


def exec_context(fs: Tree, accounts: Accounts, unit: UnitFile) -> ExecContext:
    """Resolve a unit's ExecStart=, User=, WorkingDirectory= and environment. Raises SpawnError."""
    env = _environment(fs, unit)
    argv = tuple(_expand(word, env) if "$" in word else word for word in unit.words("ExecStart"))
    program = argv[0] if "/" in argv[0] else _search(fs, argv[0])

    def failure(step: int, why: str | None) -> SpawnError:
        return SpawnError(f"{unit.name}: Failed at step {EXIT_NAMES[step]} spawning {program}: {why}", step)

    user = accounts.users.get(unit.get("User", "root"))
    if user is None:
        raise failure(217, "No such process")
    try:
        cwd = fs.resolve(f"{unit.get('WorkingDirectory')}/.", user=user)[0]
    except OSError as error:
        raise failure(200, error.strerror) from None
    try:
        exe, node = fs.resolve(program, user=user)
    except OSError as error:
        raise failure(203, error.strerror) from None
    if not node.permits(user, EXECUTE):
        raise failure(203, "Permission denied")
    return ExecContext(argv, posixpath.basename(program)[:15], user.name, exe, cwd, env)


def fd_limit(setting: str) -> int:
    """Of `soft:hard`, the hard one: Node raises its soft limit to it."""
    hard = setting.rpartition(":")[2]
    return min(int(hard), 2**30) if re.fullmatch(r"[0-9]{1,12}", hard) else DEFAULT_FD_LIMIT


def _expand(word: str, env: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: env.get(found[1], ""), word)


def _search(fs: Tree, name: str) -> str:
    return next((f"{folder}/{name}" for folder in _SEARCH_PATH if fs.find(f"{folder}/{name}")), name)


def _environment(fs: Tree, unit: UnitFile) -> dict[str, str]:
    assignments = unit.words("Environment")
    for path in unit.words("EnvironmentFile"):
        try:
            assignments += fs.text(path.removeprefix("-")).splitlines()
        except OSError as error:
            if not path.startswith("-"):
                raise SpawnError(f"{unit.name}: Failed to load environment files: {error.strerror}") from None
    pairs = (line.partition("=") for line in assignments if not line.startswith("#"))
    return {key.strip(): value.strip().strip("\"'") for key, equals, value in pairs if equals}
