"""The packages that an operator might ask after, and the files of each that this host has."""

from typing import NamedTuple

from oncall_env.cluster.workstation import Workstation
from oncall_env.common.globs import matches_glob
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import commands_of_other_proxies
from oncall_env.host.runtimes.runtime import missing_commands


class Package(NamedTuple):
    version: str
    description: str
    files: str  # a bare name is in the directory that was last named, or else in /usr/bin
    architecture: str = "amd64"

    @property
    def paths(self) -> list[str]:
        """As dpkg knows them: Debian 12 still ships some in /bin, /sbin and /lib."""
        directory, paths = "/usr/bin/", []
        for word in self.files.split():
            if word.endswith("/"):
                directory = word
            else:
                paths.append(word if word.startswith("/") else directory + word)
        return paths


_NGINX = "1.22.1-9", "small, powerful, scalable web/proxy server"
_REDIS = "5:7.0.15-1~deb12u1", "Persistent key-value database with network interface"
_POSTGRESQL, _SYSTEMD, _UTIL_LINUX = "15.10-0+deb12u1", "252.31-1~deb12u1", "2.38.1-5+deb12u2"
_UNITS = "/lib/systemd/system/"

_PACKAGES = {
    "apt": Package("2.6.1", "commandline package manager", "apt apt-cache apt-get apt-mark"),
    "base-files": Package(
        "12.4+deb12u8", "Debian base system miscellaneous files", "/etc/ debian_version issue os-release"
    ),
    "bash": Package("5.2.15-2+b7", "GNU Bourne Again SHell", "/bin/bash"),
    "bc": Package("1.07.1-3+b1", "GNU bc arbitrary precision calculator language", "bc"),
    "bind9-dnsutils": Package("1:9.18.28-1~deb12u2", "Clients provided with BIND 9", "dig nslookup"),
    "bind9-host": Package("1:9.18.28-1~deb12u2", "DNS Lookup Utility", "host"),
    "bsdextrautils": Package(_UTIL_LINUX, "extra utilities from 4.4BSD-Lite", "column hexdump"),
    "bsdutils": Package(f"1:{_UTIL_LINUX}", "basic utilities from 4.4BSD-Lite", "logger renice"),
    "ca-certificates": Package("20230311", "Common CA certificates", "/etc/ssl/certs", "all"),
    "certbot": Package(
        "2.1.0-4", "automatically configure HTTPS using Let's Encrypt", "certbot /etc/cron.d/certbot", "all"
    ),
    "coreutils": Package(
        "9.1-1",
        "GNU core utilities",
        "[ arch b2sum base32 base64 basename basenc cksum comm cut dirname du env expand expr factor fmt "
        "fold groups head id install join logname md5sum nice nl nohup nproc numfmt od paste pr printenv "
        "printf realpath seq sha1sum sha224sum sha256sum sha384sum sha512sum shuf sort split stat stdbuf sum "
        "tac tail tee test timeout tr truncate tsort tty unexpand uniq unlink users wc who whoami yes /bin/ "
        "cat chgrp chmod chown cp date dd df echo false ln ls mkdir mktemp mv pwd readlink rm rmdir sleep "
        "sync touch true uname",
    ),
    "cron": Package(
        "3.0pl1-162", "process scheduling daemon", f"crontab /usr/sbin/cron {_UNITS}cron.service"
    ),
    "cron-daemon-common": Package(
        "3.0pl1-162", "process scheduling daemon's configuration files", "/etc/crontab", "all"
    ),
    "curl": Package("7.88.1-10+deb12u8", "command line tool for transferring data with URL syntax", "curl"),
    "dash": Package("0.5.12-2", "POSIX-compliant shell", "/bin/sh"),
    "diffutils": Package("1:3.8-4", "File comparison utilities", "cmp diff"),
    "dpkg": Package("1.21.22", "Debian package management system", "dpkg dpkg-query /sbin/start-stop-daemon"),
    "e2fsprogs": Package("1.47.0-2", "ext2/ext3/ext4 file system utilities", "lsattr"),
    "file": Package("1:5.44-3", "Recognize the type of data in a file using magic numbers", "file"),
    "findutils": Package("4.9.0-4", "utilities for finding files--find, xargs", "find xargs"),
    "gawk": Package("1:5.2.1-2", "GNU awk, a pattern scanning and processing language", "gawk"),
    "git": Package("1:2.39.5-0+deb12u2", "fast, scalable, distributed revision control system", "git"),
    "grep": Package("3.8-5", "GNU grep, egrep and fgrep", "/bin/ egrep fgrep grep"),
    "gzip": Package("1.12-1", "GNU compression utilities", "/bin/ gunzip gzip zcat zegrep zgrep zless zmore"),
    "hostname": Package("3.23+nmu1", "utility to set/show the host name or domain name", "/bin/hostname"),
    "iproute2": Package("6.1.0-3", "networking and traffic control tools", "nstat /bin/ ip ss"),
    "iptables": Package(
        "1.8.9-2", "administration tools for packet filtering and NAT", "/usr/sbin/ iptables iptables-save"
    ),
    "iptables-persistent": Package(
        "1.0.20",
        "boot-time loader for netfilter rules, iptables plugin",
        f"/usr/sbin/netfilter-persistent {_UNITS}netfilter-persistent.service",
        "all",
    ),
    "iputils-ping": Package("3:20221126-1", "Tools to test the reachability of network hosts", "/bin/ping"),
    "jq": Package("1.6-2.1", "lightweight and flexible command-line JSON processor", "jq"),
    "less": Package("590-2.1~deb12u2", "pager program similar to more", "less"),
    "libc-bin": Package("2.36-9+deb12u9", "GNU C Library: Binaries", "getconf getent iconv locale"),
    "libc6": Package("2.36-9+deb12u9", "GNU C Library: Shared libraries", "/lib/x86_64-linux-gnu/libc.so.6"),
    "libssl3": Package(
        "3.0.15-1~deb12u1", "Secure Sockets Layer toolkit - shared libraries", "/usr/lib/x86_64-linux-gnu"
    ),
    "linux-image-amd64": Package("6.1.119-1", "Linux for 64-bit PCs (meta-package)", "/boot"),
    "login": Package("1:4.13+dfsg1-1+b1", "system login tools", "lastlog /usr/sbin/nologin"),
    "logrotate": Package(
        "3.21.0-1",
        "Log rotation utility",
        f"/etc/ cron.daily/logrotate logrotate.conf /usr/sbin/logrotate {_UNITS} logrotate.service "
        "logrotate.timer",
    ),
    "lsof": Package("4.95.0-1", "utility to list open files", "lsof"),
    "mount": Package(
        _UTIL_LINUX, "tools for mounting and manipulating filesystems", "/sbin/swapon /bin/ mount umount"
    ),
    "net-tools": Package(
        "2.10-0.1", "NET-3 networking toolkit", "/bin/netstat /usr/sbin/arp /sbin/ ifconfig route"
    ),
    "netbase": Package("6.4", "Basic TCP/IP networking system", "/etc/services", "all"),
    "netcat-openbsd": Package("1.219-1", "TCP/IP swiss army knife", "/bin/nc"),
    "haproxy": Package(
        "2.6.12-1+deb12u3",
        "fast and reliable load balancing reverse proxy",
        f"/usr/sbin/haproxy /etc/ default/haproxy haproxy/haproxy.cfg logrotate.d/haproxy "
        f"{_UNITS}haproxy.service",
    ),
    "socat": Package("1.7.4.4-2", "multipurpose relay for bidirectional data transfer", "socat"),
    "nginx": Package(*_NGINX, "/usr/sbin/nginx"),
    "nginx-common": Package(
        _NGINX[0],
        f"{_NGINX[1]} - common files",
        f"/etc/ logrotate.d/nginx nginx/nginx.conf {_UNITS}nginx.service",
        "all",
    ),
    "maven": Package("3.8.7-1", "Java software project management and comprehension tool", "mvn", "all"),
    "openjdk-17-jdk-headless": Package(
        "17.0.13+11-2~deb12u1", "OpenJDK Development Kit (JDK) (headless)", "java jcmd jps jstat"
    ),
    "python3": Package("3.11.2-1+b1", "interactive high-level object-oriented language", "python3"),
    "nodejs": Package(
        "20.18.1-1nodesource1", "Node.js event-based server-side javascript engine", "node npm"
    ),
    "openssh-server": Package(
        "1:9.2p1-2+deb12u3", "secure shell (SSH) server", f"/usr/sbin/sshd {_UNITS}ssh.service"
    ),
    "openssl": Package("3.0.15-1~deb12u1", "Secure Sockets Layer toolkit - cryptographic utility", "openssl"),
    "passwd": Package("1:4.13+dfsg1-1+b1", "change and administer password and group data", "chage passwd"),
    "postgresql-15": Package(
        _POSTGRESQL,
        "The World's Most Advanced Open Source Relational Database",
        "/usr/lib/postgresql/15/bin/postgres",
    ),
    "postgresql-client-common": Package(
        "248", "manager for multiple PostgreSQL client versions", "pg_isready psql", "all"
    ),
    "postgresql-client-15": Package(
        _POSTGRESQL, "front-end programs for PostgreSQL 15", "/usr/lib/postgresql"
    ),
    "postgresql-common": Package(
        "248",
        "PostgreSQL database-cluster manager",
        f"pg_ctlcluster pg_lsclusters /etc/logrotate.d/postgresql-common {_UNITS} postgresql.service "
        "postgresql@.service",
        "all",
    ),
    "procps": Package(
        "2:4.0.2-3",
        "/proc file system utilities",
        "free pgrep pkill pmap pwdx top uptime vmstat w watch /sbin/sysctl /etc/sysctl.conf /bin/ kill ps",
    ),
    "prometheus-node-exporter": Package(
        "1.5.0-1+b6",
        "Prometheus exporter for machine metrics",
        f"prometheus-node-exporter {_UNITS}prometheus-node-exporter.service",
    ),
    "psmisc": Package("23.6-1", "utilities that use the proc file system", "killall pstree /bin/fuser"),
    "redis-server": Package(
        *_REDIS, f"redis-server /etc/ logrotate.d/redis-server redis/redis.conf {_UNITS}redis-server.service"
    ),
    "redis-tools": Package(_REDIS[0], f"{_REDIS[1]} (client)", "redis-cli"),
    "rsyslog": Package(
        "8.2302.0-1",
        "reliable system and kernel logging daemon",
        f"/usr/sbin/rsyslogd /etc/ logrotate.d/rsyslog rsyslog.conf {_UNITS}rsyslog.service",
    ),
    "sed": Package("4.9-1", "GNU stream editor for filtering/transforming text", "/bin/sed"),
    "sudo": Package(
        "1.9.13p3-1+deb12u1", "Provide limited super user privileges to specific users", "sudo /etc/sudoers"
    ),
    "sysstat": Package("12.6.1-1", "system performance tools for Linux", "iostat mpstat pidstat sar"),
    "systemd": Package(
        _SYSTEMD,
        "system and service manager",
        "hostnamectl systemd-analyze systemd-cgtop systemd-run timedatectl /bin/ journalctl systemctl "
        "/lib/systemd/ systemd systemd-journald system/systemd-journald.service",
    ),
    "systemd-sysv": Package(
        _SYSTEMD,
        "system and service manager - SysV compatibility symlinks",
        "/sbin/ halt init poweroff reboot shutdown",
    ),
    "systemd-timesyncd": Package(
        _SYSTEMD,
        "minimalistic service to synchronize local time with NTP servers",
        "/etc/systemd/timesyncd.conf /lib/systemd/ systemd-timesyncd system/systemd-timesyncd.service",
    ),
    "tar": Package("1.34+dfsg-1.2+deb12u1", "GNU version of the tar archiving utility", "/bin/tar"),
    "tree": Package("2.1.0-1", "displays an indented directory tree, in color", "tree"),
    "tzdata": Package(
        "2024b-0+deb12u1", "time zone and daylight-saving time data", "/usr/share/zoneinfo/Etc/UTC", "all"
    ),
    "util-linux": Package(
        _UTIL_LINUX,
        "miscellaneous system utilities",
        "choom chrt fallocate flock ionice last lastb lscpu namei prlimit rev setsid taskset whereis /bin/ "
        "dmesg findmnt lsblk more mountpoint su /sbin/ blkid runuser",
    ),
    "wget": Package("1.21.3-1+b2", "retrieves files from the web", "wget"),
}
_ONLY_ON_THE_SERVER = (
    "bind9",
    "certbot",
    "git",
    "iptables",
    "nodejs",
    "openssl",
    "postgresql",
    "redis",
)


def installed(host: Host, patterns: list[str] | None = None) -> dict[str, Package]:
    """By name: all, or those that match a glob."""
    absent: tuple[str, ...] = _ONLY_ON_THE_SERVER if isinstance(host, Workstation) else ()
    absent += tuple(commands_of_other_proxies(host.site))  # their packages are named after them
    missing = missing_commands(host.site)
    absent += tuple(
        name for name, package in _PACKAGES.items() if not missing.isdisjoint(package.files.split())
    )
    return {
        name: package
        for name, package in sorted(_PACKAGES.items())
        if not name.startswith(absent) and any(matches_glob(name, pattern) for pattern in patterns or ["*"])
    }


def fields(name: str, package: Package) -> dict[str, str]:
    """Of its entry in dpkg's database."""
    return {
        "Package": name,
        "Status": "install ok installed",
        "Architecture": package.architecture,
        "Version": package.version,
        "Description": package.description,
    }


def entry(name: str, package: Package) -> str:
    return "".join(f"{field}: {value}\n" for field, value in fields(name, package).items())
