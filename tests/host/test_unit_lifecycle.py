"""Units whose commands are scripts. The expected values are those of a real Debian 12."""

import pytest

from oncall_env.host.site import Role


@pytest.fixture
def unit(sh):
    def install(*lines, name="x.service"):
        text = "\n".join(["[Service]", *lines])
        return sh(f"cat > /etc/systemd/system/{name} <<'END'\n{text}\nEND\nsystemctl start {name}")

    return install


def test_a_unit_that_sleeps_is_active_with_a_process(sh, unit):
    unit("ExecStart=/bin/sleep 1000")
    assert sh("systemctl is-active x; pgrep -ax sleep | cut -d' ' -f2-").output == "active\n/bin/sleep 1000\n"
    assert sh("sleep 1000; systemctl is-active x").output == "inactive\n"


def test_a_oneshot_runs_at_once_as_its_user(sh, unit):
    unit("Type=oneshot", "User=deploy", "ExecStartPre=+/bin/touch /tmp/a", "ExecStart=/bin/touch /tmp/b")
    assert sh("stat -c %U /tmp/a /tmp/b; systemctl is-active x").output == "root\ndeploy\ninactive\n"


def test_each_kind_of_command_runs_in_its_turn(sh, unit):
    steps = ("StartPre", "StartPost", "Reload", "Stop", "StopPost")
    unit("ExecStart=/bin/sleep 99", *(f"Exec{step}=/bin/sh -c 'echo {step} >> /tmp/said'" for step in steps))
    assert sh("systemctl reload x; systemctl stop x; cat /tmp/said").output.split() == list(steps)


@pytest.mark.parametrize(
    ("lines", "result"),
    [
        (["ExecStartPre=/bin/false"], "exit-code"),
        (["ExecStartPre=-/bin/false"], "success"),
        (["ExecStartPre=/bin/missing"], "exit-code"),
        (["ExecStartPost=/bin/false"], "exit-code"),
        (["ExecStartPre=/bin/sleep 20", "TimeoutStartSec=5"], "timeout"),
        (["EnvironmentFile=/etc/default/missing"], "resources"),
        (["EnvironmentFile=-/etc/default/missing"], "success"),
    ],
)
def test_what_keeps_a_unit_from_starting(sh, unit, lines, result):
    assert unit("ExecStart=/bin/sleep 99", *lines).exit_code == (result != "success")
    assert sh("systemctl show -P Result x").output == f"{result}\n"
    assert sh("pgrep sleep").exit_code == (result != "success")


def test_a_wrapper_can_start_the_application(host, sh):
    app = host.site[Role.APP]
    sh(f"printf '#!/bin/sh\\ntouch /tmp/ran\\nexec node dist/server.js --config {app.config}\\n' > /opt/run")
    sh(f"chmod +x /opt/run; sed -i 's|^ExecStart=.*|ExecStart=/opt/run|' /etc/systemd/system/{app.unit}")
    assert sh(f"systemctl daemon-reload; systemctl restart {app.name} && test -e /tmp/ran").exit_code == 0
    assert host.systemd.main_process(app.unit).comm == "node"
    assert host.serves_users()


def test_what_a_script_prints_is_in_the_journal_and_is_no_evidence(sh, unit):
    unit("Type=oneshot", "ExecStart=/bin/echo No space left on device")
    for line in ("journalctl -u x", "systemctl status x", "sleep 1; cat /var/log/syslog"):
        result = sh(line)
        assert "]: No space left" in result.output
        assert "]: No space left" not in "".join(result.sources)


def test_a_unit_that_restarts_itself_or_runs_away_hangs_nothing(sh, unit):
    unit("ExecStart=/bin/sh -c 'systemctl restart x; while :; do :; done'", "Restart=always")
    assert sh("sleep 100; systemctl is-active x").output == "failed\n"


def test_a_service_has_systemds_variables(host):
    names = host.systemd.main_process(host.site[Role.APP].unit).env.keys()
    assert {"NOTIFY_SOCKET", "INVOCATION_ID", "JOURNAL_STREAM", "PATH", "USER"} <= names
