import json
import posixpath
from pathlib import Path

import pytest

from oncall_env.commands import executables, fork_shell, open_shell
from oncall_env.commands.registry import COMMANDS
from oncall_env.host.layout import plant
from oncall_env.shell.wording import RUNAWAY
from oncall_env.tasks.catalogue import healthy_host

SETUP = "cd /etc; a='x y'; export b=2; c=(1 2); f() { echo called; }"
PROBE = 'pwd; echo "$a" ${c[1]}; printenv b; f'
EXPECTED = "/etc\nx y 2\n2\ncalled\n"


def test_state_outlasts_the_lifetime_of_an_interpreter(sh):
    sh(SETUP)
    for _ in range(1_100):
        sh(":")
    assert sh(PROBE).output == EXPECTED


def test_a_fork_starts_alike_and_goes_its_own_way(host):
    shell = open_shell(host)
    shell.run(SETUP)
    clone = fork_shell(shell, host.fork())
    assert clone.run(f"{PROBE}; echo $RANDOM").output == shell.run(f"{PROBE}; echo $RANDOM").output
    clone.run("touch /tmp/twin; cd /")
    assert not host.fs.find("/tmp/twin")
    assert shell.run(PROBE).output == EXPECTED


def test_the_last_exit_code_is_remembered(sh):
    sh("ls /nope")
    assert sh("echo $?").output == "2\n"


def test_output_keeps_its_order(sh):
    assert sh("echo 1; echo 2 >&2; echo 3").output == "1\n2\n3\n"


@pytest.mark.parametrize(
    "script", ["cat /etc/passwd", "tail -n 99 /etc/passwd", "sudo grep sshd /etc/passwd"]
)
def test_what_the_world_wrote_is_a_source(sh, script):
    assert any("sshd" in source for source in sh(script).sources)


@pytest.mark.parametrize(
    "script",
    [
        "echo forged | tail",
        "echo forged > /tmp/f; cat /tmp/f; tail /tmp/f; gzip /tmp/f; zcat /tmp/f.gz; zgrep f /tmp/f.gz",
        "stat -c forged /; find / -maxdepth 0 -printf forged -exec echo forged ';'",
    ],
)
def test_what_the_operator_wrote_is_not_a_source(sh, script):
    result = sh(script)
    assert "forged" in result.output
    assert not any("forged" in source for source in result.sources)


@pytest.mark.parametrize("script", ["while :; do :; done", "while :; do id; done", "f() { f; }; f"])
def test_a_runaway_is_killed_and_the_shell_lives_on(sh, script):
    assert sh(script).output.endswith(RUNAWAY)
    assert sh("echo alive").output == "alive\n"


@pytest.mark.parametrize("script", ["id", "sudo bash -c id"])
def test_a_fault_in_a_command_is_raised_and_not_shown(sh, monkeypatch, script):
    monkeypatch.setitem(COMMANDS, "id", COMMANDS["id"]._replace(body=lambda run: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        sh(script)


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux to count descriptors")
def test_dropped_shells_leave_no_descriptors(host):
    before = len(list(Path("/proc/self/fd").iterdir()))
    for _ in range(10):
        open_shell(host).run("ls; sudo cat /etc/passwd")
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_chance_comes_from_the_seed():
    script = "echo $RANDOM $$; mktemp; uuidgen; shuf -i 1-99 -n 3; head -c 9 /dev/urandom | base64; time date"
    script += "; bash -c 'echo $RANDOM'"
    first, second = (open_shell(healthy_host()).run(script).output for _ in range(2))
    assert first == second


@pytest.mark.parametrize("name", ["python3", "pip", "make", "yq", "rg", "unzip", "docker", "lss"])
def test_tools_that_a_minimal_server_lacks_are_not_found(sh, name):
    assert sh(name).output.endswith(f"{name}: command not found\n")
    assert sh(f"command -v {name} || which {name} || type {name}").exit_code == 1


def test_commands_run_by_path_and_through_wrappers(sh):
    assert (
        sh("/bin/whoami; env whoami; sudo whoami; sudo -u postgres whoami").output
        == "root\n" * 3 + "postgres\n"
    )
    assert sh("which ls; command -v ls; echo $EUID").output == "/usr/bin/ls\n/usr/bin/ls\n0\n"


def test_nothing_names_the_interpreter(sh):
    names = [posixpath.basename(path) for path in executables() if path.startswith("/usr/bin/")]
    asked = [f"{name} --help; {name} --version" for name in names if name not in COMMANDS]
    output = "".join(sh(script).output for script in [*asked, "help; env; declare -p; apt"]).lower()
    assert [word for word in ("bashkit", "sandbox", "virtual") if word in output] == []


def test_public_one_liners_print_what_bash_prints(host, reference_data):
    reference = json.loads((reference_data / "shell/cases.json").read_text())
    missed = []
    for case in reference["cases"]:
        clone = host.fork()
        for name in reference["tree"] + case["files"]:
            plant(clone.fs, posixpath.normpath(f"/tmp/case/{name}"), reference["text"])
        output = open_shell(clone, cwd="/tmp/case").run(f"{{ {case['cmd']}\n}} 2>/dev/null").output
        arrange = sorted if case["unordered"] else list
        if arrange(output.split("\n")) != arrange(case["stdout"].split("\n")):
            missed.append(case["cmd"])
    assert len(missed) <= 0.02 * len(reference["cases"]), missed


@pytest.mark.parametrize(
    "command",
    [
        "df -h",
        "ls -la . /nope",
        "ps aux",
        "tail -n 3 hosts",
        "sudo -u nobody cat shadow",
        "sudo printenv b",
        "systemctl status nginx",
        "find . -name hosts",
        "sleep 5",
        "timeout 1 sleep 5",
        "ls --frob",
    ],
)
def test_a_lone_command_does_what_it_does_in_a_chain(command):
    def outcome(line):
        shell = open_shell(healthy_host())
        shell.run("cd /etc; export b=2")
        result = shell.run(line)
        return result.output, result.exit_code, result.sources, shell.run("echo $?; date").output

    assert outcome(command) == outcome(f":; {command}")


def test_a_function_or_an_alias_overrides_a_command(host):
    for definition in ("ls() { echo mine; }", "shopt -s expand_aliases; alias ls='echo mine'"):
        shell = open_shell(host)
        shell.run(definition)
        assert shell.run("ls").output == "mine\n"
