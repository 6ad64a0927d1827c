"""Files that every Debian has, which operators read and which have no effect here."""

from oncall_env.host.certificates import Certificate
from oncall_env.host.layout import Layout, Symlink

SERVICES = {
    20: "ftp-data",
    21: "ftp",
    22: "ssh",
    23: "telnet",
    25: "smtp",
    53: "domain",
    80: "http",
    110: "pop3",
    123: "ntp",
    143: "imap2",
    389: "ldap",
    443: "https",
    465: "submissions",
    587: "submission",
    993: "imaps",
    2049: "nfs",
    3306: "mysql",
    5432: "postgresql",
    5672: "amqp",
    6379: "redis",
    8080: "http-alt",
}

_SOURCES = {
    **dict.fromkeys(("passwd", "group"), "files systemd"),
    **dict.fromkeys(("shadow", "gshadow"), "files"),
    "hosts": "files dns",
    "networks": "files",
    **dict.fromkeys(("protocols", "services", "ethers", "rpc"), "db files"),
    "netgroup": "nis",
}
ROOT_AUTHORITY = Certificate("Root", "Root", 1_433_415_878, 2_064_567_878)

FILES: dict[str, Layout] = {
    "/etc/apt": {
        "apt.conf.d": {},
        "preferences.d": {},
        "sources.list": "deb http://deb.debian.org/debian bookworm main\n",
        "sources.list.d": {},
    },
    "/etc/environment": "",
    "/etc/issue": "Debian GNU/Linux 12 \\n \\l\n\n",
    "/etc/localtime": Symlink("/usr/share/zoneinfo/Etc/UTC"),
    "/etc/mtab": Symlink("../proc/self/mounts"),
    "/etc/nsswitch.conf": "".join(f"{name + ':':16}{sources}\n" for name, sources in _SOURCES.items()),
    "/etc/security": {
        "limits.conf": "# /etc/security/limits.conf\n#\n#<domain>      <type>  <item>         <value>\n",
        "limits.d": {},
    },
    "/etc/services": "".join(f"{name:15} {port}/tcp\n" for port, name in SERVICES.items()),
    "/etc/shells": "# /etc/shells: valid login shells\n/bin/sh\n/usr/bin/sh\n/bin/bash\n/usr/bin/bash\n",
    "/etc/sysctl.conf": "#\n# /etc/sysctl.conf - Configuration file for setting system variables\n#\n",
    "/etc/sysctl.d": {"99-sysctl.conf": Symlink("../sysctl.conf")},
    "/etc/ssl/certs/ca-certificates.crt": ROOT_AUTHORITY.pem(),
    "/usr/local/share/ca-certificates": {},
    "/usr/share/zoneinfo/Etc/UTC": "TZif2\0UTC\0\nUTC0\n",
}
