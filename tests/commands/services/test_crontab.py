import pytest


def test_an_installed_table_is_listed_run_and_removed(host, sh):
    assert sh("crontab -l")[:2] == ("no crontab for root\n", 1)
    sh("(crontab -l 2>/dev/null; echo '*/5 * * * * true') | crontab -")
    assert sh("crontab -l").output == "*/5 * * * * true\n"
    assert [job.command for job in host.cron.added_jobs()] == ["true"]
    sh("crontab -r")
    assert host.cron.added_jobs() == []


def test_a_bad_table_is_not_installed(host, sh):
    result = sh("echo '61 * * * * true' | crontab -")
    assert result[:2] == ('"-":1: bad minute\nerrors in crontab file, can\'t install.\n', 1)
    assert host.changes.entries == []


def test_each_user_has_a_table(host, sh):
    sh("echo '@daily true' > /tmp/jobs; crontab -u redis /tmp/jobs")
    assert [job.user for job in host.cron.added_jobs()] == ["redis"]
    assert sh("crontab -u ../../etc -l").exit_code == 1


JOB, SPOOL = "* * * * * root touch /tmp/ran", "/var/spool/cron/crontabs"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f"printf '{JOB}' > a", "(*system*a) ERROR (Missing newline before EOF"),
        (f"printf '{JOB}\\n99 * * * * root true\\n' > a", "Error: bad minute; while reading /etc/cron.d/a"),
        (f"printf '{JOB}\\n* * * * * nosuch true\\n' > a", "Error: bad username"),
        (
            f"echo '{JOB}' > a; chmod 664 a",
            "(*system*a) INSECURE MODE (group/other writable) (/etc/cron.d/a)",
        ),
        (f"echo '{JOB}' > a; chown deploy a", "(*system*a) WRONG FILE OWNER (/etc/cron.d/a)"),
        (f"echo '* * * * * touch /tmp/ran' > {SPOOL}/root", "(root) INSECURE MODE (mode 0600 expected)"),
    ],
)
def test_cron_ignores_a_whole_file_as_debians_does(host, sh, line, complaint):
    sh(f"cd /etc/cron.d; {line}; sleep 70; touch /tmp/other; sleep 70")
    assert not host.fs.find("/tmp/ran")
    assert sh("journalctl -u cron").output.count(complaint) == 1


def test_a_mended_file_is_read_again(host, sh):
    sh(f"printf '{JOB}' > /etc/cron.d/a; sleep 70; printf '\\n# no newline' >> /etc/cron.d/a; sleep 70")
    assert host.fs.find("/tmp/ran")
