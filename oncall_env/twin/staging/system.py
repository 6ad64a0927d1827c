"""What a guest needs that the simulator takes for granted: volumes, accounts, a network and whom to trust."""

from shlex import quote

from oncall_env.common.units import MB
from oncall_env.host.accounts import SYSTEM_USERS
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import other_proxies, proxy_of
from oncall_env.host.provision.image import ROOT_VOLUME
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.unit_files import VENDOR_UNITS, WANTED_AT_BOOT
from oncall_env.twin import neighbours, registry, scale
from oncall_env.twin.authority import Authority
from oncall_env.twin.guest.machine import Hardware

# What the real installation and the real cluster take, which no scale makes smaller.
_ROOT_EXTRA, _DATA_EXTRA, _CLUSTER_INODES = 48 * MB, 32 * MB, 1400
_SERVICES_GROUP = 890  # and the services' accounts come after it, since Debian has taken the simulator's ids


def hardware_of(host: Host) -> Hardware:
    root, data = host.fs.volumes[ROOT_VOLUME], host.fs.volumes[DATA_VOLUME]
    return Hardware(
        hostname=host.hostname,
        address=host.hardware.address,
        neighbours=neighbours.addresses(host),
        root_size=root.size // scale.SIZE + _ROOT_EXTRA,
        data_mount=host.site.data_mount,
        data_size=data.size // scale.SIZE + _DATA_EXTRA,
        data_inodes=data.inode_limit + _CLUSTER_INODES,
    )


def installation(host: Host, authority: Authority) -> str:
    """A script for a bare guest."""
    debians = (*SYSTEM_USERS, *proxy_of(host.site).users)
    users = [user for user in host.accounts.users.values() if user not in debians]
    absent = [path for proxy in other_proxies(host.site) for path in proxy.installed_paths]
    services = [user.name for user in users if user.uid < 1000]
    ids = {user.name: user.uid for user in users} | {
        n: i for i, n in enumerate(services, _SERVICES_GROUP + 1)
    }
    interface = f"address {host.hardware.address}/16\n  gateway {neighbours.gateway(host)}"
    additions = {
        "/etc/passwd": [f"{u.name}:x:{ids[u.name]}:{ids[u.name]}::{u.home}:{u.shell}" for u in users],
        "/etc/shadow": [f"{user.name}:!:20052::::::" for user in users],
        "/etc/group": [
            *(f"{user.name}:x:{ids[user.name]}:" for user in users),
            f"services:x:{_SERVICES_GROUP}:{','.join(services)}",
        ],
        "/etc/tmpfiles.d/pid-files.conf": ["z /run 0775 root services"],
        # An upload has its full size, for which the root volume is too small.
        "/etc/tmpfiles.d/uploads.conf": [
            "d /run/uploads 0700 www-data",
            "L+ /var/lib/nginx/body - - - - /run/uploads",
        ],
        "/etc/network/interfaces": ["auto eth0", f"iface eth0 inet static\n  {interface}"],
        "/etc/npmrc": [
            f"registry=http://{neighbours.registry_address(host)}/",
            *("audit=false", "fund=false", "update-notifier=false"),
        ],
        "/etc/pip.conf": [
            *("[global]", "no-cache-dir = true", "disable-pip-version-check = true"),
            f"index-url = http://{neighbours.registry_address(host)}/{registry.PYTHON_INDEX}",
            f"trusted-host = {neighbours.registry_address(host)}",
        ],
        "/usr/lib/platform/authority": [host.outside.authority],
    }
    return "\n".join(
        [
            *(f"printf '%s\\n' {' '.join(map(quote, lines))} >> {path}" for path, lines in additions.items()),
            f"printf %s {quote(authority.certificate.decode())} > /etc/ssl/certs/ca-certificates.crt",
            "sed -i /imklog/d /etc/rsyslog.conf",  # a guest has no kernel of its own to hear from
            "systemd-tmpfiles --create pid-files.conf uploads.conf",
            f"rm -rf {' '.join(absent)}",
            f"ln -s {VENDOR_UNITS}/networking.service {WANTED_AT_BOOT}",
        ]
    )
