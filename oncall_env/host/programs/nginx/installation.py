"""The files of Debian's package of nginx."""

from oncall_env.host.layout import Directory, File, Layout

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
MAIN_TEXT = """\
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
    "/etc/nginx": {"nginx.conf": MAIN_TEXT, "conf.d": {}, "sites-available": {}, "sites-enabled": {}},
    "/etc/init.d/nginx": File('#!/bin/sh\nexec /usr/sbin/service nginx "$@"\n', mode=0o755),
    "/etc/logrotate.d/nginx": _ROTATION,
    "/var/log/nginx": Directory({"access.log": _LOG, "error.log": _LOG}, owner="www-data", group="adm"),
}
