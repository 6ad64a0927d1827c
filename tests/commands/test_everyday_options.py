"""Options and small commands that operators reach for. Each output is Debian 12's."""

import json

import pytest

CERTIFICATE, KEY = "/etc/letsencrypt/live/*/fullchain.pem", "/etc/letsencrypt/live/*/privkey.pem"


@pytest.fixture(autouse=True)
def files(sh):
    sh(r"mkdir -p /tmp/w/d; cd /tmp/w; printf 'a\nb\nc\n' > f; printf 'a\nB\nc\nd\n' > d/g; ln -s d link")


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("wc < f", "3 3 6\n"),
        ("cat f | wc", "      3       3       6\n"),
        ("diff -c f d/g | tail -n +4", "*** 1,3 ****\n  a\n! b\n  c\n--- 1,4 ----\n  a\n! B\n  c\n+ d\n"),
        ("ls -l /dev/null /dev/vdb | awk '{print $1, $5, $6}'", "crw-rw-rw- 1, 3\nbrw-rw---- 254, 16\n"),
        (f"diff <(openssl x509 -in {CERTIFICATE} -noout -pubkey) <(openssl pkey -in {KEY} -pubout)", ""),
        ("lastlog -u deploy | tail -1 | xargs", "deploy **Never logged in**\n"),
        ("passwd -S deploy; passwd -S", "deploy L 2024-11-25 -1 -1 -1 -1\nroot L 2024-11-25 0 99999 7 -1\n"),
        ("sed -i s/99999/30/ /etc/shadow; chage -l root | sed -n '2s/.*: //p'", "Dec 25, 2024\n"),
        ("find /usr/bin -perm -4000 -name 'su*'", "/usr/bin/su\n/usr/bin/sudo\n"),
        (
            "iptables-save -t raw | grep -v '#'",
            "*raw\n:PREROUTING ACCEPT [0:0]\n:OUTPUT ACCEPT [0:0]\nCOMMIT\n",
        ),
        ("df -i --output=target", "df: options -i and --output are mutually exclusive\n"),
        ("du -s link; du -sL link", "0\tlink\n8\tlink\n"),
        ("ls -Z f; touch 'x y'; ls -b --hide='?'", "? f\nlink\nx\\ y\n"),
        ("find link -printf '%y %Y\\n'", "l d\n"),
        ("touch -d 'yesterday 23:59' f; find . -daystart -mtime 1", "./f\n"),
        ("file -bi f d", "text/plain; charset=us-ascii\ninode/directory; charset=binary\n"),
        ("chmod 600 f; touch -d @0 f; cp -a --no-preserve=timestamps f h; find h -mtime -1 -perm 600", "h\n"),
        ("tree -pu --noreport d", "[drwxr-xr-x root    ]  d\n└── [-rw-r--r-- root    ]  g\n"),
        ("lsattr f; lsattr -d d", "--------------e------- f\n--------------e------- d\n"),
        ("lsattr link", "lsattr: Operation not supported While reading flags on link\n"),
        (
            "lsblk -J -o NAME,RO | jq -c '.blockdevices[0]'",
            '{"name":"vda","ro":false,"children":[{"name":"vda1","ro":false}]}\n',
        ),
        ("findmnt -J | jq -r '..|select(.target? == \"/dev\").children[].target'", "/dev/shm\n"),
        ("findmnt -n -O ro", ""),
        ("getent services 443 ssh", "https                 443/tcp\nssh                   22/tcp\n"),
        ("grep ^hosts /etc/nsswitch.conf", "hosts:          files dns\n"),
        ("whereis nginx absent", "nginx: /usr/sbin/nginx /etc/nginx\nabsent:\n"),
        ("LC_TIME=C locale | sed -n 4,5p", 'LC_NUMERIC="C.UTF-8"\nLC_TIME=C\n'),
        ("ionice -c3 nice -n19 cat f; ionice -p 1", "a\nb\nc\nnone: prio 0\n"),
        ("choom -p $(pgrep -o sshd) | cut -d: -f2 | xargs", "0 -1000\n"),
        ("ip6tables -S INPUT", "-P INPUT ACCEPT\n"),
        ("lsof -p 1 -a -d cwd -F cn", "p1\ncsystemd\nfcwd\nn/\n"),
        ("nc -zv localhost 80", "Connection to localhost (127.0.0.1) 80 port [tcp/http] succeeded!\n"),
        ("echo | openssl sha1 -r", "adc83b19e793491b1c6ea0fd8b46cd9f32e592fc *stdin\n"),
        (f"openssl x509 -in {CERTIFICATE} -noout -checkhost x", "Hostname x does NOT match certificate\n"),
        (
            f"openssl verify -CAfile /etc/ssl/certs/*.crt -untrusted {CERTIFICATE} < {CERTIFICATE}",
            "stdin: OK\n",
        ),
        ("openssl s_client -tls1_2 -connect localhost:443 2>&1 | grep Protocol", "    Protocol  : TLSv1.2\n"),
        ("curl -so /dev/null -w '%{scheme} %header{server}' localhost/health", "HTTP nginx/1.22.1"),
        ("curl -sw '%{errormsg}' localhost:1 | cut -d' ' -f1-3", "Failed to connect\n"),
        ("echo nothing | xargs grep -q x f 2>/dev/null; echo $?; echo a | xargs true; echo $?", "123\n0\n"),
        ("jq --version", "jq-1.6\n"),
    ],
)
def test_output_is_the_real_tools(sh, script, output):
    assert sh(script).output == output


def test_curl_times_the_handshake_only_where_there_is_one(host, sh):
    secure, plain = (
        json.loads(sh(f"curl -so /dev/null -w '%{{json}}' {scheme}://{host.site.domain}/health").output)
        for scheme in ("https", "http")
    )
    assert secure["time_connect"] < secure["time_appconnect"] < secure["time_starttransfer"]
    assert (plain["time_appconnect"], secure["ssl_verify_result"], secure["http_code"]) == (0, 0, 200)


def test_curl_connects_where_it_is_told_to(host, sh):
    assert '"ok"' in sh("curl -s --connect-to elsewhere:80:127.0.0.1: elsewhere/health").output


def test_trusting_another_authority_is_refused(sh):
    sh("openssl req -x509 -nodes -subj /CN=own -out own.pem")
    assert sh("curl --cacert own.pem https://localhost").output.startswith("curl: unsupported: trusting")
    assert sh("curl -s --cacert absent https://localhost").exit_code == 77
