"""How the scheduled jobs that are running slow a request down."""

from oncall_env.host.programs import batch
from oncall_env.host.programs.service.call import Call, RequestFailed

_COMMIT_MILLISECONDS = 12  # on an idle disk
_WRITE_DEADLINE = 8000
_MILLISECONDS_PER_BUSY_CORE = 15
TIMED_OUT = f"transaction timed out after {_WRITE_DEADLINE} ms"


def wait_for_resources(call: Call) -> int:
    """A stage of a request. A write waits for the data disk, and reads come from memory."""
    runs = batch.running(call.host)
    milliseconds = (
        sum(run.workers * run.speed * run.job.cpu for run in runs) / 100 * _MILLISECONDS_PER_BUSY_CORE
    )
    if runs and call.request.method == "POST":
        spare = 1 - sum(run.disk_share for run in runs if not run.yields)
        if spare < -1e-9:
            raise RequestFailed(TIMED_OUT, 504, _WRITE_DEADLINE)
        milliseconds += _COMMIT_MILLISECONDS / max(spare, 0.03)
    return int(milliseconds)
