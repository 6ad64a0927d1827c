import pytest

from oncall_env.commands import open_shell
from oncall_env.common.units import DAY, GB

LOG = "/tmp/logs/a.log"


@pytest.fixture
def rotate(host, sh):
    host.fs.mkdir("/tmp/logs")
    host.fs.write(LOG, b"first\n", size=GB)

    def run(*directives, options="-f"):
        host.fs.write("/tmp/rule", "\n".join(["/tmp/logs/*.log {", *directives, "}\n"]).encode())
        return sh(f"logrotate {options} /tmp/rule")

    return run


def names(host):
    return [name for name, _ in host.fs.listdir("/tmp/logs")]


def test_old_logs_move_up_and_the_oldest_goes(host, rotate):
    for _ in range(4):
        rotate("rotate 2", "create 0640 redis adm", "compress", "delaycompress")
    assert names(host) == ["a.log", "a.log.1", "a.log.2.gz"]
    assert host.fs.stat(LOG)[3:6] == (0o640, "redis", "adm")


def test_copytruncate_keeps_the_inode_and_the_logical_size(host, rotate):
    number = host.fs.stat(LOG).number
    rotate("rotate 1", "copytruncate")
    assert (host.fs.stat(LOG).number, host.fs.stat(LOG).size) == (number, 0)
    assert host.fs.stat(f"{LOG}.1").size == GB


def test_compression_shrinks_and_can_be_read_back(host, sh, rotate):
    rotate("rotate 1", "compress")
    assert GB // 20 < host.fs.stat(f"{LOG}.1.gz").size < GB // 5
    assert sh(f"zcat {LOG}.1.gz").output == "first\n"


def test_a_copy_that_does_not_fit_leaves_the_log_whole(host, rotate):
    size = host.fs.available(host.fs.stat(LOG).volume)
    host.fs.write(LOG, b"first\n", size=size)
    result = rotate("rotate 1", "copytruncate")
    assert result.exit_code == 1
    assert "No space left on device" in result.output
    assert (names(host), host.fs.stat(LOG).size) == (["a.log"], size)


def test_without_force_a_log_waits_for_its_size_or_period(host, rotate):
    rotate("rotate 1", "size 2G", options="")
    rotate("rotate 1", "daily", options="")
    assert names(host) == ["a.log"]
    host.clock.now += DAY
    rotate("rotate 1", "daily", options="")
    assert names(host) == ["a.log.1"]


def test_a_rule_with_a_directive_that_we_lack_is_skipped(host, rotate):
    assert "/tmp/rule:2 unsupported option 'olddir'" in rotate("olddir old").output
    assert names(host) == ["a.log"]


def test_debug_mode_changes_nothing(host, sh):
    assert "log needs rotating" in sh("logrotate -df /etc/logrotate.conf").output
    assert (host.changes.entries, host.cron.queue) == ([], [])


def test_the_stock_rules_leave_nginx_writing_to_the_new_log(host, sh):
    assert sh("logrotate -f /etc/logrotate.conf")[:2] == ("", 0)
    host.cron.run_queue(lambda _, script: open_shell(host).run(script))
    assert "/health" in sh("curl -so /dev/null localhost/health; cat /var/log/nginx/access.log").output
    assert host.serves_users()


def test_a_log_that_was_never_rotated_is_said_to_be_new(sh):
    line = "logrotate -d -s /tmp/state /etc/logrotate.d/nginx"
    assert "state file /tmp/state does not exist" in sh(line).output
    assert "access.log\nCreating new state\n" in sh(line).output
    sh("logrotate -s /tmp/state /etc/logrotate.d/nginx")
    assert "Creating new state" not in sh(line).output
