"""nginx's files: those of Debian's package, and a site's."""

from oncall_env.common.rng import Draw
from oncall_env.host.certificates import live_directory
from oncall_env.host.layout import Directory, File, Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.site import Role

EXECUTABLE = "/usr/sbin/nginx"
_AS_A_DAEMON = "-g 'daemon on; master_process on;'"
UNIT = f"""\
[Unit]
Description=A high performance web server and a reverse proxy server
Documentation=man:nginx(8)
After=network-online.target remote-fs.target nss-lookup.target
Wants=network-online.target

[Service]
Type=forking
PIDFile=/run/nginx.pid
ExecStartPre={EXECUTABLE} -t -q {_AS_A_DAEMON}
ExecStart={EXECUTABLE} {_AS_A_DAEMON}
ExecReload={EXECUTABLE} {_AS_A_DAEMON} -s reload
ExecStop=-/sbin/start-stop-daemon --quiet --stop --retry QUIT/5 --pidfile /run/nginx.pid
TimeoutStopSec=5
KillMode=mixed

[Install]
WantedBy=multi-user.target
"""
_MAIN = """\
user www-data;
worker_processes 2;
pid /run/nginx.pid;
error_log /var/log/nginx/error.log;
error_log stderr;

events {
\tworker_connections 768;
}

http {
\tsendfile on;
\tgzip on;
\tssl_protocols TLSv1 TLSv1.1 TLSv1.2 TLSv1.3;
\tlog_format site '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
\t\t'"$http_referer" "$http_user_agent" $request_time';
\taccess_log /var/log/nginx/access.log site;

\tinclude /etc/nginx/conf.d/*.conf;
\tinclude /etc/nginx/sites-enabled/*;
}
"""
_ROTATION = """\
/var/log/nginx/*.log {
\tdaily
\trotate 14
\tmissingok
\tnotifempty
\tcompress
\tdelaycompress
\tsharedscripts
\tpostrotate
\t\tnginx -s reopen >/dev/null 2>&1
\tendscript
}
"""
_LOG = File(mode=0o640)
PACKAGE: dict[str, Layout] = {
    "/etc/nginx": {"nginx.conf": _MAIN, "conf.d": {}, "sites-available": {}, "sites-enabled": {}},
    "/etc/init.d/nginx": File('#!/bin/sh\nexec /usr/sbin/service nginx "$@"\n', mode=0o755),
    "/etc/logrotate.d/nginx": _ROTATION,
    "/var/log/nginx": Directory({"access.log": _LOG, "error.log": _LOG}, owner="www-data", group="adm"),
}


def site_file(host: Host) -> str:
    return f"/etc/nginx/sites-available/{host.site[Role.APP].name}"


def site_files(host: Host, draw: Draw) -> dict[str, Layout]:
    site = host.site
    app, live = site[Role.APP], live_directory(site.domain)
    text = (
        f"upstream {site.resource} {{\n\tserver {LOOPBACK}:{app.port};\n}}\n\n"
        f"server {{\n\tlisten 80 default_server;\n\tlisten 443 ssl default_server;\n"
        f"\tserver_name {site.domain};\n\n"
        f"\tssl_certificate {live}/fullchain.pem;\n\tssl_certificate_key {live}/privkey.pem;\n\n"
        f"\tlocation / {{\n\t\tproxy_pass http://{site.resource};\n\t\tproxy_read_timeout 30s;\n\t}}\n}}\n"
    )
    return {site_file(host): text, f"/etc/nginx/sites-enabled/{app.name}": Symlink(site_file(host))}
