"""A site's configuration of HAProxy. Hosts differ in where each thing stands, and in how it is written."""

import re

from oncall_env.common.rng import Draw
from oncall_env.common.units import KB, MB
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.haproxy.installation import ADMIN_SOCKET
from oncall_env.host.programs.haproxy.syntax import TIME_UNITS
from oncall_env.host.programs.proxy_limits import Limit, LimitKey
from oncall_env.host.site import Role, Site

CERTIFICATES, FRONTEND = "/etc/haproxy/certs", "public"
KEYS = {
    Limit.BODY_SIZE: LimitKey(
        "the rule for large bodies", "(length[)]|body_size) gt ", 413, r" 413 \d+ - - PR--"
    ),
    Limit.READ_TIMEOUT: LimitKey("timeout server", "timeout server +", 504, r" 504 \d+ - - sH--", TIME_UNITS),
    Limit.SITE_CONNECTIONS: LimitKey("the rule for fe_conn", "fe_conn gt ", 503, r" 503 \d+ - - PR--"),
    Limit.UPSTREAM_CONNECTIONS: LimitKey("maxconn", "server .*maxconn ", 503, r" 503 \d+ - - sQ--"),
}
_GLOBAL = (
    *("log /dev/log local0", "chroot /var/lib/haproxy", f"stats socket {ADMIN_SOCKET} mode 660 level admin"),
    *("stats timeout 30s", "user haproxy", "group haproxy", "daemon"),
    "ssl-default-bind-options ssl-min-ver TLSv1.2 no-tls-tickets",
)
_DEFAULTS = ("log global", "mode http", "option httplog", "option dontlognull", "option forwardfor")
_TOO_LARGE = "http-request deny deny_status 413 if"


def combined_pem(domain: str) -> str:
    """Holds the certificate and its key, as HAProxy wants them."""
    return f"{CERTIFICATES}/{domain}.pem"


def _body_rules(site: Site, draw: Draw) -> list[str]:
    size = draw.choice(["req.hdr_val(content-length)", "req.body_size"])
    most, most_elsewhere = Limit.BODY_SIZE.healthy(site, draw), draw.choice([256 * KB, MB])
    ways = [
        [f"{_TOO_LARGE} {{ {size} gt {most} }}"],
        [f"acl too_large {size} gt {most}", f"{_TOO_LARGE} too_large"],
        [
            f"acl upload path_beg {Limit.BODY_SIZE.path(site)}",
            f"{_TOO_LARGE} !upload {{ {size} gt {most_elsewhere} }}",
            f"{_TOO_LARGE} upload {{ {size} gt {most} }}",
        ],
    ]
    return draw.choice(ways)


def config_text(site: Site, draw: Draw) -> str:
    app, pool = site[Role.APP], draw.choice([site.resource, f"be_{site.resource}", "app"])
    address = f"{draw.choice([LOOPBACK, LOOPBACK, 'localhost'])}:{app.port}"
    check = draw.choice(["", " check", " check inter 5s fall 3 rise 2"])
    server = f"server {draw.choice([app.name, 'app1', 'local'])} {address}{check}"
    everywhere, crt = draw.choice(["", "*", "0.0.0.0"]), combined_pem(site.domain)
    defaults = [*_DEFAULTS, f"timeout connect {draw.choice(['5000', '5s', '4s'])}", "timeout client 50s"]
    frontend = [f"bind {everywhere}:80", f"bind {everywhere}:443 ssl crt {crt}"]
    backends: dict[str, list[str]] = {pool: []}
    draw.choice([frontend, frontend, backends[pool]]).extend(_body_rules(site, draw))

    timeout = f"timeout server {KEYS[Limit.READ_TIMEOUT].spell(Limit.READ_TIMEOUT.healthy(site, draw), draw)}"
    exports, place = f"{{ path_beg {Limit.READ_TIMEOUT.path(site)} }}", draw.randrange(4)
    defaults.append(f"timeout server {draw.choice(['15s', '20s', '30000'])}" if place else timeout)
    if place == 1:
        backends[pool].append(timeout)
    elif place == 2:
        backends[pool].append(f"http-request set-{timeout} if {exports}")
    elif place == 3:
        frontend.append(f"use_backend exports if {exports}")
        backends["exports"] = [timeout]

    sections = {
        "global": [*_GLOBAL, *draw.choice([[], ["maxconn 2000"], ["maxconn 4096"]])],
        "defaults": defaults,
        f"frontend {FRONTEND}": [*frontend, f"default_backend {pool}"],
        **{f"backend {name}": [*lines, server] for name, lines in backends.items()},
    }
    text = "\n".join(
        f"{head}\n" + "".join(f"\t{line}\n" for line in lines) for head, lines in sections.items()
    )
    for limit in (Limit.SITE_CONNECTIONS, Limit.UPSTREAM_CONNECTIONS):
        if draw.random() < 0.5:
            text = with_limit(text, limit, str(limit.healthy(site, draw)))
    return text


def with_limit(text: str, limit: Limit, value: str) -> str:
    """The config with a limit on connections that it did not have. It always has the others."""
    if limit is Limit.UPSTREAM_CONNECTIONS:
        return re.sub(r"(?m)^\tserver .*", rf"\g<0> maxconn {value}", text, count=1)
    rule = f"http-request deny deny_status 503 if {{ fe_conn gt {value} }}"
    return re.sub(r"(?m)^\tbind .*:443 .*", rf"\g<0>\n\t{rule}", text, count=1)
