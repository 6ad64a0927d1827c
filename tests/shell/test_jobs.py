"""Background jobs. Each output is bash's."""

import pytest

from oncall_env.commands import fork_shell, open_shell
from oncall_env.shell.statements import top_level


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("sleep 300 & pgrep -c -x sleep; kill $!; wait $!; echo $?; jobs", "1\n143\n"),
        ("sleep 9 & sleep 8 & jobs", f"[1]-  {'Running':24}sleep 9 &\n[2]+  {'Running':24}sleep 8 &\n"),
        ("sleep 9 & disown; jobs; pgrep -c sleep", "1\n"),
        ("(sleep 5; echo late) & echo early; wait", "early\nlate\n"),
        ("sleep 5 && touch /tmp/a & ls /tmp; sleep 6; ls /tmp", "a\n"),
        ("for i in 2 1; do (sleep $i; echo $i; exit $i) & done; wait $!; echo $?; wait", "1\n1\n2\n"),
        ("x=3; f() { echo $x $1; }; f y & wait", "3 y\n"),
        ('g() { echo "$1" & }; g z; wait', "z\n"),
        ("bash -c 'sleep 30 & pgrep -c -x sleep; kill $!'", "1\n"),
        ("echo bash -c 'a & b'", "bash -c a & b\n"),
        ("false & wait $!; echo $?", "1\n"),
        ("{ exit 4; sleep 5; echo no; } & wait $!; echo $?", "4\n"),
        (
            "echo $((3&1)) 'a & b' '$!' wait; case a in a) echo c;& b) echo d;; esac",
            "1 a & b $! wait\nc\nd\n",
        ),
        ("a=(1 2); echo ${a[1]} & wait", "2\n"),
        ("wait 99999; echo $?", "bash: wait: pid 99999 is not a child of this shell\n127\n"),
    ],
)
def test_job_control(sh, line, output):
    assert sh(line).output == output


def test_a_loop_runs_on_with_its_variables_until_it_is_killed(host, sh):
    sh("printf '#!/bin/bash\\nn=0\\nwhile true; do\\n  n=$((n+1)); echo $n\\n  sleep 10\\ndone\\n' > /tmp/s")
    began = host.clock.now
    sh("chmod +x /tmp/s; echo old > /tmp/out; nohup /tmp/s > /tmp/out 2>&1 &")
    assert host.clock.now == began
    host.advance(25)
    assert sh("kill $!; sleep 30; cat /tmp/out; pgrep -c sleep").output == "1\n2\n3\n0\n"


def test_a_job_goes_on_in_a_fork_and_not_in_its_original(host):
    shell = open_shell(host)
    shell.run("(sleep 5; touch /tmp/a) &")
    copy = host.fork()
    assert fork_shell(shell, copy).run("wait; ls /tmp").output == "a\n"
    assert not host.fs.find("/tmp/a")


@pytest.mark.parametrize(
    "line",
    [
        "sleep infinity & wait",
        "f() { f & f & }; f",
        "while :; do sleep 999 & done",
        "(while :; do :; done) & wait",
    ],
)
def test_an_endless_job_hangs_nothing(host, sh, line):
    sh(line)
    assert sh("echo ok").output == "ok\n"
    assert len(host.processes.table) <= 513


def test_what_a_job_runs_is_counted(sh):
    assert sh("(df; free; uptime) &").commands >= 3


def test_statements_are_split_only_at_the_top():
    script = "a; if b; then c; fi\nd &&\ne # f; g\ncat <<X\n;\nX\n(h; i) & case j in k) l;; esac"
    expected = ["a", "if b; then c; fi", "d &&\ne", "cat <<X\n;\nX", "(h; i) &", "case j in k) l;; esac"]
    assert top_level(script) == expected
