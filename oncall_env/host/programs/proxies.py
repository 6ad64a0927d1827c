"""The reverse proxies that a host can have."""

from oncall_env.host.programs.nginx import NGINX
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.site import Role, Site

PROXIES: dict[str, Proxy] = {proxy.name: proxy for proxy in (NGINX,)}


def proxy_of(site: Site) -> Proxy:
    return PROXIES[site[Role.PROXY].name]
