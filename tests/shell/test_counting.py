"""A line's effort is the same however it is wrapped."""

import pytest

INVESTIGATION = "df -h\nfree && uptime\ncat /etc/hosts | grep -c local\ngrep -q root /etc/passwd\n"
TYPED = 5


@pytest.mark.parametrize(
    "script",
    [
        INVESTIGATION,
        f"bash <<EOF\n{INVESTIGATION}EOF",
        f"sudo bash -s <<'EOF' >/tmp/out 2>&1\n{INVESTIGATION}EOF\n",
        f"sudo -i <<EOF\n{INVESTIGATION}EOF",
        f"sh <<< '{INVESTIGATION}'",
        f"echo '{INVESTIGATION}' | sh",
        f"look() {{ {INVESTIGATION} }}; look > /dev/null",
    ],
)
def test_wrapping_commands_changes_nothing(sh, script):
    assert sh(script).commands == TYPED


@pytest.mark.parametrize(
    "script",
    ["bash /tmp/look.sh", "bash < /tmp/look.sh", "source /tmp/look.sh", "sudo /tmp/look.sh >/dev/null"],
)
def test_a_script_counts_as_its_file_and_its_commands(sh, script):
    sh(f"cat > /tmp/look.sh <<EOF\n{INVESTIGATION}EOF\nchmod +x /tmp/look.sh")
    assert sh(script).commands == TYPED + 1


@pytest.mark.parametrize(
    "command", ["ls", "grep -q x /etc/hosts", "grep -rq x /etc/nginx", "sudo df", "awk 1 /etc/hosts | sort"]
)
def test_each_round_of_a_silent_loop_counts(sh, command):
    assert sh(f"for i in 0 1 2 3 4 5 6 7 8 9; do {command}; done > /dev/null").commands == 10


@pytest.mark.parametrize(
    "script",
    [
        f"cat > /tmp/x.sh <<EOF\n{INVESTIGATION}EOF",
        "sudo cat /usr/local/bin/healthcheck",
        "grep -r bash /etc",
        "grep bash /etc/cron.d/*",
        "/usr/bin/df -h",
        "sudo nohup /usr/bin/df",
        "find /etc -type f -exec ls -l {} ';'",
        "journalctl -g error | grep a | sort | uniq -c",
        "command -v ls df ps",
        "sudo grep bash /etc/passwd",
        "echo a; echo b",
        "mkdir /root/b; cp -a /etc/nginx /root/b; cp /etc/hosts /etc/hosts.bak; df",
        "",
        "if (",
    ],
)
def test_one_look_is_one_command(sh, script):
    assert sh(script).commands == 1


@pytest.mark.parametrize(
    ("script", "looks"),
    [
        ("df; touch /a; free; id", 2),
        ("sed -i s/a/b/ /etc/motd; df", 1),
        ("df; echo > /a", 0),
        ("df; free", 2),
    ],
)
def test_the_looks_after_a_lines_last_change_are_known(sh, script, looks):
    assert sh(script).closing_looks == looks
