"""Lowering one of a unit's limits, wherever the value in force may be."""

import re

from oncall_env.common.rng import Draw
from oncall_env.faults.host.common.staging import add_drop_in
from oncall_env.host.machine import Host
from oncall_env.host.unit_files import ADMIN_UNITS, sources_of


def set_in_unit(host: Host, draw: Draw, unit: str, key: str, value: str) -> None:
    """Edit the line that counts, or add a drop-in. `key` is all of the line that comes before the value."""
    line = re.compile(rf"^{re.escape(key)}.*", re.MULTILINE)
    paths = [path for path, node in sources_of(host.fs, unit) if line.search(node.data.decode())]
    if paths and draw.random() < 0.6:
        host.fs.write(paths[-1], line.sub(key + value, host.fs.text(paths[-1])).encode())
        host.systemd.daemon_reload()
    else:
        add_drop_in(host, draw, unit, f"[Service]\n{key}{value}")


def setting_in_unit(unit: str, key: str, value: str) -> str:
    """A command line that edits the line that counts, and restarts the unit."""
    last = f"grep -rl '^{key}' {ADMIN_UNITS}/{unit}* | sort | tail -n 1"
    edit = f"xargs -r sed -i 's/^{key}.*/{key}{value}/'"
    return f"{last} | {edit}; systemctl daemon-reload; systemctl restart {unit}"
