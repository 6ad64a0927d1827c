"""Changes that look like those of faults, and break nothing."""

from oncall_env.common.rng import Draw
from oncall_env.faults.host.common.staging import add_drop_in, site_file
from oncall_env.host import network
from oncall_env.host.firewall import SAVED_RULES
from oncall_env.host.machine import Host
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS

_SETTINGS = ("TimeoutStopSec=30", "TimeoutStartSec=120", "Environment=TZ=UTC", "Environment=LANG=C.UTF-8")


def change_harmlessly(host: Host, draw: Draw) -> None:
    if draw.random() < 0.3:
        unit = host.site[draw.choice([role for role in host.site.services if role is not Role.PROXY])].unit
        # Its daemon-reload would lift a start limit.
        is_limited = any(state.result == "start-limit-hit" for state in host.systemd.states.values())
        if not (is_limited or host.fs.find(f"{ADMIN_UNITS}/{unit}.d")):
            add_drop_in(host, draw, unit, f"[Service]\n{draw.choice(_SETTINGS)}")
        return
    configs = [service.config for service in host.site.own.values()]
    path = draw.choice([*configs, site_file(host), network.RESOLV_CONF, SAVED_RULES, "/etc/fstab"])
    if host.fs.find(path):
        host.fs.retag(path, mtime=host.clock.now)
