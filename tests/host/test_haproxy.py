"""HAProxy. The messages are those of Debian's 2.6.12."""

import pytest

from oncall_env.host.programs.haproxy.syntax import MAIN_FILE
from oncall_env.host.provision.blueprint import Needs
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

TEST, RELOAD = f"haproxy -c -f {MAIN_FILE}", "systemctl reload haproxy"
STATUS = "curl -so /dev/null -w '%{http_code}'"


@pytest.fixture
def host():
    return healthy_host(needs=Needs(proxies=("haproxy",), plain=True))


def add(host, section, line):
    head, _, rest = host.fs.text(MAIN_FILE).partition(section)
    title, _, rest = rest.partition("\n")
    host.fs.write(MAIN_FILE, f"{head}{section}{title}\n\t{line}\n{rest}".encode())


@pytest.mark.parametrize(
    ("section", "line", "message"),
    [
        (
            "global",
            "maxcon 3",
            "unknown keyword 'maxcon' in 'global' section; did you mean 'maxconn' maybe ?",
        ),
        ("global", "user nope", "cannot find user id for 'nope' (0:Success)"),
        ("frontend", "maxconn 1 2", "'maxconn' cannot handle unexpected argument '2'."),
        ("frontend", "timeout client 3x", "unexpected character 'x' in 'timeout client'"),
        ("frontend", "timeout client 999d", "timer overflow in argument '999d' to 'timeout client'"),
        ("frontend", "option foo", "unknown option 'foo'."),
        ("frontend", "bind 80", "'bind' : missing port specification in '80'"),
        (
            "frontend",
            "bind :81 ssl crt /etc/hostname",
            "unable to load certificate from file '/etc/hostname'.",
        ),
        ("frontend", "use_backend nope", "Proxy 'public': unable to find required use_backend: 'nope'."),
        ("frontend", "use_backend app if nope", "while parsing switching rule : no such ACL : 'nope'."),
        ("frontend", "http-request deny if { req.body_size gt 10m }", "'10m' is neither a number nor a"),
        ("frontend", "http-request deny if { path /x", "missing closing '}' in condition."),
        ("frontend", 'acl a path "x', "unmatched quote at position 13:"),
        ("\nbackend", "server s2 127.0.0.1:99999", "invalid port '99999'"),
        ("\nbackend", "server s2 127.0.0.1:2 foo", "unknown keyword 'foo'; did you mean 'tfo' maybe ?"),
    ],
)
def test_a_wrong_line_is_refused_and_the_old_configuration_stays(host, sh, section, line, message):
    add(host, section, line)
    result = sh(TEST)
    assert (message in result.output, result.exit_code) == (True, 1), result.output
    assert sh(RELOAD).exit_code
    assert host.serves_everyone()


def test_a_line_in_the_wrong_section_is_only_ignored(host, sh):
    add(host, "frontend", "timeout server 1")
    output = sh(f"{TEST}; {RELOAD}").output
    assert "'timeout server' ignored because frontend 'public' has no backend capability" in output
    assert host.serves_everyone()


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("http-request deny if { path_beg /hea }", "403"),
        ("http-request deny unless { path -i /HEALTH }", "200"),
        ("http-request deny deny_status 429 if METH_POST or LOCALHOST !{ ssl_fc }", "429"),
        ("http-request redirect scheme https code 301 if !{ ssl_fc }", "301"),
    ],
)
def test_rules_follow_their_conditions(host, sh, rule, status):
    add(host, "frontend", rule)
    assert sh(f"{RELOAD}; {STATUS} localhost/health").output == status


def test_a_failed_check_takes_a_server_out_until_it_passes(host, sh):
    add(host, "\nbackend", "default-server check\n\toption httpchk GET /missing")
    assert sh(f"{RELOAD}; sleep 5; {STATUS} localhost/health").output == "503"
    assert (
        ",DOWN,L7STS," in sh("echo show stat | socat - /run/haproxy/admin.sock | cut -d, -f2,18,37,74").output
    )
    log = sh("sleep 5; cat /var/log/haproxy.log").output
    assert "is DOWN, reason: Layer7 wrong status, code: 404" in log
    assert "/<NOSRV> 0/-1/-1/-1/" in log
    assert sh(f"sed -i s/missing/health/ {MAIN_FILE}; {RELOAD}; {STATUS} localhost/health").output == "200"


def test_requests_are_logged_only_through_rsyslog(sh):
    ask = "curl -so /dev/null localhost/{0}; grep -l /{0} /var/log/haproxy.log /var/log/syslog"
    assert sh(ask.format("first")).output == "/var/log/haproxy.log\n"
    assert not sh(f"systemctl stop rsyslog; {ask.format('second')}").output


def test_systemd_restarts_it_when_its_worker_is_killed(host, sh):
    master = host.systemd.main_process(host.site[Role.PROXY].unit).pid
    sh("pkill -9 -u haproxy; sleep 2")
    assert host.systemd.main_process(host.site[Role.PROXY].unit).pid != master
    assert host.serves_users()


def test_a_host_has_only_its_own_proxy(sh):
    traces = "find /etc /usr /var -name '*{0}*'; dpkg -l | grep {0}; command -v {0}"
    assert not sh(traces.format("nginx")).output
    assert "/usr/sbin/haproxy" in sh(traces.format("haproxy")).output
    assert not healthy_host().fs.find("/etc/haproxy")
