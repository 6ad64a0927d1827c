"""nginx's command line: testing the configuration and signalling the server."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Verb
from oncall_env.host.programs import nginx_config
from oncall_env.host.programs.nginx import PID_FILE, VERSION, log_line
from oncall_env.host.programs.nginx_config import MAIN_FILE, Config, ConfigError
from oncall_env.host.signals import Signal

_SIGNALS = {"reload": Signal.HUP, "reopen": Signal.USR1, "stop": Signal.TERM, "quit": Signal.TERM}


@command("nginx", "t T q v c= s=", directory="/usr/sbin")
def nginx(run: Invocation) -> None:
    options = run.options
    path = run.path(options.value("c", MAIN_FILE))
    testing = "t" in options or "T" in options
    if run.operands:
        raise UsageError(f'invalid option: "{run.operands[0]}"')
    if "v" in options:
        run.warn(f"nginx version: {VERSION}")
        return
    if not testing and "s" not in options:
        raise UsageError("unsupported: starting outside systemd; use 'systemctl start nginx'")
    if not testing and options.value("s") not in _SIGNALS:
        raise UsageError(f'invalid option: "-s {options.value("s")}"')
    try:
        config = nginx_config.load(run.host, path)
    except ConfigError as error:
        run.warn(log_line(run.host.clock.now, "emerg", run.host.processes.last_pid + 1, str(error)))
        run.exit_code = 1
        if "c" not in options:  # a file of the operator's choosing says nothing about the host
            run.sources.append(str(error))
        if testing:
            run.fail(f"configuration file {path} test failed")
        return
    if testing:
        _report(run, path, config)
    else:
        _signal(run, _SIGNALS[options.value("s")])


def _report(run: Invocation, path: str, config: Config) -> None:
    if "q" not in run.options:
        run.warn(f"nginx: the configuration file {path} syntax is ok")
        run.warn(f"nginx: configuration file {path} test is successful")
    for file in dict.fromkeys(config.files) if "T" in run.options else ():
        run.print(f"# configuration file {file}:\n{run.read(file).data.decode(errors='replace')}")


def _signal(run: Invocation, signal: Signal) -> None:
    host = run.host
    try:
        text = host.fs.text(PID_FILE).strip()
    except OSError as error:
        raise UsageError(f'[error] open() "{PID_FILE}" failed ({error.errno}: {error.strerror})') from None
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise UsageError(f'[error] invalid PID number "{text}" in "{PID_FILE}"')
    process = host.processes.table.get(int(text))
    if process is None:
        raise UsageError(f"[alert] kill({text}, {int(signal)}) failed (3: No such process)")
    if signal is Signal.TERM or process.comm != "nginx":
        host.processes.signal(process.pid, signal)
        return
    host.changes.record(Verb.RELOAD, process.unit)  # the same act as `systemctl reload`
    with host.changes.paused:
        host.processes.signal(process.pid, signal)
