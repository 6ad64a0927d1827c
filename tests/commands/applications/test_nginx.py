from oncall_env.host.change_log import Change, Verb


def test_a_broken_configuration_is_named_and_not_loaded(host, sh):
    assert sh("nginx -t").exit_code == 0
    sh("echo 'bogus on;' > /etc/nginx/conf.d/extra.conf")
    for line in ("nginx -t", "nginx -s reload"):
        result = sh(line)
        assert result.exit_code == 1
        assert 'unknown directive "bogus" in /etc/nginx/conf.d/extra.conf:1' in result.output
    assert host.serves_users()


def test_the_dump_holds_every_included_file(sh):
    assert "proxy_pass" in sh("nginx -qT").output


def test_reloading_is_one_act_and_takes_up_a_new_server(host, sh):
    sh("echo 'server { listen 8999; return 200 hello; }' > /etc/nginx/conf.d/extra.conf")
    host.changes.entries.clear()
    assert sh("nginx -s reload; curl localhost:8999").output == "hello"
    assert host.changes.entries == [Change(Verb.RELOAD, "nginx.service")]


def test_stop_ends_the_unit(sh):
    assert sh("nginx -s stop; systemctl is-active nginx").output == "inactive\n"
    assert "No such process" in sh("nginx -s reload").output
