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
