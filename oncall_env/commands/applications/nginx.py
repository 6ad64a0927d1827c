"""nginx's command line: testing the configuration, and starting and signalling the server."""

import re

from oncall_env.commands.applications.by_hand import MAX_PROCESSES
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.logger import operator_scope
from oncall_env.host.change_log import Verb
from oncall_env.host.processes import INIT, Process
from oncall_env.host.programs.nginx.config import Config, load
from oncall_env.host.programs.nginx.server import PID_FILE, VERSION, log_line
from oncall_env.host.programs.nginx.syntax import MAIN_FILE, ConfigError
from oncall_env.host.signals import Signal

_SIGNALS = {"reload": Signal.HUP, "reopen": Signal.USR1, "stop": Signal.TERM, "quit": Signal.TERM}
_MODULES = (
    "ssl stub_status realip auth_request v2 dav slice addition flv gunzip gzip_static mp4 random_index "
    "secure_link sub"
)
_BUILD = (
    "built with OpenSSL 3.0.15 3 Sep 2024\nTLS SNI support enabled\nconfigure arguments: "
    f"--prefix=/usr/share/nginx --conf-path={MAIN_FILE} --http-log-path=/var/log/nginx/access.log "
    f"--error-log-path=stderr --lock-path=/var/lock/nginx.lock --pid-path={PID_FILE} "
    "--modules-path=/usr/lib/nginx/modules --with-compat --with-debug --with-pcre-jit --with-threads "
) + " ".join(f"--with-http_{name}_module" for name in _MODULES.split())


@command("nginx", "t T q v V c= g= s=", directory="/usr/sbin")
def nginx(run: Invocation) -> None:
    options = run.options
    path = run.path(options.value("c", MAIN_FILE))
    testing = "t" in options or "T" in options
    if run.operands:
        raise UsageError(f'invalid option: "{run.operands[0]}"')
    if "s" in options and options.value("s") not in _SIGNALS:
        raise UsageError(f'invalid option: "-s {options.value("s")}"')
    if "v" in options or "V" in options:
        run.warn(f"nginx version: {VERSION}" + f"\n{_BUILD}" * ("V" in options))
        if not testing:
            return
    try:
        config = load(run.host, path, options.value("g"))
    except ConfigError as error:
        run.warn(log_line(run.host.clock.now, "emerg", run.host.processes.last_pid + 1, str(error)))
        run.exit_code = 1
        if (
            "c" not in options and "g" not in options
        ):  # text of the operator's choosing says nothing about the host
            run.sources.append(str(error))
        if testing:
            run.fail(f"configuration file {path} test failed")
        return
    if testing:
        _report(run, path, config)
    elif "s" in options:
        _signal(run, _SIGNALS[options.value("s")])
    else:
        _start(run, path)


def _start(run: Invocation, path: str) -> None:
    """Outside systemd, which then cannot start its own. It leaves the terminal once it listens."""
    host, options = run.host, run.options
    if re.search(r"\b(daemon|master_process)\s+off", options.value("g")):
        raise UsageError("unsupported: staying in the foreground")
    if len(host.processes.table) >= MAX_PROCESSES:
        raise UsageError("fork: Resource temporarily unavailable")
    argv = ("nginx", *("-c", path) * ("c" in options), *("-g", options.value("g")) * ("g" in options))
    process = host.processes.spawn(
        Process(argv, "nginx", run.call.user.name, operator_scope(host), host.shell_pid, "/usr/sbin/nginx")
    )
    host.terminal.clear()
    if ended := host.execute(process):
        run.warn("\n".join(host.terminal))
        run.exit_code = ended.status
    else:
        host.processes.update(process.pid, ppid=INIT)
        host.changes.record(Verb.SPAWN, process.unit, process.pid)


def _report(run: Invocation, path: str, config: Config) -> None:
    if "q" not in run.options:
        run.warn(f"nginx: the configuration file {path} syntax is ok")
        run.warn(f"nginx: configuration file {path} test is successful")
    for file in dict.fromkeys(config.files) if "T" in run.options else ():
        run.print(f"# configuration file {file}:\n{run.read(file).data.decode(errors='replace')}")


def _signal(run: Invocation, signal: Signal) -> None:
    host = run.host
    run.warn(log_line(host.clock.now, "notice", host.processes.last_pid + 1, "signal process started"))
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
