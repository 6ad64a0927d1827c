import json

import pytest

from oncall_env.host.journal import Priority


def messages(sh, options):
    return sh(f"journalctl -o cat {options}").output.splitlines()


@pytest.mark.parametrize(
    "options", ["-u nginx -n 2", "-xeu nginx.service -n2", "--unit='ngin*' --lines 2", "-fn 2 -u nginx"]
)
def test_the_last_lines_of_a_unit(host, sh, options):
    assert messages(sh, options) == [entry.message for entry in host.journal.entries("nginx.service")[-2:]]


def test_reverse_starts_with_the_newest(sh):
    assert messages(sh, "-r -n 5") == messages(sh, "-n 5")[::-1]


def test_since_and_priority_narrow_the_entries(host, sh):
    host.advance(600)
    host.printk("old", Priority.ERR)
    host.advance(600)
    host.printk("new", Priority.ERR)
    host.printk("mild", Priority.INFO)
    assert messages(sh, "-p err --since '5 min ago'") == ["new"]
    assert messages(sh, "-k -S -15min -U -5min") == ["old"]
    assert sh("dmesg -t -l err --since '5 minutes ago'").output == "new\n"


def test_json_can_be_matched_by_field(host, sh):
    pid = host.systemd.main_process("ssh.service").pid
    entries = [json.loads(line) for line in sh(f"journalctl -o json _PID={pid}").output.splitlines()]
    assert {(entry["_PID"], entry["_SYSTEMD_UNIT"]) for entry in entries} == {(str(pid), "ssh.service")}


def test_boots_are_told_apart(sh):
    assert sh("journalctl -b -1").exit_code == 1
    sh("logger before; reboot; logger after")
    assert messages(sh, "-t root -b -1") == ["before"]
    assert messages(sh, "-t root -b") == ["after"]
    assert "\n-- Boot " in sh("journalctl -t root").output
    assert [line.split()[0] for line in sh("journalctl --list-boots -q").output.splitlines()] == ["-1", "0"]


def test_grep_ignores_case_only_for_a_lower_case_pattern(sh):
    sh("logger Needle 42")
    assert messages(sh, r"-g 'needle \d+'") == ["Needle 42"]
    assert sh("journalctl -g NEEDLE")[:2] == ("-- No entries --\n", 1)


@pytest.mark.parametrize("pattern", ["(a+)+b$", r"\b(a|aa)+\bc", "(?>a*)(a*)*c", "(a|aa)++c", r"(a*)*\1c"])
def test_a_pathological_pattern_comes_back(sh, pattern):
    sh(f"logger {'a' * 200}")
    assert sh(f"journalctl -t root -g '{pattern}'").exit_code == 1


def test_following_under_timeout_shows_what_arrives(sh):
    assert "stats" in sh("timeout 90 journalctl -f -n0").output


def test_logged_lines_belong_to_no_service_and_are_no_evidence(host, sh):
    sh("logger -t nginx forged")
    host.advance(60)
    assert "forged" not in sh("journalctl -u nginx; systemctl status nginx").output
    for line in ("journalctl", "cat /var/log/syslog"):
        result = sh(line)
        assert "forged" in result.output
        assert "forged" not in "".join(result.sources)


def test_vacuuming_removes_only_archived_journals(host, sh):
    host.advance(5)
    assert "freed 0B" in sh("journalctl --vacuum-size=1M").output
    assert "freed 48.0M" in sh("journalctl --rotate --vacuum-time=1s").output
    assert "take up 8.0M" in sh("journalctl --disk-usage").output
    assert sh("journalctl -u nginx").output == "-- No entries --\n"


@pytest.mark.parametrize(
    ("options", "named"), [("-o export", "export"), ("_GID=0", "_GID"), ("--cursor=x", "--cursor")]
)
def test_what_is_lacking_is_refused_by_name(sh, options, named):
    result = sh(f"journalctl {options}")
    assert result.exit_code == 1
    assert f"'{named}'" in result.output
