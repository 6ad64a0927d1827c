"""The files of Debian's package of HAProxy."""

from oncall_env.host.layout import File, Layout
from oncall_env.host.programs.haproxy.log import EXECUTABLE
from oncall_env.host.programs.haproxy.routing import PAGES, page
from oncall_env.host.programs.haproxy.syntax import MAIN_FILE

LOG, ADMIN_SOCKET = "/var/log/haproxy.log", "/run/haproxy/admin.sock"
UNIT = f"""\
[Unit]
Description=HAProxy Load Balancer
Documentation=man:haproxy(1)
Documentation=file:/usr/share/doc/haproxy/configuration.txt.gz
After=network-online.target rsyslog.service
Wants=network-online.target

[Service]
EnvironmentFile=-/etc/default/haproxy
EnvironmentFile=-/etc/sysconfig/haproxy
BindReadOnlyPaths=/dev/log:/var/lib/haproxy/dev/log
Environment="CONFIG={MAIN_FILE}" "PIDFILE=/run/haproxy.pid" "EXTRAOPTS=-S /run/haproxy-master.sock"
ExecStart={EXECUTABLE} -Ws -f $CONFIG -p $PIDFILE $EXTRAOPTS
ExecReload={EXECUTABLE} -Ws -f $CONFIG -c -q $EXTRAOPTS
ExecReload=/bin/kill -USR2 $MAINPID
KillMode=mixed
Restart=always
SuccessExitStatus=143
Type=notify

[Install]
WantedBy=multi-user.target
"""
_ROTATION = f"""\
{LOG} {{
    daily
    rotate 7
    missingok
    notifempty
    compress
    delaycompress
    postrotate
        /usr/lib/rsyslog/rsyslog-rotate
    endscript
}}
"""
_SYSLOG_RULE = f"""\
$AddUnixListenSocket /var/lib/haproxy/dev/log

:programname, startswith, "haproxy" {{
  {LOG}
  stop
}}
"""
_HEADERS = "Cache-Control: no-cache\r\nConnection: close\r\nContent-Type: text/html\r\n"
_ERROR_FILES: dict[str, Layout] = {
    f"{status}.http": f"HTTP/1.0 {status} {PAGES[status][0]}\r\n{_HEADERS}\r\n{page(status)}\n"
    for status in (400, 403, 408, 500, 502, 503, 504)
}
PACKAGE: dict[str, Layout] = {
    "/etc/haproxy": {"errors": _ERROR_FILES},
    "/etc/default/haproxy": f'#CONFIG="{MAIN_FILE}"\n#EXTRAOPTS="-de -m 16"\n',
    "/etc/init.d/haproxy": File('#!/bin/sh\nexec /usr/sbin/service haproxy "$@"\n', mode=0o755),
    "/etc/logrotate.d/haproxy": _ROTATION,
    "/etc/rsyslog.d/49-haproxy.conf": _SYSLOG_RULE,
    "/var/lib/haproxy": {"dev": {}},
    LOG: File(mode=0o640, group="adm"),
}
