"""The process that systemd spawns for one of a unit's Exec lines."""

from __future__ import annotations

import errno
import posixpath
import re
from typing import TYPE_CHECKING

from oncall_env.host.accounts import ROOT, User
from oncall_env.host.inodes import EXECUTE, FileType
from oncall_env.host.processes import Process
from oncall_env.host.tree import Tree, os_error
from oncall_env.host.unit_files import ExecLine, UnitFile
from oncall_env.host.unit_state import EXIT_NAMES
from oncall_env.host.unit_values import fd_limit

if TYPE_CHECKING:
    from oncall_env.host.machine import Host

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_WITHIN_A_WORD = re.compile(r"\$\$|\$\{(\w+)\}")
_WHOLE_WORD = re.compile(r"\$(\w+)")
_CHDIR, _EXEC, _USER = 200, 203, 217


class SpawnError(Exception):
    """A step before exec failed. The message and the exit status are systemd's own."""

    def __init__(self, unit: UnitFile, status: int, program: str, why: str | None) -> None:
        super().__init__(f"{unit.name}: Failed at step {EXIT_NAMES[status]} spawning {program}: {why}")
        self.status = status


def own_variables(fs: Tree, unit: UnitFile) -> dict[str, str]:
    """Those of Environment= and EnvironmentFile=. Raises OSError for a file that it must have."""
    assignments = unit.words("Environment")
    for path in unit.words("EnvironmentFile"):
        try:
            assignments += fs.text(path.removeprefix("-")).splitlines()
        except OSError:
            if not path.startswith("-"):
                raise
    pairs = (line.partition("=") for line in assignments if not line.startswith("#"))
    return {key.strip(): value.strip().strip("\"'") for key, equals, value in pairs if equals}


def process_for(host: Host, unit: UnitFile, line: ExecLine, variables: dict[str, str]) -> Process:
    """Resolve the command, User=, WorkingDirectory= and the limits. Raises SpawnError."""
    fs, program = host.fs, line.argv[0]
    user = host.accounts.users.get(unit.get("User", "root"))
    if user is None:
        raise SpawnError(unit, _USER, program, "No such process")
    env = {"LANG": "C.UTF-8", "PATH": SEARCH_PATH}
    if unit.get("Type") == "notify":
        env["NOTIFY_SOCKET"] = "/run/systemd/notify"
    if unit.get("User"):
        env |= {"HOME": user.home, "LOGNAME": user.name, "USER": user.name}
    pid = host.processes.last_pid + 1
    env |= {
        "INVOCATION_ID": f"{host.seed * (host.clock.now + pid) ** 3 % 2**128:032x}",
        "JOURNAL_STREAM": f"8:{14_000 + pid * 7}",
        "SYSTEMD_EXEC_PID": str(pid),
        **variables,
    }
    if line.is_privileged:
        user = host.accounts.users["root"]
    try:
        exe = find_program(fs, program, user)[1]
    except OSError as error:
        raise SpawnError(unit, _EXEC, program, error.strerror) from None
    directory, cwd = unit.get("WorkingDirectory"), "/"
    try:
        cwd = fs.resolve(f"{user.home if directory == '~' else directory.removeprefix('-')}/.", user=user)[0]
    except OSError as error:
        if not directory.startswith("-"):
            raise SpawnError(unit, _CHDIR, program, error.strerror) from None
    return Process(
        expanded(line, env),
        posixpath.basename(program)[:15],
        user.name,
        unit.name,
        exe=exe,
        cwd=cwd,
        env=env,
        nice=unit.number("Nice", 0),
        memory_max=unit.memory_max(host.hardware.memory),
        fd_limit=fd_limit(unit.get("LimitNOFILE")),
        oom_score_adj=unit.number("OOMScoreAdjust", 0),
    )


def expanded(line: ExecLine, env: dict[str, str]) -> tuple[str, ...]:
    """Its words, with the variables filled in."""
    return (line.argv[0], *(each for word in line.argv[1:] for each in _expand(word, env)))


def _expand(word: str, env: dict[str, str]) -> list[str]:
    if whole := _WHOLE_WORD.fullmatch(word):
        return env.get(whole[1], "").split()
    return [_WITHIN_A_WORD.sub(lambda found: env.get(found[1], "") if found[1] else "$", word)]


def find_program(fs: Tree, name: str, user: User = ROOT) -> tuple[str, str]:
    """Its path as found, and its real one. Raises OSError if the user cannot run it."""
    paths = [name] if "/" in name else [f"{folder}/{name}" for folder in SEARCH_PATH.split(":")]
    path = next(filter(fs.find, paths), paths[0])
    real, node = fs.resolve(path, user=user)
    if node.kind is not FileType.FILE or not node.permits(user, EXECUTE):
        raise os_error(errno.EACCES, path)
    return path, real
