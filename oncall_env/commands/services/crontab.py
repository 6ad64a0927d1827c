"""crontab."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host import crontabs


@command("crontab", "l r e u=", reports=True)
def crontab(run: Invocation) -> None:
    user = run.options.value("u", run.call.user.name)
    if user not in run.host.accounts.users:
        raise UsageError(f" user `{user}' unknown")
    path, fs = f"{crontabs.SPOOL}/{user}", run.host.fs
    action = run.options.last_of("l", "r", "e")
    if action == "e":
        raise UsageError("cannot start an editor without a terminal; pipe the new table to 'crontab -'")
    if action and not fs.find(path):
        run.warn(f"no crontab for {user}")
        run.exit_code = 1
        return
    with run.attempt(path):
        if action == "l":
            run.write(run.read(path).data.decode(errors="replace"))
        elif action == "r":
            fs.remove(path)
        else:
            _install(run, user, path)


def _install(run: Invocation, user: str, path: str) -> None:
    source = run.operands[0] if run.operands else "-"
    if not run.operands and run.call.stdin is None:
        raise UsageError("usage error: file name or - (for stdin) must be specified")
    try:
        table = run.read_to_parse(source)
    except OSError as error:
        run.warn(f"{source}: {error.strerror}")
        run.exit_code = 1
        return
    if mistake := _first_mistake(run, table, source, user):
        run.warn(mistake)
        run.exit_code = 1
        return
    run.host.fs.write(path, table.encode())
    run.host.fs.retag(path, mode=0o600, owner=user, group="crontab")


def _first_mistake(run: Invocation, text: str, source: str, user: str) -> str | None:
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            if job := crontabs.parse_line(line, user):
                crontabs.next_run(job.schedule, run.host.clock.now)
        except ValueError as error:
            return f'"{source}":{number}: {error}\nerrors in crontab file, can\'t install.'
    if text and not text.endswith("\n"):
        return "new crontab file is missing newline before EOF, can't install."
    return None
