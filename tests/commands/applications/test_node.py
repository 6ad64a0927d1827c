import pytest

from oncall_env.host.change_log import Verb
from oncall_env.host.site import Role


@pytest.fixture
def server(host):
    return f"node {host.site.app_root}/current/dist/server.js --config {host.site[Role.APP].config}"


@pytest.fixture
def stopped(host):
    with host.changes.paused:
        host.systemd.stop(host.site[Role.APP].unit)


def test_a_script_that_crashes_shows_why(host, sh, server):
    result = sh(server)
    assert result.exit_code == 1
    assert "EADDRINUSE" in result.output
    assert host.changes.entries == []


def test_a_server_in_the_foreground_is_interrupted(host, sh, server, stopped):
    result = sh(server)
    assert result.exit_code == 130
    assert "listening on" in result.output
    assert not host.serves_users()
    assert host.changes.entries == []


def test_a_server_in_the_background_stays(host, sh, server, stopped):
    sh(f"nohup {server} >/dev/null 2>&1 &")
    assert host.serves_users()
    [act] = host.changes.entries
    assert (act.verb, host.processes[act.number].ppid) == (Verb.SPAWN, host.shell_pid)


def test_inline_code_is_refused_by_name(sh):
    assert sh("node -e 1")[:2] == ("node: unsupported option '-e'\n", 1)


def test_check_passes_a_bundle_without_running_it(host, sh):
    assert sh(f"node --check {host.site.app_root}/current/dist/server.js")[:2] == ("", 0)
    assert "MODULE_NOT_FOUND" in sh("node -c absent.js").output
    assert sh("node -c /etc/hosts").exit_code == 1
    assert host.changes.entries == []
