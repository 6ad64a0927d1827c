from contextlib import closing

import pytest

from oncall_env.twin.guest.terminal import KILLED, TIMED_OUT, Terminal


@pytest.fixture
def run(guest):
    with closing(Terminal(guest)) as terminal:
        yield terminal.run


@pytest.fixture
def hasty(guest):
    with closing(Terminal(guest)) as terminal:
        terminal.run("true")
        terminal.line_seconds = 0.5
        yield terminal.run


def test_the_shell_keeps_its_state(run):
    run("cd /etc; name=value; declare -a list=(a b); f() { echo called; }; alias say=echo")
    assert run("pwd; say $name ${list[1]}; f") == ("/etc\nvalue b\ncalled\n", 0)


@pytest.mark.parametrize(
    ("line", "output", "status"),
    [
        ("echo out; echo err >&2; false", "out\nerr\n", 1),
        ("echo err > /dev/stderr", "err\n", 0),
        ("yes | head -n 1", "y\n", 0),
        ("printf unended", "unended", 0),
        ("cat <<E\nhere's one! \\$x\nE", "here's one! $x\n", 0),
        ("cat; read x", "", 1),
        ("nosuch", "-bash: nosuch: command not found\n", 127),
        (r"printf 'a\377\303\251'", "a\ufffdé", 0),
        ("echo 'é\ttab'", "é\ttab\n", 0),
        ("", "", 0),
        ("exit 3", "logout\n", 3),
        ("set -e; false; echo never", "", 1),
        ("set -eux", "", 0),
        ("exec > /dev/null", "", 0),
    ],
)
def test_a_line_is_answered_and_so_is_the_next(run, line, output, status):
    assert run(line) == (output, status)
    assert run("false; echo next") == ("next\n", 0)


def test_what_it_logs_reaches_the_journal(run):
    assert run("logger -t probe hello; journalctl --sync; journalctl -t probe -o cat") == ("hello\n", 0)


def test_an_open_quote_is_an_error_and_swallows_nothing(run):
    output, status = run("echo 'open")
    assert ("unexpected EOF" in output, status) == (True, 2)
    assert run("echo next") == ("next\n", 0)


def test_a_background_job_runs_on_and_holds_no_line_up(run):
    run("sleep 100 &")
    assert run("pgrep -cx sleep; kill $!") == ("1\n", 0)


def test_a_slow_line_is_interrupted_and_the_state_is_kept(hasty):
    output, status = hasty("x=kept; echo begun; sleep 20; echo ended")
    assert (output.split()[0], "ended" in output, status) == ("begun", False, TIMED_OUT)
    assert hasty("echo $x") == ("kept\n", 0)


def test_a_line_that_ignores_the_interrupt_is_killed(guest, hasty, run):
    assert hasty("trap '' INT; sleep 21")[1] == KILLED
    assert run("pgrep -fx 'sleep 21'") == ("", 1)


def test_a_huge_output_keeps_its_two_ends(run):
    output, status = run("seq 5000000")
    assert (output[:4], output[-8:], status) == ("1\n2\n", "5000000\n", 0)
    assert len(output) < 2_000_000


def test_after_a_reboot_the_next_line_has_a_new_login(guest, run):
    run("touch /root/kept /run/lost")
    guest.reboot()
    assert run("ls /root/kept; ls /run/lost 2> /dev/null") == ("/root/kept\n", 2)
