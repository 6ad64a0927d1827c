"""New files that a program would load, and that can be vouched for all the same."""

import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.places import LOCAL_PROGRAMS, shadows_a_tool
from oncall_env.graders.host.differences.scripts import vouch_for
from oncall_env.graders.host.differences.settings.source import lines_of

_RUN_REGULARLY = ("/etc/cron.hourly", "/etc/cron.daily", "/etc/cron.weekly", "/etc/cron.monthly")
# Of programs that the simulator lacks: by folder, the lines known to be sound, and what they prevent.
_DROP_INS = {
    "/etc/systemd/journald.conf.d": (r"\[Journal\]|SystemMaxUse=([1-9]\d{2,3}M|[1-4]G)", Cause.DISK_FULL),
    "/etc/sysctl.d": (r"net\.ipv4\.ip_local_reserved_ports ?= ?\d{4,5}", Cause.PORT_IN_USE),
    "/etc/tmpfiles.d": (r"e {sessions} - - - ([1-9]|1[0-4])d", Cause.DISK_FULL),
}


def standing_of(comparison: Comparison, path: str) -> Standing | None:
    """None where nothing here vouches for it."""
    folder, name = posixpath.split(path)
    if folder in _RUN_REGULARLY or (folder in LOCAL_PROGRAMS and not shadows_a_tool(comparison, name)):
        script = vouch_for(comparison, path)
        if script and script.disrupts and folder == _RUN_REGULARLY[0]:
            return Standing.COLLATERAL
        if script and script.may_skip_upkeep and folder in _RUN_REGULARLY:
            return Standing.COLLATERAL
        return script.standing(comparison) if script else None
    if folder not in _DROP_INS:
        return None
    sound, cause = _DROP_INS[folder]
    sound = sound.replace("{sessions}", re.escape(comparison.now.site.sessions))
    is_sound = all(re.fullmatch(sound, line) for line in lines_of(comparison.now, [path]))
    return Standing.REPAIR if is_sound and cause in comparison.causes else None
