"""Installing a host's firewall, resolver, time source, certificate and nightly upkeep."""

from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY
from oncall_env.host import certificates, network
from oncall_env.host.firewall import SAVED_RULES
from oncall_env.host.layout import Directory, File, Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.programs import timesync
from oncall_env.host.provision.renewal import renewal_of
from oncall_env.host.provision.system_files import unit_text
from oncall_env.host.site import Role
from oncall_env.host.unit_files import VENDOR_UNITS, WANTED_AT_BOOT

PRUNING_JOB = "/etc/cron.d/prune-sessions"

_RULES = """\
*filter
:INPUT DROP [0:0]
:FORWARD DROP [0:0]
:OUTPUT ACCEPT [0:0]
-A INPUT -s 198.18.7.0/24 -p tcp -m multiport --dports 80,443 -m comment --comment "brute force" -j DROP
-A INPUT -i lo -j ACCEPT
-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
-A INPUT -s 10.0.0.0/8 -p tcp -m tcp --dport 22 -j ACCEPT
-A INPUT -s 10.0.0.0/8 -p tcp -m tcp --dport 9100 -j ACCEPT
-A INPUT -p tcp -m tcp --dport 80 -j ACCEPT
-A INPUT -p tcp -m tcp --dport 443 -j ACCEPT
COMMIT
"""
_TIME_UNIT = unit_text(
    "Network Time Synchronization", f"Type=notify\nExecStart={timesync.EXECUTABLE}\nRestart=always"
)


def certificate_text(host: Host, issued: int) -> str:
    """A trusted certificate for the site's domain in PEM, valid from the time `issued`."""
    return certificates.issue(host.seed, host.site.domain, host.outside.authority, issued).pem()


def files(host: Host, draw: Draw) -> dict[str, Layout]:
    site, outside = host.site, host.outside
    keys: dict[str, Layout] = {
        "fullchain.pem": certificate_text(host, host.clock.now - draw.randrange(DAY, 45 * DAY)),
        "privkey.pem": File(certificates.pem_block("PRIVATE KEY", draw.randbytes(48)), mode=0o600),
    }
    probe = f"curl -sSi --max-time 5 https://{site.domain}/health"
    return {
        SAVED_RULES: File(_RULES, mode=0o640),
        network.RESOLV_CONF: f"nameserver {outside.resolver}\n",
        timesync.CONFIG: f"[Time]\nNTP={outside.time_server}\n",
        f"{VENDOR_UNITS}/{timesync.UNIT}": _TIME_UNIT,
        f"{WANTED_AT_BOOT}/{timesync.UNIT}": Symlink(f"{VENDOR_UNITS}/{timesync.UNIT}"),
        certificates.live_directory(site.domain): Directory(keys, 0o700),
        **renewal_of(host).files(),
        site.sessions: Directory({}, 0o750, site[Role.APP].user),
        PRUNING_JOB: f"20 2 * * * root find {site.sessions} -type f -mtime +1 -delete\n",
        "/usr/local/bin/healthcheck": File(
            f"#!/bin/sh\n# What the outside probe asks.\n{probe}\n", mode=0o755
        ),
    }
