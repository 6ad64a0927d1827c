import calendar

import pytest

from oncall_env.commands.services.logrotate_config import ConfigReader
from oncall_env.commands.services.logrotate_rule import SCRIPTS
from oncall_env.common.units import DAY, GB

LOG = "/tmp/logs/a.log"


@pytest.fixture
def rotate(host, sh):
    host.fs.mkdir("/tmp/logs")
    host.fs.write(LOG, b"first\n", size=GB)

    def run(*directives, options="-f", pattern="/tmp/logs/*.log"):
        host.fs.write("/tmp/rule", "\n".join([f"{pattern} {{", *directives, "}\n"]).encode())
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


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("delay-compress", "keyword 'delay' not properly separated, found 0x2d"),
        ("7days", "lines must begin with a keyword or a filename (possibly in double quotes)"),
        ("size 100 M", "bad size '100 '"),
        ("minsize 10m", "unknown unit 'm'"),
        ("su root", "no group for su"),
        ("maxsize 1 GB", "unknown unit 'B'"),
        ("rotate four", "bad rotation count 'four'"),
        ("rotate -2", "bad rotation count '-2'"),
        ("rotate 3 # three", "bad rotation count '3 # three'"),
        ("maxage 30d", "bad maximum age '30d'"),
        ("weekly 8", "bad weekly directive '8'"),
        ("olddir", "argument expected after olddir"),
        ("tabooext + .x", "tabooext may not appear inside of log file definition"),
    ],
)
def test_a_rule_with_a_bad_line_is_skipped(host, rotate, line, error):
    output = f"error: /tmp/rule:2 {error}\nerror: found error in /tmp/logs/*.log , skipping\n"
    assert rotate(line)[:2] == (output, 1)
    assert names(host) == ["a.log"]


def read(host, text):
    host.fs.write("/tmp/rule", text.encode())
    reader = ConfigReader(host.fs)
    reader.read("/tmp/rule")
    return reader


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("/a {}", "patterns", ("/a",)),
        ('"/a b"\n# note\n~/c\n{\n}', "patterns", ("/a b", "/root/c")),
        ("/a { copytruncate compress }", "compress", True),
        ("/a { # note\ndaily # note\n}", "period", "daily"),
        ("/a {\nweekly 1\n}", "weekday", 1),
        ("/a {\ncompress rotate = 0x10\n}", "rotate", 16),
        ("/a {\nsize=1k\n}", "size", 1024),
        ("/a {\ncompressoptions -9 --suffix=x\n}", "compressoptions", "-9 --suffix=x"),
        ("mail a@b\n/a {\nshred\nshredcycles 3\nmailfirst\nsu root adm\n}", "mail", "a@b"),
        ("/a {\npreremove\n}\nendscript # note\nprerotate\nendscript\n}", "scripts", ("}",)),
    ],
)
def test_the_spellings_of_the_real_one_are_read(host, text, field, value):
    reader = read(host, text)
    assert (reader.errors, [getattr(rule, field) for rule in reader.rules]) == ([], [value])


def test_includes_pass_over_taboo_names_and_may_stand_in_a_rule(host, sh):
    sh("mkdir /tmp/d; echo rotate 7 > /tmp/d/a; echo wrong | tee /tmp/d/b.off /tmp/d/c~")
    reader = read(host, "tabooext + .off\n/a {\ninclude /tmp/d\n}\n/b {\n}\n/c {\nrotate x\n}")
    assert [rule.rotate for rule in reader.rules] == [7, 0]
    assert [rule.patterns for rule in reader.skipped] == [("/c",)]
    assert reader.errors == ["/tmp/rule:8 bad rotation count 'x'"]


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("start 0", "a.log.0 a.log.1"),
        ("rotate -1", "a.log.1 a.log.2 a.log.3"),
        ("extension .log;compress", "a.1.log.gz a.2.log.gz"),
        ("addextension .old", "a.log.1.old a.log.2.old"),
        ("compress;compresscmd /usr/bin/xz", "a.log.1.xz a.log.2.xz"),
        ("compress;compressext .z;delaycompress", "a.log.1 a.log.2.z"),
        ("renamecopy", "a.log.1 a.log.2"),
        ("dateext;dateformat .%Y-%m-%d;extension .log", "a.2040-01-02.log a.2040-01-03.log"),
        ("dateext;dateyesterday;compress", "a.log-20400101.gz a.log-20400102.gz"),
        ("dateext;hourly;datehourago", "a.log-2040010123 a.log-2040010223"),
    ],
)
def test_old_logs_are_named_and_dropped_as_the_rule_says(host, rotate, lines, kept):
    for day in (1, 2, 3):
        host.clock.now = calendar.timegm((2040, 1, day, 0, 0, 0))
        assert rotate("rotate 2", "create", *lines.split(";"), pattern=LOG)[:2] == ("", 0)
    assert set(names(host)) == {"a.log", *kept.split()}


