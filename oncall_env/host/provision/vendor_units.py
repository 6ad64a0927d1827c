"""The units that Debian's packages ship, with the settings that they have there, less the sandboxing."""

APT_DAILY, DPKG_BACKUP = "/usr/lib/apt/apt.systemd.daily", "/usr/libexec/dpkg/dpkg-db-backup"

_AT_BOOT = "\n[Install]\nWantedBy=multi-user.target\n"
_CLUSTER = "/usr/bin/pg_ctlcluster --skip-systemctl-redirect"


def _timed(name: str, titles: tuple[str, str], manual: str, timer: str, command: str) -> dict[str, str]:
    """A timer and its service, with a title for each."""
    of_timer, of_service = (f"[Unit]\nDescription={title}\nDocumentation={manual}" for title in titles)
    return {
        f"{name}.timer": f"{of_timer}\n\n[Timer]\n{timer}\n\n[Install]\nWantedBy=timers.target\n",
        f"{name}.service": f"{of_service}\n\n[Service]\nType=oneshot\nExecStart={command}\n",
    }


UNITS = {
    **_timed(
        "logrotate",
        ("Daily rotation of log files", "Rotate log files"),
        "man:logrotate(8) man:logrotate.conf(5)",
        "OnCalendar=daily\nAccuracySec=1h\nPersistent=true",
        "/usr/sbin/logrotate /etc/logrotate.conf",
    ),
    **_timed(
        "dpkg-db-backup",
        ("Daily dpkg database backup timer", "Daily dpkg database backup service"),
        "man:dpkg(1)",
        "OnCalendar=daily",
        DPKG_BACKUP,
    ),
    **_timed(
        "apt-daily",
        ("Daily apt download activities",) * 2,
        "man:apt(8)",
        "OnCalendar=*-*-* 6,18:00\nRandomizedDelaySec=12h\nPersistent=true",
        f"{APT_DAILY} update",
    ),
    **_timed(
        "apt-daily-upgrade",
        ("Daily apt upgrade and clean activities",) * 2,
        "man:apt(8)",
        "OnCalendar=*-*-* 6:00\nRandomizedDelaySec=60m\nPersistent=true",
        f"{APT_DAILY} install",
    ),
    "systemd-journald.service": f"""\
[Unit]
Description=Journal Service
Documentation=man:systemd-journald.service(8) man:journald.conf(5)

[Service]
ExecStart=/lib/systemd/systemd-journald
Restart=always
OOMScoreAdjust=-250
{_AT_BOOT}""",
    "netfilter-persistent.service": f"""\
[Unit]
Description=netfilter persistent configuration
Documentation=man:netfilter-persistent(8)

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/sbin/netfilter-persistent start
{_AT_BOOT}""",
    "rsyslog.service": f"""\
[Unit]
Description=System Logging Service
Documentation=man:rsyslogd(8) man:rsyslog.conf(5) https://www.rsyslog.com/doc/

[Service]
Type=notify
ExecStart=/usr/sbin/rsyslogd -n -iNONE
Restart=on-failure
LimitNOFILE=16384
{_AT_BOOT}Alias=syslog.service
""",
    "cron.service": f"""\
[Unit]
Description=Regular background program processing daemon
Documentation=man:cron(8)
After=remote-fs.target nss-user-lookup.target

[Service]
EnvironmentFile=-/etc/default/cron
ExecStart=/usr/sbin/cron -f $EXTRA_OPTS
KillMode=process
Restart=on-failure
{_AT_BOOT}""",
    "ssh.service": f"""\
[Unit]
Description=OpenBSD Secure Shell server
Documentation=man:sshd(8) man:sshd_config(5)
After=network.target
ConditionPathExists=!/etc/ssh/sshd_not_to_be_run

[Service]
EnvironmentFile=-/etc/default/ssh
ExecStartPre=/usr/sbin/sshd -t
ExecStart=/usr/sbin/sshd -D $SSHD_OPTS
ExecReload=/usr/sbin/sshd -t
ExecReload=/bin/kill -HUP $MAINPID
KillMode=process
Restart=on-failure
RestartPreventExitStatus=255
Type=notify
{_AT_BOOT}Alias=sshd.service
""",
    "prometheus-node-exporter.service": f"""\
[Unit]
Description=Prometheus exporter for machine metrics
Documentation=https://github.com/prometheus/node_exporter

[Service]
Restart=on-failure
User=prometheus
ExecStart=/usr/bin/prometheus-node-exporter
{_AT_BOOT}""",
    "postgresql.service": f"""\
# This unit only stands for all clusters at once. Each is run by an instance
# of postgresql@.service, such as postgresql@15-main.service.

[Unit]
Description=PostgreSQL RDBMS

[Service]
Type=oneshot
ExecStart=/bin/true
ExecReload=/bin/true
RemainAfterExit=on
{_AT_BOOT}""",
    "postgresql@.service": f"""\
[Unit]
Description=PostgreSQL Cluster %i
AssertPathExists=/etc/postgresql/%I/postgresql.conf
RequiresMountsFor=/etc/postgresql/%I /var/lib/postgresql/%I
PartOf=postgresql.service
ReloadPropagatedFrom=postgresql.service
Before=postgresql.service
After=network.target

[Service]
Type=forking
ExecStart=-{_CLUSTER} %i start
TimeoutStartSec=0
ExecStop={_CLUSTER} -m fast %i stop
TimeoutStopSec=1h
ExecReload={_CLUSTER} %i reload
PIDFile=/run/postgresql/%i.pid
SyslogIdentifier=postgresql@%i
OOMScoreAdjust=-900
{_AT_BOOT}""",
    "redis-server.service": f"""\
[Unit]
Description=Advanced key-value store
After=network.target
Documentation=http://redis.io/documentation, man:redis-server(1)

[Service]
Type=notify
ExecStart=/usr/bin/redis-server /etc/redis/redis.conf --supervised systemd --daemonize no
PIDFile=/run/redis/redis-server.pid
TimeoutStopSec=0
Restart=always
User=redis
Group=redis
LimitNOFILE=65535
{_AT_BOOT}Alias=redis.service
""",
}
