"""apt, apt-get and dpkg, on a host that cannot reach its package mirror."""

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob

_CACHE = "/var/cache/apt"
_MIRROR = "deb.debian.org"
_FAILED = 100
_READING = "Reading package lists...\nBuilding dependency tree...\nReading state information..."
_NOTHING_TO_DO = "0 upgraded, 0 newly installed, 0 to remove and 0 not upgraded."
_LEGEND = (
    "Desired=Unknown/Install/Remove/Purge/Hold\n"
    "| Status=Not/Inst/Conf-files/Unpacked/halF-conf/Half-inst/trig-aWait/Trig-pend\n"
    "|/ Err?=(none)/Reinst-required (Status,Err: uppercase=bad)"
)
# The packages that an operator might ask after, with version and description. Each has a command here.
_INSTALLED = {
    "bash": ("5.2.15-2+b7", "GNU Bourne Again SHell"),
    "bind9-dnsutils": ("1:9.18.28-1~deb12u2", "Clients provided with BIND 9"),
    "certbot": ("2.1.0-4", "automatically configure HTTPS using Let's Encrypt"),
    "coreutils": ("9.1-1", "GNU core utilities"),
    "cron": ("3.0pl1-162", "process scheduling daemon"),
    "curl": ("7.88.1-10+deb12u8", "command line tool for transferring data with URL syntax"),
    "diffutils": ("1:3.8-4", "File comparison utilities"),
    "file": ("1:5.44-3", "Recognize the type of data in a file using magic numbers"),
    "findutils": ("4.9.0-4", "utilities for finding files--find, xargs"),
    "gzip": ("1.12-1", "GNU compression utilities"),
    "iproute2": ("6.1.0-3", "networking and traffic control tools"),
    "iptables": ("1.8.9-2", "administration tools for packet filtering and NAT"),
    "iptables-persistent": ("1.0.20", "boot-time loader for netfilter rules, iptables plugin"),
    "iputils-ping": ("3:20221126-1", "Tools to test the reachability of network hosts"),
    "jq": ("1.6-2.1", "lightweight and flexible command-line JSON processor"),
    "less": ("590-2.1~deb12u2", "pager program similar to more"),
    "logrotate": ("3.21.0-1", "Log rotation utility"),
    "lsof": ("4.95.0-1", "utility to list open files"),
    "net-tools": ("2.10-0.1", "NET-3 networking toolkit"),
    "netcat-openbsd": ("1.219-1", "TCP/IP swiss army knife"),
    "nginx": ("1.22.1-9", "small, powerful, scalable web/proxy server"),
    "nodejs": ("20.18.1-1nodesource1", "Node.js event-based server-side javascript engine"),
    "openssh-server": ("1:9.2p1-2+deb12u3", "secure shell (SSH) server"),
    "openssl": ("3.0.15-1~deb12u1", "Secure Sockets Layer toolkit - cryptographic utility"),
    "postgresql-15": ("15.10-0+deb12u1", "The World's Most Advanced Open Source Relational Database"),
    "postgresql-client-15": ("15.10-0+deb12u1", "front-end programs for PostgreSQL 15"),
    "procps": ("2:4.0.2-3", "/proc file system utilities"),
    "prometheus-node-exporter": ("1.5.0-1+b6", "Prometheus exporter for machine metrics"),
    "psmisc": ("23.6-1", "utilities that use the proc file system"),
    "redis-server": ("5:7.0.15-1~deb12u1", "Persistent key-value database with network interface"),
    "redis-tools": ("5:7.0.15-1~deb12u1", "Persistent key-value database with network interface (client)"),
    "rsyslog": ("8.2302.0-1", "reliable system and kernel logging daemon"),
    "sudo": ("1.9.13p3-1+deb12u1", "Provide limited super user privileges to specific users"),
    "sysstat": ("12.6.1-1", "system performance tools for Linux"),
    "systemd": ("252.31-1~deb12u1", "system and service manager"),
    "tar": ("1.34+dfsg-1.2+deb12u1", "GNU version of the tar archiving utility"),
    "tree": ("2.1.0-1", "displays an indented directory tree, in color"),
    "util-linux": ("2.38.1-5+deb12u2", "miscellaneous system utilities"),
    "wget": ("1.21.3-1+b2", "retrieves files from the web"),
}
_ONLY_ON_THE_SERVER = ("bind9", "certbot", "iptables", "nginx", "nodejs", "openssl", "postgresql", "redis")


def _installed(run: Invocation) -> list[str]:
    absent = _ONLY_ON_THE_SERVER if isinstance(run.host, Workstation) else ()
    return [name for name in _INSTALLED if not name.startswith(absent)]


def _matching(run: Invocation, patterns: list[str]) -> list[str]:
    return [
        name for name in _installed(run) if any(matches_glob(name, pattern) for pattern in patterns or ["*"])
    ]


def _update(run: Invocation) -> None:
    failure = f"Temporary failure resolving '{_MIRROR}'"
    run.print(f"Err:1 http://{_MIRROR}/debian bookworm InRelease\n  {failure}\nReading package lists...")
    run.warn(f"W: Failed to fetch http://{_MIRROR}/debian/dists/bookworm/InRelease  {failure}")
    run.warn("W: Some index files failed to download. They have been ignored, or old ones used instead.")


def _install(run: Invocation, names: list[str]) -> None:
    run.print(_READING)
    if missing := [name for name in names if name not in _installed(run)]:
        run.stderr += [f"E: Unable to locate package {name}\n" for name in missing]
        run.exit_code = _FAILED
        return
    for name in names:
        run.print(f"{name} is already the newest version ({_INSTALLED[name][0]}).")
    run.print(_NOTHING_TO_DO)


def _clean(run: Invocation) -> None:
    fs = run.host.fs
    with run.attempt(_CACHE, _FAILED):
        for path, _ in list(fs.walk(_CACHE)) if fs.find(_CACHE) else ():
            if path.endswith((".bin", ".deb")):
                fs.remove(path)


@command(
    "apt apt-get", "y|yes|assume-yes q|quiet no-install-recommends purge installed", usage_status=_FAILED
)
def apt(run: Invocation) -> None:
    verb, *names = run.operands or [""]
    if verb == "update":
        _update(run)
    elif verb == "install":
        _install(run, names)
    elif verb in ("upgrade", "dist-upgrade", "full-upgrade", "autoremove", "autoclean") and not names:
        run.print(f"{_READING}\n{_NOTHING_TO_DO}")
    elif verb == "clean":
        _clean(run)
    elif verb == "list":
        run.print("Listing...")
        for name in _matching(run, names):
            run.print(f"{name}/now {_INSTALLED[name][0]} amd64 [installed,local]")
    else:
        raise UsageError(f"unsupported operation '{verb}'")


@command("dpkg", "l|list", usage_status=2)
def dpkg(run: Invocation) -> None:
    if "l" not in run.options:
        raise UsageError("error: need an action option")
    if names := _matching(run, run.operands):
        run.print(f"{_LEGEND}\n||/ {'Name':24} {'Version':22} Architecture Description")
        run.print("-".join(["+++", *("=" * width for width in (24, 22, 12, 40))]))
    for name in names:
        run.print(f"ii  {name:24} {_INSTALLED[name][0]:22} {'amd64':12} {_INSTALLED[name][1]}")
    for pattern in run.operands:
        if not _matching(run, [pattern]):
            run.warn(f"dpkg-query: no packages found matching {pattern}")
            run.exit_code = 1
