"""Commands as files, and how the shell says which exist."""

from pathlib import Path

import pytest

from oncall_env.commands import executables, system_image
from oncall_env.host.programs.proxies import other_proxies
from oncall_env.host.runtimes import RUNTIMES


def test_a_commands_file_looks_like_a_binary(host, sh):
    assert all(system_image().read(path).startswith(b"\x7fELF") for path in executables())
    assert sh("file -b /bin/ls").output.startswith("ELF 64-bit")
    assert len({host.fs.stat(f"/usr/bin/{name}").size for name in ("ls", "ps", "cat")}) == 3


@pytest.mark.parametrize(
    ("script", "output", "exit_code"),
    [
        ("/bin/echo 'a  b' '' '*'", "a  b  *\n", 0),
        ("echo in | /usr/bin/cat", "in\n", 0),
        ("/bin/ls /nope", "ls: cannot access '/nope': No such file or directory\n", 2),
        ("set -e; /bin/true; echo on", "on\n", 0),
        ("cp /bin/whoami /tmp/copy; /tmp/copy", "root\n", 0),
        ("whoami() { echo function; }; /bin/whoami", "root\n", 0),
    ],
)
def test_a_commands_file_runs_the_command(sh, script, output, exit_code):
    assert sh(script)[:2] == (output, exit_code)


@pytest.mark.parametrize(
    ("script", "output", "exit_code"),
    [
        ("command -v zip ls make", "/usr/bin/ls\n", 0),
        ("command -v zip make", "", 1),
        ("command -V ls zip", "ls is /usr/bin/ls\nbash: type: zip: not found\n", 1),
        ("command -v history; command -v _history", "history\n", 1),
    ],
)
def test_command_finds_only_what_the_host_has(sh, script, output, exit_code):
    assert sh(script)[:2] == (output, exit_code)


def test_a_function_from_an_earlier_line_finds_the_same(sh):
    sh('have() { command -v "$1"; }')
    assert sh("have zip || have tar").output == "/usr/bin/tar\n"


def test_every_command_in_the_docs_table_exists(host, sh):
    table = (Path(__file__).parents[2] / "docs/shell.md").read_text().partition("|---|---|\n")[2]
    names = [name for row in table.partition("\n\n")[0].splitlines() for name in row.split("|")[2].split()]
    assert names
    on_other_hosts = [f"/usr/bin/{name}" for runtime in RUNTIMES.values() for name in runtime.commands]
    on_other_hosts += [path for proxy in other_proxies(host.site) for path in proxy.commands]
    missing = {name for name in names if sh(f"which {name}").exit_code}
    assert missing == {Path(path).name for path in on_other_hosts}
    assert all(path in executables() for path in on_other_hosts)
