"""The text files that are the same on every host."""

from oncall_env.host.crontabs import LEFT_TO_A_TIMER
from oncall_env.host.layout import Directory, File, Layout
from oncall_env.host.provision.vendor_units import APT_DAILY, DPKG_BACKUP


def unit_text(description: str, service: str, after: str = "network.target") -> str:
    return (
        f"[Unit]\nDescription={description}\nAfter={after}\n\n[Service]\n{service}\n\n[Install]\n"
        "WantedBy=multi-user.target\n"
    )


def rotation_rule(paths: str, *directives: str) -> str:
    return f"{paths} {{\n" + "".join(f"\t{directive}\n" for directive in directives) + "}\n"


def _left_to_a_timer(command: str) -> File:
    return File(f"{LEFT_TO_A_TIMER}{command}\n", mode=0o755)


_CRONTAB = """\
SHELL=/bin/sh
PATH=/usr/local/sbin:/usr/local/bin:/sbin:/bin:/usr/sbin:/usr/bin

# m h dom mon dow user\tcommand
17 *\t* * *\troot\tcd / && run-parts --report /etc/cron.hourly
25 6\t* * *\troot\ttest -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }
47 6\t* * 7\troot\ttest -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.weekly; }
52 6\t1 * *\troot\ttest -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.monthly; }
"""
_OS_RELEASE = """\
PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"
NAME="Debian GNU/Linux"
VERSION_ID="12"
VERSION="12 (bookworm)"
VERSION_CODENAME=bookworm
ID=debian
HOME_URL="https://www.debian.org/"
SUPPORT_URL="https://www.debian.org/support"
BUG_REPORT_URL="https://bugs.debian.org/"
"""
_PROFILE = """\
# For every login shell
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
for script in /etc/profile.d/*.sh; do
  [ -r "$script" ] && . "$script"
done
unset script
"""
_SUDOERS = """\
Defaults\tenv_reset
Defaults\tmail_badpass
Defaults\tsecure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
Defaults\tuse_pty
root\tALL=(ALL:ALL) ALL
@includedir /etc/sudoers.d
"""
ROTATE_SYSLOG = "/usr/lib/rsyslog/rsyslog-rotate"
_ROTATE = ("missingok", "notifempty", "compress", "delaycompress")

FILES: dict[str, Layout] = {
    "/etc/os-release": _OS_RELEASE,
    "/etc/debian_version": "12.8\n",
    "/etc/timezone": "Etc/UTC\n",
    "/etc/shadow": File("root:*:20052:0:99999:7:::\n", mode=0o640, group="shadow"),
    "/etc/resolv.conf": "nameserver 10.0.0.2\n",
    "/etc/ssh/sshd_config": "PermitRootLogin prohibit-password\nPasswordAuthentication no\nUsePAM yes\n",
    "/etc/rsyslog.conf": (
        "*.*\t/var/log/syslog\nauth,authpriv.*\t/var/log/auth.log\nkern.*\t/var/log/kern.log\n"
    ),
    "/etc/crontab": _CRONTAB,
    **{f"/etc/cron.{period}": {} for period in ("hourly", "weekly", "monthly")},
    "/etc/cron.daily": {
        "apt-compat": _left_to_a_timer(APT_DAILY),
        "dpkg": _left_to_a_timer(DPKG_BACKUP),
        "logrotate": _left_to_a_timer("/usr/sbin/logrotate /etc/logrotate.conf"),
    },
    APT_DAILY: File(
        "#!/bin/sh\n# APT::Periodic is not set, so nothing is fetched or upgraded.\n", mode=0o755
    ),
    DPKG_BACKUP: File("#!/bin/sh\n# No package has changed since the last backup.\n", mode=0o755),
    "/etc/profile": _PROFILE,
    "/etc/bash.bashrc": '# For every interactive bash\n[ -z "$PS1" ] && return\nshopt -s checkwinsize\n',
    "/etc/init.d": {
        name: File(f'#!/bin/sh\nexec /usr/sbin/service {name} "$@"\n', mode=0o755)
        for name in ("cron", "postgresql", "redis-server", "ssh")
    },
    "/etc/systemd/journald.conf": "[Journal]\n#Storage=auto\n#SystemMaxUse=\n#MaxRetentionSec=\n",
    "/etc/logrotate.conf": "weekly\nrotate 4\ncreate\n\ninclude /etc/logrotate.d\n",
    "/etc/logrotate.d": {
        "rsyslog": rotation_rule(
            "/var/log/syslog /var/log/auth.log /var/log/kern.log",
            "weekly",
            "rotate 4",
            *_ROTATE,
            "sharedscripts",
            "postrotate",
            f"\t{ROTATE_SYSLOG}",
            "endscript",
        ),
        "postgresql-common": rotation_rule(
            "/var/log/postgresql/*.log", "weekly", "rotate 10", *_ROTATE, "copytruncate", "su root root"
        ),
        "redis-server": rotation_rule(
            "/var/log/redis/*.log", "weekly", "rotate 12", *_ROTATE, "copytruncate"
        ),
    },
    ROTATE_SYSLOG: File("#!/bin/sh\nsystemctl kill -s HUP rsyslog.service\n", mode=0o755),
    "/etc/postgresql/15/main": Directory({}, owner="postgres"),
    "/etc/redis": Directory({}, 0o750, "redis"),
    "/etc/sudoers": File(_SUDOERS, mode=0o440),
    "/etc/sudoers.d": {},
    "/var/log/dpkg.log": "2024-11-25 10:43:00 status installed redis-server:amd64 5:7.0.15-1~deb12u1\n",
    "/root/.ssh": Directory(
        {"authorized_keys": File("ssh-ed25519 AAAAC3NzaC1l oncall\n", mode=0o600)}, 0o700
    ),
    "/root/.bashrc": "export LS_OPTIONS='--color=never'\numask 022\n",
}
