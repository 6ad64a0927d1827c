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
    assert sh("nginx -s reload 2>/dev/null; curl localhost:8999").output == "hello"
    assert host.changes.entries == [Change(Verb.RELOAD, "nginx.service")]


def test_stop_ends_the_unit(sh):
    assert sh("nginx -s stop 2>/dev/null; systemctl is-active nginx").output == "inactive\n"
    assert 'open() "/run/nginx.pid" failed' in sh("nginx -s reload").output


def test_only_a_restart_moves_a_port_from_all_addresses_to_one(host, sh):
    edit = "sed -i 's/listen /&127.0.0.1:/' /etc/nginx/sites-available/*"
    assert sh(f"{edit}; systemctl reload nginx").exit_code == 0 and host.serves_users()
    assert "bind() to 127.0.0.1:80 failed (98" in sh("tail -n 2 /var/log/nginx/error.log").output
    assert sh("systemctl restart nginx").exit_code == 0 and not host.serves_users()


def test_the_build_is_told_on_stderr(sh):
    assert "--with-http_ssl_module" in sh("nginx -V 2>&1 >/dev/null | tail -1").output


def test_directives_of_the_command_line_are_checked(sh):
    assert sh("nginx -tq -g 'daemon on; master_process on;'")[:2] == ("", 0)
    assert '"worker_processes" directive is duplicate' in sh("nginx -t -g 'worker_processes 1;'").output


def test_one_that_was_started_by_hand_serves_and_keeps_systemds_from_starting(host, sh):
    assert "Address already in use" in sh("nginx").output
    assert sh("systemctl stop nginx; nginx")[:2] == ("", 0)
    assert host.serves_users() and host.changes.entries[-1].verb is Verb.SPAWN
    assert sh("systemctl start nginx").exit_code == 1
    assert sh("nginx -s quit 2>/dev/null; pgrep nginx")[:2] == ("", 1)
    assert sh("systemctl start nginx").exit_code == 0