def test_olddir_has_to_exist_unless_the_rule_creates_it(host, rotate):
    assert "error verifying olddir path /tmp/logs/old" in rotate("rotate 1", "olddir old").output
    assert rotate("rotate 1", "olddir old", "createolddir 750 redis 4")[:2] == ("", 0)
    assert host.fs.stat("/tmp/logs/old")[3:6] == (0o750, "redis", "adm")
    assert (names(host), host.fs.stat("/tmp/logs/old/a.log.1").size) == (["old"], GB)


def test_only_a_copy_reaches_an_olddir_on_another_disk(host, rotate):
    here = host.fs.stat(LOG).volume
    disk = next(v.mountpoint for v in host.fs.mounts() if v.survives_reboot and v.name != here)
    assert "are on different devices" in rotate("rotate 1", f"olddir {disk}").output
    rotate("rotate 1", f"olddir {disk}", "renamecopy")
    assert (names(host), host.fs.stat(f"{disk}/a.log.1").size) == ([], GB)


def test_a_log_younger_than_minage_waits(host, rotate):
    rotate("rotate 1", "minage 2", options="")
    assert names(host) == ["a.log"]
    host.clock.now += 3 * DAY
    rotate("rotate 1", "minage 2", options="")
    assert names(host) == ["a.log.1"]


def test_weekly_waits_for_its_weekday(host, rotate):
    for day, expected in [(2, "a.log"), (3, "a.log"), (4, "a.log.1")]:  # Monday to Wednesday
        host.clock.now = calendar.timegm((2040, 1, day, 0, 0, 0))
        rotate("rotate 1", "weekly 3", options="")
        assert names(host) == [expected]


def test_the_five_scripts_run_in_order_with_their_arguments(host, rotate):
    host.fs.write(f"{LOG}.1", b"old\n")
    rotate("rotate 1", *[f'{name}\necho {name} "$@" >> /tmp/said\nendscript' for name in SCRIPTS[::-1]])
    assert host.fs.text("/tmp/said").splitlines() == [
        "firstaction /tmp/logs/*.log ",
        f"prerotate {LOG}",
        f"preremove {LOG}.1",
        f"postrotate {LOG} {LOG}.1",
        "lastaction /tmp/logs/*.log ",
    ]


def test_debug_mode_changes_nothing(host, sh):
    assert "log needs rotating" in sh("logrotate -df /etc/logrotate.conf").output
    assert (host.changes.entries, host.cron.queue) == ([], [])


def test_the_stock_rules_leave_nginx_writing_to_the_new_log(host, sh):
    assert sh("logrotate -f /etc/logrotate.conf")[:2] == ("", 0)
    assert "/health" in sh("curl -so /dev/null localhost/health; cat /var/log/nginx/access.log").output
    assert host.serves_users()


def test_a_log_that_was_never_rotated_is_said_to_be_new(sh):
    line = "logrotate -d -s /tmp/state /etc/logrotate.d/nginx"
    assert "state file /tmp/state does not exist" in sh(line).output
    assert "access.log\nCreating new state\n" in sh(line).output
    sh("logrotate -s /tmp/state /etc/logrotate.d/nginx")
    assert "Creating new state" not in sh(line).output


def test_an_unknown_word_is_only_complained_of(host, rotate):
    complaint = "error: /tmp/rule:2 unknown option 'compres' -- ignoring line\n"
    assert rotate("compres", "rotate 1")[:2] == (complaint, 0)
    assert names(host) == ["a.log.1"]


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("firstaction", "a.log"),
        ("prerotate", "a.log"),
        ("postrotate", "a.log.1"),
        ("lastaction", "a.log.1.gz"),
    ],
)
def test_a_script_that_fails_stops_what_follows(host, rotate, script, left):
    assert rotate("rotate 1", "compress", f"{script}\nexit 3\nendscript").exit_code == 1
    assert names(host) == [left]


def test_a_file_of_an_included_directory_goes_by_its_name(sh):
    output = sh("sed -i '2i rotate x' /etc/logrotate.d/nginx; logrotate /etc/logrotate.conf").output
    assert output.startswith("error: nginx:2 bad rotation count 'x'\n")
