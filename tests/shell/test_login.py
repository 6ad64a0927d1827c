"""What makes the shell a login on its host: its pid, its history, aliases and /dev/tcp."""

import pytest

from oncall_env.commands import fork_shell, open_shell


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo $$ ${$} $BASHPID $PPID ${PPID}", "PID PID PID PARENT PARENT"),
        ("""echo "$$" '$$' \\$$ "it's $$" # it's $$""", "PID $$ $$ it's PID"),
        ("x=a; echo $x$$ $(($$ + 0)); echo $$>/tmp/pid; cat /tmp/pid", "aPID PID\nPID"),
        ("echo $'it\\'s $$' $$", "it's $$ PID"),
        ("""echo "$(ps -o pid= -p $$ | awk '{print $1}')" """, "PID"),
        ("""echo "$(echo 2 b | awk '{print($$1)}')" """, "b"),
        ("cat <<END\n# it's $$, it's \\$x\nEND\necho '$$'", "# it's PID, it's $x\n$$"),
        ("cat <<'END' >/tmp/$$\n$$\nEND\ncat /tmp/$$", "$$"),
        ("cat <<-\\END\n\t$$\n\tEND\necho $$", "$$\nPID"),
        ("cat <<<'$$'\necho $((1<<2))\necho '$$' $$", "$$\n4\n$$ PID"),
    ],
)
def test_pids_are_expanded_where_bash_expands_them(host, sh, script, expected):
    shell = host.processes[host.shell_pid]
    assert (
        sh(script).output == expected.replace("PID", str(shell.pid)).replace("PARENT", str(shell.ppid)) + "\n"
    )


def test_the_pid_is_that_of_the_new_login_after_a_reboot(sh):
    before = sh("echo $$").output
    sh("reboot")
    assert sh("echo $$").output != before
    assert sh("cat /proc/$$/comm /proc/$PPID/comm").output == "bash\nsshd\n"


def test_history_lists_the_lines_as_they_were_typed(sh):
    sh("df -h")
    sh("echo $$ $RANDOM")
    assert sh("history").output == "    1  df -h\n    2  echo $$ $RANDOM\n    3  history\n"
    assert sh("history 1").output == "    4  history 1\n"
    sh("history -c")
    assert sh("history | cat").output == "    1  history | cat\n"


@pytest.mark.parametrize("script", ["bash -c history", "sudo sh -c history", "echo history | bash", "fc -l"])
def test_the_interpreters_own_history_is_empty(sh, script):
    sh("type ls | cat")
    assert sh(script).output == ""


def test_history_is_the_same_from_a_function(sh):
    sh("last_two() { history 2; }")
    assert sh("last_two").output == "    1  last_two() { history 2; }\n    2  last_two\n"


@pytest.mark.parametrize(
    ("script", "message"),
    [("history x", "x: numeric argument required"), ("history -w", "unsupported option '-w'")],
)
def test_history_complains_under_its_own_name(sh, script, message):
    assert sh(script)[:2] == (f"bash: history: {message}\n", 1)


def test_a_fork_keeps_history_and_aliases_and_then_has_its_own(host):
    shell = open_shell(host)
    shell.run("alias zone='cat /etc/timezone'")
    clone = fork_shell(shell, host.fork())
    assert clone.run("zone").output == "Etc/UTC\n"
    assert clone.run("history | wc -l").output == "3\n"
    assert shell.run("history | wc -l").output == "2\n"


def test_an_alias_works_from_the_next_line_on(sh):
    sh("alias ls='ls -d'")
    assert sh("ls /etc").output == "/etc\n"
    assert sh("/bin/ls /etc/ssh").output == "sshd_config\n"


@pytest.mark.parametrize("probe", ["echo >{}", "echo >>{}", ": <{}", "exec 3<>{}", "timeout 1 bash -c '<{}'"])
def test_dev_tcp_tells_whether_a_port_is_open(sh, probe):
    script = probe.format("/dev/tcp/localhost/80")
    assert sh(script)[:2] == ("", 0)
    sh("systemctl stop nginx")
    refused = sh(script)
    assert refused.exit_code == 1
    assert refused.output.endswith("/dev/tcp/localhost/80: Connection refused\n")


def test_dev_tcp_changes_nothing_and_reaches_no_other_machine(host, sh):
    assert sh("echo >/dev/tcp/127.0.0.1/80; echo >/dev/tcp/elsewhere.example/80").exit_code == 1
    assert not host.changes.entries
