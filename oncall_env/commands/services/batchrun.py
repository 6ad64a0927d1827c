"""The batch jobs' runner, typed by hand."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs import batch


@command(batch.EXECUTABLE, None, directory=None)
def batchrun(run: Invocation) -> None:
    raise UsageError("unsupported: a job runs only as the main process of its unit; use systemctl start")
