"""HAProxy: its configuration's syntax and meaning, its server, and how it is installed."""

import re

from oncall_env.common.rng import Draw, Pool
from oncall_env.common.units import KB
from oncall_env.host.accounts import User
from oncall_env.host.certificates import live_directory
from oncall_env.host.layout import Directory, File, Layout
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.haproxy.config import load
from oncall_env.host.programs.haproxy.installation import ADMIN_SOCKET, LOG, PACKAGE, UNIT
from oncall_env.host.programs.haproxy.log import EXECUTABLE, accept_date
from oncall_env.host.programs.haproxy.routing import PAGES, limit_of
from oncall_env.host.programs.haproxy.server import control, start
from oncall_env.host.programs.haproxy.site_config import (
    CERTIFICATES,
    FRONTEND,
    KEYS,
    combined_pem,
    config_text,
    with_limit,
)
from oncall_env.host.programs.haproxy.syntax import MAIN_FILE, ConfigError
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.site import PUBLIC_PORT, Service, Site


class _Haproxy(Proxy):
    service = Service("haproxy", "root", PUBLIC_PORT, MAIN_FILE, LOG)
    executable, executable_size, unit_text, package = EXECUTABLE, 3067 * KB, UNIT, PACKAGE
    commands, users = (EXECUTABLE, "/usr/bin/socat"), (User("haproxy", 105, "/var/lib/haproxy"),)
    folder, access_log = "/etc/haproxy", LOG
    limits = KEYS
    old_errors = Pool(
        (
            f"192.0.2.{{octet}}:4{{n}} {FRONTEND}/2: SSL handshake failure",
            f"192.0.2.{{octet}}:5{{n}} {FRONTEND}/2: Timeout during SSL handshake",
        ),
        (f"192.0.2.{{octet}}:3{{n}} {FRONTEND}/2: Connection closed during SSL handshake",),
    )

    config_files = MAIN_FILE
    test, reload_by_signal = f"haproxy -c -f {MAIN_FILE}", "kill -USR2 $(cat /run/haproxy.pid)"
    users_requests = f"grep ' HTTP/1' {LOG} | grep -vE ': (127|10)[.]'"
    request_fields = """awk '{split($8, ms, "/"); print $5, $16, $17, $9, ms[5] / 1000, $13}'"""
    show_upstream = f"echo 'show stat' | socat stdio {ADMIN_SOCKET} | cut -d, -f1,2,18,37,74"
    listen, any_address, no_upstream = "bind", ":", PAGES[503][1]

    checking_arguments = rf"(?=.*-c)(-[cqV] ?|-f {re.escape(MAIN_FILE)} ?)+"
    harmless_signals = ("HUP", "USR2")

    def site_files(self, host: Host, draw: Draw) -> dict[str, Layout]:
        folder = Directory({}, 0o700)
        return {
            MAIN_FILE: config_text(host.site, draw),
            CERTIFICATES: folder,
            **self.certificate_copies(host),
        }

    def certificate_copies(self, host: Host) -> dict[str, Layout]:
        both = b"".join(map(host.fs.read, _halves(host.site.domain)))
        return {combined_pem(host.site.domain): File(both, mode=0o600)}

    def copying(self, site: Site) -> str:
        def word(pattern: str) -> str:
            return f'(?:{pattern}|"{pattern}")'

        lineage = rf"(?:{re.escape(live_directory(site.domain))}|\$RENEWED_LINEAGE|\$\{{RENEWED_LINEAGE\}})"
        chain, key = (word(rf"{lineage}/{name}\.pem") for name in ("fullchain", "privkey"))
        copy = word(re.escape(combined_pem(site.domain)))
        return rf"(?:cat (?:{chain} {key}|{key} {chain}) ?> ?|chmod 0?600 ){copy}(?= *(?:$|[;&\n]))"

    def renewal_hook(self, domain: str) -> str:
        return f"cat {' '.join(_halves(domain))} > {combined_pem(domain)} && {super().renewal_hook(domain)}"

    def site_file(self, host: Host) -> str:
        return MAIN_FILE

    def limit(self, host: Host, limit: Limit) -> int | None:
        try:
            return limit_of(load(host), host.site, limit)
        except ConfigError:
            return None

    def _with_limit(self, site: Site, text: str, limit: Limit, value: str) -> str:
        return with_limit(text, limit, value)

    def key_file(self, site: Site) -> str:
        return combined_pem(site.domain)

    def canned_reply(self, prefix: str) -> str:
        rule = f"http-request return status 200 content-type text/plain string ok if {{ path_beg {prefix} }}"
        return f"s|default_backend .*|{rule}\\n\\t&|"

    def mock_server(self, port: int, body: str) -> str:
        reply = f"http-request return status 200 content-type application/json string '{body}'"
        return f"frontend mock\n\tbind 127.0.0.1:{port}\n\t{reply}"

    def log_line(self, time: int, pid: int, message: str) -> str:
        return message.replace(" ", f" {accept_date(time, time * 37 % 1000)} ", 1)

    def start(self, host: Host, process: Process) -> None:
        start(host, process)

    def control(self, host: Host, process: Process) -> bool:
        return control(host, process)


def _halves(domain: str) -> tuple[str, str]:
    return f"{live_directory(domain)}/fullchain.pem", f"{live_directory(domain)}/privkey.pem"


HAPROXY = _Haproxy()
