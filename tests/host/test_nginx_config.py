"""The messages are those of nginx 1.22."""

import pytest

from oncall_env.host.programs.nginx import config as nginx_config
from oncall_env.host.programs.nginx import syntax as nginx_syntax

FILE = "/etc/nginx/conf.d/x.conf"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("foo x;", 'unknown directive "foo"'),
        ("listen 80;", '"listen" directive is not allowed here'),
        ("gzip on off;", 'invalid number of arguments in "gzip" directive'),
        ("proxy_read_timeout banana;", '"proxy_read_timeout" directive invalid value'),
        ("proxy_read_timeout 1s1m;", '"proxy_read_timeout" directive invalid value'),
        ("client_max_body_size 10mb;", '"client_max_body_size" directive invalid value'),
        ("keepalive_requests 1k;", '"keepalive_requests" directive invalid number'),
        ("tcp_nopush yes;", 'invalid value "yes" in "tcp_nopush" directive, it must be "on" or "off"'),
        ("ssl_protocols TLSv1.2 TLSv2;", 'invalid value "TLSv2"'),
        ("server { listen 81 tls; }", 'invalid parameter "tls"'),
        ("upstream a { server 127.0.0.1:1 max_fails=x; }", 'invalid parameter "max_fails=x"'),
        ("gzip off;", '"gzip" directive is duplicate'),
        ("server { location / { } location / { } }", 'duplicate location "/"'),
        ("server { listen 81; listen 81; }", "a duplicate listen 0.0.0.0:81"),
        ("server { listen 81 default_server; }" * 2, "a duplicate default server for 0.0.0.0:81"),
        ("access_log /var/log/nginx/a.log json;", 'unknown log format "json"'),
        ("deny some;", 'invalid parameter "some"'),
        ("upstream a { }", "no servers are inside upstream"),
        ("server { if ($a) { proxy_pass http://a; } }", '"proxy_pass" directive is not allowed here'),
        ("server { location ! /a { } }", 'invalid location modifier "!"'),
        ("server {" + "location / {" * 40 + "}" * 41, "blocks are nested too deeply"),
        ("server {" + "location ~ a { }" * 40 + "}", "too many regular expressions"),
        ("gzip on }", 'unexpected "}"'),
        ("server {", 'unexpected end of file, expecting "}"'),
        ("include /nope;", 'open() "/nope" failed (2: No such file or directory)'),
        ("upstream a { server 127.0.0.1:99999; }", 'invalid port in upstream "127.0.0.1:99999"'),
        ("server { location / { proxy_pass x; } }", "invalid URL prefix"),
        ("server { location / { proxy_pass http://nope; } }", 'host not found in upstream "nope"'),
    ],
)
def test_an_error_is_named_with_its_place(host, text, message):
    host.fs.write(FILE, text.encode())
    with pytest.raises(nginx_syntax.ConfigError) as error:
        nginx_config.load(host)
    assert str(error.value) == f"{message} in {FILE}:1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add_header a $nosuch;", 'unknown "nosuch" variable'),
        ("limit_req zone=absent;", 'zero size shared memory zone "absent"'),
        ("error_log /absent/a.log;", 'open() "/absent/a.log" failed (2: No such file or directory)'),
    ],
)
def test_what_is_named_has_to_exist(host, text, message):
    host.fs.write(FILE, text.encode())
    with pytest.raises(nginx_syntax.ConfigError) as error:
        nginx_config.load(host)
    assert str(error.value) == message


@pytest.mark.parametrize(("name", "serves_users"), [("other.example", True), ("{domain}", False)])
def test_users_are_answered_by_the_first_server_with_their_name(host, sh, name, serves_users):
    name = name.format(domain=host.site.domain)
    tls = "$(grep -h ssl_certificate /etc/nginx/sites-available/*)"
    sh(f'echo "server {{ listen 443 ssl; server_name {name}; {tls} return 404; }}" > {FILE}; nginx -s reload')
    assert host.serves_users() == serves_users


