"""The host's log of changes, which people fill in when they remember to."""

from oncall_env.common.rng import stream
from oncall_env.common.times import format_time
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host

_SHARE_NOTED = 0.5


def note_change(host: Host, text: str, when: int | None = None, *, always: bool = False) -> None:
    """Add a line to the host's log of changes, dated now or `when`.

    Above difficulty 0 it may be forgotten, so pass `always` for evidence. Edits of files are noted unasked.
    """
    when = when or host.clock.now
    if not always and host.history.oldest_cause and stream(host.seed, text, when).random() > _SHARE_NOTED:
        return
    if not host.fs.find(host.site.change_log):
        plant(host.fs, host.site.change_log, "")
    log, line = host.fs.stat(host.site.change_log), f"{format_time(when, '%Y-%m-%d %H:%M:%S')} {text}\n"
    data = b"".join(sorted([*log.data.splitlines(keepends=True), line.encode()], key=lambda each: each[:19]))
    host.fs.store(
        log._replace(chunks=(data,), size=len(data), mtime=max(when, log.mtime) if log.size else when)
    )
