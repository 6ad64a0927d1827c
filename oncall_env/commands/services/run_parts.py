"""run-parts."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.crontabs import parts_in


@command("run-parts", "test list v|verbose report exit-on-error", as_caller=True)
def run_parts(run: Invocation) -> None:
    run.require_operands()
    directory = run.operands[0].rstrip("/")
    if not run.host.fs.find(f"{run.path(run.operands[0])}/"):
        raise UsageError(f"failed to open directory {directory}: No such file or directory")
    for name in parts_in(run.host.fs, run.path(run.operands[0]), executable="list" not in run.options):
        path = f"{directory}/{name}"
        if "test" in run.options or "list" in run.options:
            run.print(path)
            continue
        if "v" in run.options:
            run.warn(f"run-parts: executing {path}")
        reply = run.caller.execute(run.call._replace(name=path, argv=[], stdin=None))
        run.write(
            f"{path}:\n" * ("report" in run.options and bool(reply.stdout + reply.stderr)) + reply.stdout
        )
        run.stderr.append(reply.stderr)
        if reply.exit_code:
            run.fail(f"{path} exited with return code {reply.exit_code}")
            if "exit-on-error" in run.options:
                return
