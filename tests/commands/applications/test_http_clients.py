import json

import pytest

from oncall_env.host.signals import Signal
from oncall_env.host.site import Role


@pytest.fixture
def app(host):
    return host.site[Role.APP]


def test_curl_gets_the_applications_answer_and_is_logged(host, sh, app):
    assert json.loads(sh("curl -fsS localhost/health").output)["service"] == app.name
    assert '"curl/7.88.1"' in host.fs.text("/var/log/nginx/access.log")
    assert host.changes.entries == []


def test_headers_come_with_or_without_the_body(sh):
    head, _, body = sh("curl -i localhost").output.partition("\r\n\r\n")
    assert head.startswith("HTTP/1.1 200 OK\r\n")
    assert f"Content-Length: {len(body)}\r\n" in head
    assert sh("curl -I localhost").output == f"{head}\r\n\r\n"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("'http://a b'", 3, "URL using bad/illegal format or missing URL"),
        ("nowhere.invalid", 6, "Could not resolve host: nowhere.invalid"),
        ("localhost:1", 7, "Failed to connect to localhost port 1 after 0 ms: Couldn't connect to server"),
        ("-f localhost/nope", 22, "The requested URL returned error: 404"),
        ("-o /no/where localhost", 23, "Failure writing output to destination"),
        ("localhost:5432", 52, "Empty reply from server"),
    ],
)
def test_curl_fails_as_the_real_one_does(sh, arguments, exit_code, message):
    assert sh(f"curl -sS {arguments}")[:2] == (f"curl: ({exit_code}) {message}\n", exit_code)
    assert sh(f"curl -s {arguments}")[:2] == ("", exit_code)


@pytest.mark.parametrize(
    ("arguments", "status", "seconds"),
    [("-m 5 localhost", "000", 5), ("localhost", "504", 30), ("localhost:{port}", "000", 60)],
)
def test_a_hung_service_costs_simulated_time(host, sh, app, arguments, status, seconds):
    host.processes.signal(host.systemd.main_process(app.unit).pid, Signal.STOP)
    before = host.clock.now
    assert sh(f"curl -s -o /dev/null -w '%{{http_code}}' {arguments.format(port=app.port)}").output == status
    assert host.clock.now - before == seconds


def test_retries_outlast_a_restart(host, sh, app):
    host.processes.signal(host.systemd.main_process(app.unit).pid, Signal.KILL)
    assert sh("curl -sf localhost").exit_code == 22
    assert sh("curl -sf --retry 5 localhost").exit_code == 0


def test_a_bearer_token_is_sent(host, sh):
    url, token = (
        f"localhost:{host.site[Role.BACKEND].port}/health",
        host.site.credentials[Role.BACKEND].secret,
    )
    assert sh(f"curl -sf {url}").exit_code == 22
    assert sh(f"curl -sf -H 'Authorization: Bearer {token}' {url}").exit_code == 0


def test_what_the_operator_typed_is_no_evidence(sh):
    result = sh("curl -v -w forged localhost/forged forged.invalid")
    assert "forged" in result.output
    assert "forged" not in "".join(result.sources)


def test_wget_fetches_and_reports_failure(sh, app):
    assert app.name in sh("wget -qO- localhost/health").output
    assert [
        sh(f"wget -q --spider {url}").exit_code for url in ("localhost", "localhost/no", "localhost:1")
    ] == [0, 8, 4]


def test_nc_tells_open_ports_from_closed(sh):
    assert sh("nc -z localhost 80")[:2] == ("", 0)
    assert sh("nc -zv 127.0.0.1 81")[:2] == (
        "nc: connect to 127.0.0.1 port 81 (tcp) failed: Connection refused\n",
        1,
    )


def test_no_two_requests_take_exactly_as_long(sh):
    times = sh("for i in 1 2 3; do curl -so /dev/null -w '%{time_total}\\n' localhost; done").output.split()
    assert len(set(times)) == 3
