"""systemd's other tools. The expected values are those of a real Debian 12."""

import pytest

from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

DATA = healthy_host().site.data_mount
UNIT = "/etc/systemd/system/x.service"


@pytest.mark.parametrize(
    ("line", "output", "exit_code"),
    [
        ("systemd-run -q --wait --pipe echo 'a  \"b\"' 5%", 'a  "b" 5%\n', 0),
        ("systemd-run -q --wait sh -c 'sleep 5; exit 3'", "", 3),
        ("systemd-run -qP --uid=deploy -E A=b sh -c 'echo $A $USER'", "b deploy\n", 0),
        ("systemd-run -u t sleep 50; systemctl is-active t", "Running as unit: t.service\nactive\n", 0),
        ("systemd-run -q --on-active=30 touch /tmp/a; ls /tmp; sleep 31; ls /tmp /run/systemd/transient/run*",
         "/tmp:\na\nls: cannot access '/run/systemd/transient/run*': No such file or directory\n", 2),
        ("systemd-run nosuch", "Failed to find executable nosuch: No such file or directory\n", 1),
        ("systemd-run -p Frob=1 true", "Unknown assignment: Frob=1\n", 1),
        ("systemd-analyze verify /lib/systemd/system/nginx.service logrotate.timer", "", 0),
        ("systemd-analyze verify nosuch.service", "Unit nosuch.service not found.\n", 1),
        (
            f"printf '[Service]\\nExecStart=/nosuch\\nFrob=1\\n' > {UNIT}; systemd-analyze verify {UNIT}",
            f"{UNIT}:3: Unknown key 'Frob' in section [Service], ignoring.\n"
            "x.service: Command /nosuch is not executable: No such file or directory\n",
            1,
        ),
        ("systemd-analyze timespan 90min | tail -1", "   Human: 1h 30min\n", 0),
        ("systemd-analyze calendar daily | head -2",
         "  Original form: daily\nNormalized form: *-*-* 00:00:00\n", 0),
        ("systemctl show redis-server -p LimitNOFILE,TimeoutStopUSec,Restart",
         "Restart=always\nTimeoutStopUSec=infinity\nLimitNOFILE=65535\n", 0),
        (f"systemctl status {DATA} | head -1", f"● {DATA[1:].replace('/', '-')}.mount - {DATA}\n", 0),
        ("systemd-escape -p --suffix=mount /mnt/a-b/", "mnt-a\\x2db.mount\n", 0),
        ("systemctl list-units -o json 'cron*' | jq -r '.[0].sub'", "running\n", 0),
        ("systemctl set-property --runtime cron MemoryMax=1G; systemctl show -P MemoryMax cron; "
         "reboot > /dev/null 2>&1; systemctl show -P MemoryMax cron", "1073741824\ninfinity\n", 0),
        ("echo hi | systemd-cat -t me; journalctl -t me -o cat", "hi\n", 0),
        ("journalctl /usr/sbin/cron + _COMM=sshd -o cat --output-fields=_COMM | sort -u", "cron\nsshd\n", 0),
        ("journalctl --facility=auth -o cat --output-fields=_SYSTEMD_UNIT | uniq", "ssh.service\n", 0),
        ("/etc/init.d/cron stop; systemctl is-active cron", "inactive\n", 3),
        ("grep -c nginx/access.log /var/lib/logrotate/status", "1\n", 0),
        ("systemctl show -P Unit logrotate.timer", "logrotate.service\n", 0),
        ("systemctl list-units -t socket --plain --no-legend | head -1 | xargs",
         "syslog.socket loaded active running Syslog Socket\n", 0),
        ("journalctl _COMM=cron -n 2 -o cat | head -1",
         "(root) CMD (cd / && run-parts --report /etc/cron.hourly)\n", 0),
    ],
)  # fmt: skip
def test_answers(sh, line, output, exit_code):
    assert sh(line)[:2] == (output, exit_code)


def test_a_unit_that_has_ended_well_leaves_no_file(host, sh):
    earlier = host.fs.stat("/run/systemd/transient").entries
    sh("systemd-run true; systemd-run -u t sleep 50; systemctl stop t; systemd-run -G false")
    assert host.fs.stat("/run/systemd/transient").entries == earlier


def test_control_groups_show_a_units_processes(host, sh):
    app = host.systemd.main_process(host.site[Role.APP].unit)
    assert f"└─{app.pid} /usr/bin/node" in sh(f"systemd-cgls -u {app.unit}").output
    assert sh(f"systemd-cgtop -b -n1 | grep {app.unit}").output.split()[1] == str(app.threads)


def test_delta_lists_drop_ins_and_masks(host, sh):
    lines = sh("systemctl mask -q cron; systemd-delta").output.splitlines()
    assert {line.split()[0] for line in lines[:2]} == {"[MASKED]", "[EXTENDED]"}
    assert lines[-1] == "2 overridden configuration files found."
