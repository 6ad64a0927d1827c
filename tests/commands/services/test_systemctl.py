import re

import jc
import pytest

from oncall_env.host.site import Role
from oncall_env.host.unit_state import UnitPhase


@pytest.fixture
def app(host):
    return host.site[Role.APP].unit


def test_status_shows_the_process_of_a_running_unit(host, sh, app):
    result = sh(f"systemctl status {app}")
    assert result.exit_code == 0
    assert "Active: active (running) since " in result.output
    assert f"Main PID: {host.systemd.main_process(app).pid} (node)" in result.output
    assert host.fs.find(re.search(r"Loaded: loaded \((\S+);", result.output)[1])


def test_status_of_a_failed_unit_says_why(sh, app):
    assert sh(f"systemctl stop postgresql; systemctl restart {app}").exit_code == 1
    result = sh(f"systemctl status {app}")
    assert result.exit_code == 3
    assert "Active: failed (Result: exit-code)" in result.output
    assert "ECONNREFUSED" in "".join(result.sources)
    assert sh("systemctl is-system-running").output == "degraded\n"
    assert sh("systemctl --failed --plain --no-legend").output.split()[:3] == [app, "loaded", "failed"]
    assert sh("systemctl reset-failed; systemctl is-system-running").output == "running\n"


def test_status_finds_the_unit_of_every_process(host, sh):
    for process in host.processes:
        if process.unit:
            assert sh(f"systemctl status {process.pid}").output.split()[1] == process.unit


@pytest.mark.parametrize(
    ("line", "output", "exit_code"),
    [
        ("status nope", "Unit nope.service could not be found.\n", 4),
        ("status ../nginx", "Unit ..-nginx.service could not be found.\n", 4),
        ("start nope", "Failed to start nope.service: Unit nope.service not found.\n", 5),
        ("stop nope", "Failed to stop nope.service: Unit nope.service not loaded.\n", 5),
        ("is-active nope", "inactive\n", 3),
        ("is-active nope 'ngin*'", "inactive\nactive\n", 0),
        ("is-failed nginx", "active\n", 1),
        ("is-enabled -q nginx", "", 0),
        ("restart", "Too few arguments.\n", 1),
        (
            "edit nginx",
            "Cannot edit units if not on a tty.\n"
            "Write /etc/systemd/system/nginx.service.d/override.conf instead, "
            "then run 'systemctl daemon-reload'.\n",
            1,
        ),
        ("isolate rescue.target", "systemctl: unsupported command verb 'isolate'\n", 1),
        ("--root=/mnt status", "systemctl: unsupported option '--root'\n", 1),
        ("show nginx -p Id,NUMAMask", "Id=nginx.service\nsystemctl: unsupported property 'NUMAMask'\n", 1),
    ],
)
def test_answers_and_exit_codes(sh, line, output, exit_code):
    assert sh(f"systemctl {line}")[:2] == (output, exit_code)


def test_units_named_together_start_in_dependency_order(host, sh, app):
    assert sh(f"systemctl stop postgresql {app}; systemctl start {app} postgresql").exit_code == 0
    assert host.serves_users()


def test_try_restart_leaves_a_stopped_unit_alone(host, sh):
    sh("service nginx stop; systemctl try-restart nginx")
    assert host.systemd.state("nginx.service").phase is UnitPhase.INACTIVE


def test_a_killed_unit_is_restarted_and_counted(host, sh, app):
    sh(f"systemctl kill -s KILL {app}")
    assert "activating (auto-restart) (Result: signal)" in sh(f"systemctl status {app}").output
    host.advance(10)
    assert sh(f"systemctl show {app} -P NRestarts,MainPID").output == f"{host.systemd.state(app).pid}\n1\n"


def test_a_disabled_unit_stays_down_after_a_reboot(sh):
    assert sh("systemctl disable nginx").output.startswith('Removed "/etc/systemd/system/multi-user')
    assert sh("systemctl reboot 2>/dev/null; systemctl is-active nginx").output == "inactive\n"
    assert sh("systemctl enable -q --now nginx; systemctl is-active nginx").output == "active\n"


def test_a_masked_unit_cannot_start(sh):
    assert "is masked" in sh("systemctl mask -q --now nginx; systemctl start nginx").output
    assert sh("systemctl unmask nginx && systemctl start nginx").exit_code == 0


def test_an_edit_is_warned_of_until_the_daemon_reloads(sh, app):
    sh(f"sed -i s/^Restart=.*/Restart=no/ /etc/systemd/system/{app}")
    assert "changed on disk" in sh(f"systemctl status {app}").output
    assert sh(f"systemctl daemon-reload; systemctl show {app} -p Restart --value").output == "no\n"


def test_set_property_binds_the_running_process_and_can_be_reverted(host, sh, app):
    before = sh(f"systemctl show {app} -P MemoryMax").output
    sh(f"systemctl set-property {app} MemoryMax=3G")
    assert "(max: 3.0G available: " in sh(f"systemctl status {app}").output
    assert host.systemd.main_process(app).memory_max == 3 * 2**30
    assert sh(f"systemctl cat {app}").output.endswith("50-MemoryMax.conf\n[Service]\nMemoryMax=3G\n")
    sh(f"systemctl revert {app}")
    assert sh(f"systemctl show {app} -P MemoryMax").output == before


def test_ordering_is_seen_from_both_sides(sh, app):
    assert "postgresql@15-main.service" in sh(f"systemctl list-dependencies --after {app}").output
    assert app in sh("systemctl show postgresql@15-main -p Before").output


@pytest.mark.parametrize(
    "line", ["poweroff", "halt", "shutdown -h now", "systemctl poweroff", "shutdown -r +5"]
)
def test_the_host_is_never_left_switched_off(host, sh, line):
    assert sh(line).exit_code == 1
    assert host.changes.entries == []


def test_looking_changes_nothing(host, sh):
    verbs = [
        "status",
        "status '*.timer'",
        "show nginx",
        "cat nginx",
        "list-unit-files",
        "list-dependencies",
        "list-timers",
        "-a",
    ]
    assert [verb for verb in verbs if sh(f"systemctl {verb}").exit_code] == []
    assert host.changes.entries == []


@pytest.mark.parametrize(
    ("verb", "parser", "capture"),
    [("list-units", "systemctl", "systemctl.out"), ("list-unit-files", "systemctl_luf", "systemctl-luf.out")],
)
def test_listings_have_the_real_columns(sh, reference_data, verb, parser, capture):
    real = jc.parse(parser, (reference_data / "tool-output" / capture).read_text(), quiet=True)
    ours = jc.parse(parser, sh(f"systemctl {verb}").output, quiet=True)
    assert ours[0].keys() - {"preset"} == real[0].keys()  # the capture is older than that column
    assert any(row.get("unit", row.get("unit_file")) == "nginx.service" for row in ours)


def test_a_service_has_the_dependencies_that_systemd_implies(sh, host, app):
    def listed(arguments):
        return sh(f"systemctl list-dependencies --plain {arguments}").output.split()[1:]

    data = sh(f"systemd-escape -p --suffix=mount {host.site.data_mount}").output.strip()
    assert listed(app) == [
        *("system.slice", "sysinit.target", "systemd-journald.service"),
        *("local-fs.target", "-.mount", data, "swap.target"),
    ]
    assert {"basic.target", "postgresql@15-main.service"} <= set(listed(f"--after {app}"))
    assert {app, "postgresql.service"} <= set(listed("--before postgresql@15-main"))
    assert listed("--reverse postgresql") == ["multi-user.target"]
    assert sh("systemctl is-active system.slice sysinit.target").output == "active\nactive\n"
