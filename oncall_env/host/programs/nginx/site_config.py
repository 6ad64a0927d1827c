"""A site's configuration of nginx. Hosts differ in where each thing stands, and in how it is written."""

import re
from collections import defaultdict

from oncall_env.common.rng import Draw
from oncall_env.host.certificates import live_directory
from oncall_env.host.layout import Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.nginx.installation import MAIN_TEXT
from oncall_env.host.programs.nginx.limits import KEYS
from oncall_env.host.programs.nginx.syntax import MAIN_FILE
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import Role, Site

_AVAILABLE, _ENABLED = "/etc/nginx/sites-available", "/etc/nginx/sites-enabled"
_SNIPPETS = "/etc/nginx/conf.d"
_HTTP, _SNIPPET, _SERVER, _ROOT = "http", "conf.d", "server", "/"  # places, as is any other location's path
_ENOUGH_FOR_MOST = {Limit.BODY_SIZE: ("512k", "1m"), Limit.READ_TIMEOUT: ("15s", "20s", "30s")}

_Places = dict[str, list[str]]  # the directives in each


def _site_paths(site: Site) -> tuple[str, ...]:
    app = site[Role.APP].name
    return f"{_AVAILABLE}/{app}", f"{_AVAILABLE}/{site.domain}.conf", f"{_SNIPPETS}/{site.resource}.conf"


def site_file(host: Host) -> str:
    paths = _site_paths(host.site)
    return next(filter(host.fs.find, paths), paths[0])


def loaded_files(host: Host) -> list[str]:
    """Of a host that nobody has edited, from the outermost settings to the innermost."""
    folder = host.fs.find(_SNIPPETS)
    snippets = [f"{_SNIPPETS}/{name}" for name in sorted(folder.entries if folder else ())]
    own = site_file(host)
    return [MAIN_FILE, *(path for path in snippets if path.endswith(".conf") and path != own), own]


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *(f"\t{line}" if line else "" for line in lines), "}"]


def _site_text(site: Site, name: str, pool: str, places: _Places) -> str:
    live, address = live_directory(site.domain), f"{name}:{site[Role.APP].port}"
    server = [
        *("listen 80 default_server;", "listen 443 ssl default_server;", f"server_name {site.domain};", ""),
        *(f"ssl_certificate {live}/fullchain.pem;", f"ssl_certificate_key {live}/privkey.pem;"),
        *places[_SERVER],
    ]
    for path in sorted({_ROOT, *(place for place in places if place.startswith("/"))}):
        server += ["", *_block(f"location {path}", [f"proxy_pass http://{pool or address};", *places[path]])]
    upstream = [*_block(f"upstream {pool}", [f"server {address};"]), ""] if pool else []
    return "".join(f"{line}\n" for line in [*upstream, *_block("server", server)])


def _with_link(path: str, text: str) -> dict[str, Layout]:
    link = path.replace(_AVAILABLE, _ENABLED)
    return {path: text} if link == path else {path: text, link: Symlink(path)}


def plain_files(site: Site) -> dict[str, Layout]:
    places = {_SERVER: ["client_max_body_size 50m;"], _ROOT: ["proxy_read_timeout 30s;"]}
    return _with_link(_site_paths(site)[0], _site_text(site, LOOPBACK, site.resource, places))


def drawn_files(site: Site, draw: Draw) -> dict[str, Layout]:
    pool = draw.choice([site.resource, f"{site.resource}_backend", "app", ""])
    places: _Places = defaultdict(list)
    for limit, outer_values in _ENOUGH_FOR_MOST.items():
        key, order = KEYS[limit], [_HTTP, _SNIPPET, _SERVER, _ROOT, *[limit.path(site)] * bool(pool)]
        index = draw.randrange(len(order))
        places[order[index]].append(f"{key.name} {key.spell(limit.healthy(site, draw), draw)};")
        if index > 1 and draw.random() < 0.5:  # one that this overrides
            places[draw.choice(order[:index])].append(f"{key.name} {draw.choice(outer_values)};")
    text = _site_text(site, draw.choice([LOOPBACK, LOOPBACK, "localhost"]), pool, places)
    for limit in (Limit.SITE_CONNECTIONS, Limit.UPSTREAM_CONNECTIONS):
        if draw.random() < 0.4:
            text = with_limit(site, text, limit, str(limit.healthy(site, draw)))
    files = _with_link(draw.choice(_site_paths(site)), text)
    main = MAIN_TEXT.replace("768", str(draw.choice([768, Limit.WORKER_CONNECTIONS.healthy(site, draw)])))
    files[MAIN_FILE] = main.replace(
        "\tgzip on;\n", "".join(f"\t{line}\n" for line in ["gzip on;", *places[_HTTP]])
    )
    if places[_SNIPPET]:
        name = draw.choice(["00-limits", "10-proxy", "20-tuning"])
        files[f"{_SNIPPETS}/{name}.conf"] = "".join(f"{line}\n" for line in places[_SNIPPET])
    return files


def with_limit(site: Site, text: str, limit: Limit, value: str) -> str:
    """The site's file with a limit that it did not have."""
    if limit is Limit.UPSTREAM_CONNECTIONS:
        if direct := re.search(r"proxy_pass http://([\w.]+:\d+)", text):
            pool = f"upstream {site.resource} {{\n\tserver {direct[1]};\n}}\n\n"
            text = pool + text.replace(direct[1], site.resource)
        # Without a zone, each worker would count for itself.
        return re.sub(r"(\tserver \S+);", rf"\tzone upstreams 64k;\n\1 max_conns={value};", text, count=1)
    directive = f"{KEYS[limit].name} {value}"
    if limit is Limit.SITE_CONNECTIONS:
        directive, text = f"limit_conn site {value}", f"limit_conn_zone $server_name zone=site:1m;\n\n{text}"
    return text.replace("\n\n\tlocation ", f"\n\t{directive};\n\n\tlocation ", 1)
