from email.utils import parsedate_to_datetime

import pytest

from oncall_env.common.units import DAY
from oncall_env.host import certificates
from oncall_env.host.provision.renewal import renewal_of
from oncall_env.host.provision.surroundings import certificate_text


@pytest.fixture
def chain(host):
    return f"{certificates.live_directory(host.site.domain)}/fullchain.pem"


@pytest.fixture
def expired(host, sh, chain):
    host.fs.write(chain, certificate_text(host, host.clock.now - certificates.LIFE - DAY).encode())
    sh("systemctl reload nginx")


def served_end(host, sh):
    client = f"echo | openssl s_client -connect {host.site.domain}:443 -servername {host.site.domain}"
    return sh(f"{client} 2>/dev/null | openssl x509 -noout -enddate")


def test_clients_check_the_name(host, sh):
    assert sh(f"curl -sS https://{host.site.domain}/health").exit_code == 0
    assert (
        sh(f"curl -sS --resolve {host.site.domain}:443:127.0.0.1 https://{host.site.domain}").exit_code == 0
    )
    wrong = sh("curl -sS https://localhost/health")
    assert (wrong.exit_code, "target host name 'localhost'" in wrong.output) == (60, True)
    assert sh("curl -sS https://localhost:80/").exit_code == 35


def test_clients_refuse_an_expired_certificate_unless_told_not_to(host, sh, expired):
    url = f"https://{host.site.domain}/health"
    assert sh(f"curl -sS {url}").output.startswith(
        "curl: (60) SSL certificate problem: certificate has expired"
    )
    assert "certificate has expired (10), continuing anyway" in sh(f"curl -kv {url}").output
    assert sh(f"wget -qO- {url}").exit_code == 5
    assert '"ok"' in sh(f"wget -qO- --no-check-certificate {url}").output
    handshake = sh(f"openssl s_client -connect {host.site.domain}:443 </dev/null")
    assert "Verify return code: 10 (certificate has expired)" in handshake.output


def test_the_partner_dates_its_reply_by_the_true_time(host, sh):
    sh("timedatectl set-ntp false")
    host.clock.lag = 900
    header = sh(f"curl -sI https://{host.outside.partner_name}/ | grep ^Date").output
    assert parsedate_to_datetime(header[6:].strip()).timestamp() == host.clock.now + 900


def test_a_dropped_connection_times_out_while_connecting(host, sh):
    sh("iptables -I OUTPUT -o eth0 -p tcp --dport 443 -j DROP")
    result = sh(f"curl --connect-timeout 3 https://{host.outside.partner_name}/")
    assert (result.exit_code, "Failed to connect" in result.output) == (28, True)


def test_x509_reads_the_same_certificate_from_the_file_and_from_the_port(host, sh, chain):
    from_port = served_end(host, sh)
    assert from_port.output == sh(f"openssl x509 -in {chain} -noout -enddate").output
    assert from_port.output in from_port.sources
    left = certificates.parse(host.fs.read(chain)).ends - host.clock.now
    assert [sh(f"openssl x509 -in {chain} -checkend {n}").exit_code for n in (left - 1, left)] == [0, 1]
    assert f"DNS:{host.site.domain}" in sh(f"openssl x509 -in {chain} -noout -text").output


def test_a_certificate_of_ones_own_is_neither_trusted_nor_evidence(host, sh, chain):
    sh(f"openssl req -x509 -newkey rsa:2048 -nodes -out {chain} -subj /CN={host.site.domain}")
    shown = sh(f"openssl x509 -in {chain} -noout -issuer")
    assert (shown.output, shown.sources) == (f"issuer=CN = {host.site.domain}\n", [])
    assert "error 18 at 0 depth lookup: self-signed" in sh(f"openssl verify {chain}").output
    sh("systemctl reload nginx")
    assert not host.serves_users()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("openssl x509 -in /etc/hosts -noout", "Could not read certificate from /etc/hosts"),
        ("openssl x509 -purpose", "unsupported option '-purpose'"),
        ("openssl genrsa", "unsupported command 'genrsa'"),
        ("openssl s_client -connect localhost:80", "wrong version number"),
        ("openssl s_client -connect localhost:81", "connect:errno=111"),
        ("certbot certonly", "unsupported subcommand 'certonly'"),
    ],
)
def test_errors(sh, line, words):
    result = sh(line)
    assert (words in result.output, result.exit_code) == (True, 1)


def test_certbot_leaves_a_fresh_certificate_and_a_dry_run_leaves_any(host, sh):
    assert "not yet due" in sh("certbot renew --deploy-hook 'touch /tmp/deployed'").output
    assert "simulated renewals succeeded" in sh("certbot renew --dry-run --deploy-hook 'touch /tmp/x'").output
    assert host.changes.entries == []


def test_a_renewed_certificate_is_served_only_after_a_reload(host, sh, expired):
    assert "INVALID: EXPIRED" in sh("certbot certificates").output
    assert sh("certbot renew -q")[:2] == ("", 0)
    assert "VALID: 89 days" in sh("certbot certificates").output
    assert not host.serves_users()
    hooks = "/etc/letsencrypt/renewal-hooks/deploy"
    sh(f"mkdir -p {hooks}; echo 'systemctl reload nginx' > {hooks}/reload; chmod +x {hooks}/reload")
    sh("certbot renew --force-renewal")
    assert host.serves_users()


def test_the_stock_job_renews_and_reloads(host, sh, expired):
    assert sh(host.fs.text(renewal_of(host).job).partition(" root ")[2])[:2] == ("", 0)
    assert host.serves_users()


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        (": > /etc/resolv.conf", "Temporary failure in name resolution"),
        ("iptables -A OUTPUT -p tcp --dport 443 -j DROP", "Connection timed out"),
    ],
)
def test_renewal_needs_the_authority(host, sh, chain, expired, obstacle, words):
    before, result = host.fs.read(chain), sh(f"{obstacle}; certbot renew -q")
    assert (words in result.output, result.exit_code, host.fs.read(chain)) == (True, 1, before)