def test_a_file_that_includes_itself_is_an_error(host):
    host.fs.write(FILE, f"include {FILE};".encode())
    with pytest.raises(nginx_syntax.ConfigError, match="nested too deeply"):
        nginx_config.load(host)


def test_a_second_upstream_is_tried_when_the_first_refuses(host, sh):
    sh("sed -i 's/^upstream .*/& server 127.0.0.1:1;/' /etc/nginx/sites-available/*; systemctl reload nginx")
    assert host.serves_users()


VALID = r"""
map $http_upgrade $upgraded { default upgrade; '' close; ~^a index; }
geo $near { 10.0.0.0/8 1; }
types { text/html html; }
proxy_connect_timeout 1m30s;
client_max_body_size 1G;
add_header A b;
add_header C d always;
limit_req_zone $binary_remote_addr zone=one:1m rate=5r/s;
log_format json escape=json '{"a":"$status",'
    '"b":"\'"}';
upstream pool { least_conn; server 127.0.0.1:1 max_fails=2; server unix:/run/a.sock backup; }
server { }
server {
    listen 127.0.0.1:8999;
    set $a "${host}x";
    if ($request_method !~ ^(GET|POST)$) { return 405; }
    location / {
        limit_req zone=one burst=5;
        limit_except GET { deny all; }
        try_files $uri ${uri}/ @rest;
        if ($a = "b") { proxy_pass http://pool; }
        location ~* "\.(a|b){2}$" { expires 1d; }
    }
    location ~ /\.(?!well-known) { deny all; }
    location /old { return https://example.com; }
    location /status { stub_status; }
    location @rest { proxy_pass http://$a; }
}
"""


def test_what_the_real_one_accepts_is_accepted(host):
    host.fs.write(FILE, VALID.encode())
    assert 8999 in nginx_config.load(host).servers


def test_a_missing_semicolon_makes_one_directive_of_two(host):
    host.fs.write(FILE, b"gzip on\nsendfile on;")
    with pytest.raises(nginx_syntax.ConfigError, match=f'arguments in "gzip" directive in {FILE}:2'):
        nginx_config.load(host)


def test_directives_are_read_with_includes_in_place(host):
    host.fs.write(FILE, b"expires 1d;")
    directives, files = nginx_syntax.read_directives(host.fs)
    assert ("expires", ("1d",), f"{FILE}:1", None) in directives[-1].block
    assert files[:2] == (nginx_syntax.MAIN_FILE, FILE)


def test_a_request_finds_its_location_as_in_the_real_one(host, sh):
    text = r"""server { listen 8999;
        location / { return 200 root; }
        location /a { return 200 a; location /a/b { return 200 nested; } }
        location ~* \.png$ { return 200 regex; }
        location ^~ /s { return 200 static; }
        location = /e.png { return 200 exact; }
        location ~ ^/(x+x+)+y { return 200 slow; }
    }"""
    host.fs.write(FILE, text.encode())
    sh("nginx -s reload")
    paths = ["a", "a/b", "a/b.PNG", "s.png", "e.png", "x" * 99]
    replies = [sh(f"curl -s localhost:8999/{path}").output for path in paths]
    assert replies == ["a", "nested", "regex", "static", "exact", "root"]


@pytest.mark.parametrize(
    ("edit", "serves_users", "local_status"),
    [
        ("s|location / {|& allow 127.0.0.0/8; deny all;|", False, "200"),
        ("s|server_name|deny all; &|", False, "403"),
        ("s|location / {|deny all; & allow all;|", True, "200"),
        ("s|location / {|& deny 192.0.2.1;|", True, "200"),
        ("s|location / {|location ~ /x { deny all; } &|", True, "200"),
        ("/server 127/s|;| down;|", False, "502"),
    ],
)
def test_access_rules_and_servers_that_are_down_decide_replies(host, sh, edit, serves_users, local_status):
    assert sh(f"sed -i '{edit}' /etc/nginx/sites-available/*; nginx -s reload").exit_code == 0
    assert host.serves_users() == serves_users
    assert sh("curl -so /dev/null -w '%{http_code}' localhost/health").output == local_status
