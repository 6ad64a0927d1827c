"""nginx: its configuration's syntax and meaning, its server, and how it is installed."""

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import KB
from oncall_env.host.layout import Layout
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.nginx.config import limit_in_files
from oncall_env.host.programs.nginx.installation import EXECUTABLE, PACKAGE, UNIT
from oncall_env.host.programs.nginx.limits import KEYS
from oncall_env.host.programs.nginx.server import control, log_line, start
from oncall_env.host.programs.nginx.site_config import (
    drawn_files,
    loaded_files,
    plain_files,
    site_file,
    with_limit,
)
from oncall_env.host.programs.nginx.syntax import MAIN_FILE
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import PUBLIC_PORT, Service, Site


class _Nginx(Proxy):
    service = Service("nginx", "root", PUBLIC_PORT, MAIN_FILE, "/var/log/nginx/error.log")
    executable, executable_size, unit_text, package = EXECUTABLE, 1226 * KB, UNIT, PACKAGE
    commands = (EXECUTABLE,)
    folder, access_log = "/etc/nginx", "/var/log/nginx/access.log"
    limits = KEYS
    old_errors = Pool(
        ("*{n} client intended to send too large body: 2{n}0000 bytes, client: 192.0.2.{octet}",),
        ("*{n} client sent invalid chunked body, client: 192.0.2.{octet}",),
    )

    config_files = "$(readlink -e /etc/nginx/{nginx.conf,conf.d/*.conf,sites-enabled/*})"
    test, reload_by_signal = "nginx -t", "nginx -s reload"
    users_requests = f"grep -vE '^(127|10)[.]' {access_log}"
    request_fields = "awk '{print $4, $6, $7, $9, $NF}'"
    show_upstream = f"tail -n 2 {service.log}"
    listen, any_address, no_upstream = "listen", "", "502 Bad Gateway"

    checking_arguments, reloading_arguments = r"(-q )?-t( ?-?q)?", r"-s (reload|reopen)"
    harmless_signals = ("HUP", "USR1")

    def site_files(self, host: Host, draw: Draw) -> dict[str, Layout]:
        return plain_files(host.site) if host.site.plain else drawn_files(host.site, draw)

    def site_file(self, host: Host) -> str:
        return site_file(host)

    def loaded_files(self, host: Host) -> list[str]:
        return loaded_files(host)

    def limit(self, host: Host, limit: Limit) -> int | None:
        return limit_in_files(host, limit)

    def _with_limit(self, site: Site, text: str, limit: Limit, value: str) -> str:
        return with_limit(site, text, limit, value)

    def canned_reply(self, prefix: str) -> str:
        if prefix == "/":
            return "s|proxy_pass .*|return 200 ok;|"
        return f"s|location / {{|location {prefix} {{ return 200 ok; }}\\n&|"

    def mock_server(self, port: int, body: str) -> str:
        return f"server {{ listen 127.0.0.1:{port}; return 200 '{body}'; }}"

    def log_line(self, time: int, pid: int, message: str) -> str:
        return log_line(time, "error", pid + 1, message)

    def start(self, host: Host, process: Process) -> None:
        start(host, process)

    def control(self, host: Host, process: Process) -> bool:
        return control(host, process)


NGINX = _Nginx()
