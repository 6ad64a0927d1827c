"""The reverse proxies that a host can have."""

import posixpath

from oncall_env.host.programs.haproxy import HAPROXY
from oncall_env.host.programs.nginx import NGINX
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.site import Role, Site

PROXIES: dict[str, Proxy] = {proxy.name: proxy for proxy in (NGINX, HAPROXY)}


def proxy_of(site: Site) -> Proxy:
    """The one that passes users' requests to the site."""
    return PROXIES[site[Role.PROXY].name]


def other_proxies(site: Site) -> list[Proxy]:
    """Those that a host does not have. A workstation has none at all."""
    own = site.services.get(Role.PROXY)
    return [proxy for proxy in PROXIES.values() if not own or proxy.name != own.name]


def commands_of_other_proxies(site: Site) -> frozenset[str]:
    return frozenset(posixpath.basename(path) for proxy in other_proxies(site) for path in proxy.commands)
