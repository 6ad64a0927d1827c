"""systemd-run, which makes a unit that lasts until it ends."""

import re

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl.units import complain, unit_name
from oncall_env.host.unit_files import TRANSIENT_UNITS, unit_from
from oncall_env.host.unit_keys import is_known
from oncall_env.host.unit_process import find_program
from oncall_env.host.unit_state import UnitError, UnitPhase

_TIMES = {
    "on-active": "OnActiveSec",
    "on-boot": "OnBootSec",
    "on-unit-active": "OnUnitActiveSec",
    "on-calendar": "OnCalendar",
}
_SETTINGS = {
    "uid": "User",
    "gid": "Group",
    "nice": "Nice",
    "working-directory": "WorkingDirectory",
    "service-type": "Type",
    "E": "Environment",
}
_OPTIONS = (
    "u|unit= p|property= description= E|setenv= uid= gid= nice= working-directory= service-type= "
    "d|same-dir r|remain-after-exit wait P|pipe q|quiet G|collect no-block system "
) + " ".join(f"{option}=" for option in _TIMES)
_HEADER = "# This is a transient unit file, created programmatically via the systemd API. Do not edit.\n"
_LONGEST_WAIT = 3600


@command("systemd-run", None)
def systemd_run(run: Invocation) -> None:
    host, options = run.host, parse(_OPTIONS, run.call.argv, stop_at_operand=True)
    run.options = options
    if not run.operands:
        complain(run, "Command line to execute required.")
        return
    stem = unit_name(options.value("u", f"run-u{host.processes.last_pid}")).rpartition(".")[0]
    service, timer = f"{stem}.service", f"{stem}.timer"
    times = "".join(f"{key}={value}\n" for option, key in _TIMES.items() for value in options.values(option))
    try:
        _write(run, service, _service_text(run))
        if times:
            _write(run, timer, f"[Timer]\n{times}")
        _tell(
            run,
            f"Running timer as unit: {timer}\nWill run service as unit: {service}"
            if times
            else f"Running as unit: {service}",
        )
        if times or not ("wait" in options or "P" in options):
            host.systemd.start(timer if times else service)
        else:
            _run_and_wait(run, service)
    except UnitError as error:
        complain(run, str(error))
    if "G" in options and host.systemd.state(service).phase is UnitPhase.FAILED:
        host.systemd.reset_failed(service)


def _tell(run: Invocation, text: str) -> None:
    if "q" not in run.options:
        run.warn(text)


def _quoted(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def _service_text(run: Invocation) -> str:
    options, (program, *arguments) = run.options, run.operands
    if any("\n" in word for word in run.call.argv):
        raise UsageError("unsupported: a line break in an argument")
    try:
        path = find_program(run.host.fs, run.path(program) if "/" in program else program)[0]
    except OSError as error:
        raise UnitError(f"Failed to find executable {program}: {error.strerror}") from None
    lines = [f"{key}={value}" for option, key in _SETTINGS.items() for value in options.values(option)]
    lines += [f"WorkingDirectory={run.call.cwd}"] * ("d" in options) + ["RemainAfterExit=yes"] * (
        "r" in options
    )
    for assignment in options.values("p"):
        if not is_known("Service", assignment.partition("=")[0]):
            raise UnitError(f"Unknown assignment: {assignment}")
        lines.append(assignment)
    lines.append(f"ExecStart={' '.join(map(_quoted, [path, *arguments]))}")
    description = options.value("description", " ".join([path, *arguments]))
    return f"[Unit]\nDescription={description}\n\n[Service]\n" + "".join(f"{line}\n" for line in lines)


def _write(run: Invocation, name: str, text: str) -> None:
    fs, path = run.host.fs, f"{TRANSIENT_UNITS}/{name}"
    failed = f"Failed to start transient {name.rpartition('.')[2]} unit"
    if run.host.systemd.unit(name):
        raise UnitError(f"{failed}: Unit {name} was already loaded or has a fragment file.")
    try:
        fs.write(path, (_HEADER + text).encode())
    except OSError as error:
        raise UnitError(f"{failed}: {error.strerror}") from None
    if complaints := unit_from(name, ((path, fs.stat(path)),)).complaints:
        for suffix in (".service", ".timer"):
            if fs.find(written := path.rpartition(".")[0] + suffix):
                fs.remove(written)
        raise UnitError(f"{failed}: {complaints[0].partition(' ')[2].replace(', ignoring', '')}")


def _run_and_wait(run: Invocation, name: str) -> None:
    host, earlier, began = run.host, len(run.host.journal.written), run.host.clock.now
    host.systemd.try_start(name)
    end = min(began + _LONGEST_WAIT, run.call.deadline or 2**62)
    while host.systemd.main_process(name) and host.clock.now < end:
        wakes = min(process.program.wakes_at for process in host.processes.of_unit(name))
        run.wait(max(1, min(wakes, end) - host.clock.now))
    entries = [entry for entry in host.journal.written[earlier:] if entry.unit == name]
    if "P" in run.options:
        run.write("".join(f"{entry.message}\n" for entry in entries if entry.identifier != "systemd"))
    if host.systemd.main_process(name):
        complain(run, "^C", 130)
        return
    state = host.systemd.state(name)  # one that ended well is forgotten by now
    status = state.exit.signal or state.exit.status if state.exit else 0
    run.exit_code = status or int(state.result != "success")
    if "wait" in run.options:
        code = "killed" if state.exit and state.exit.signal else "exited"
        _tell(
            run,
            f"Finished with result: {state.result}\n"
            f"Main processes terminated with: code={code}/status={status}\n"
            f"Service runtime: {wording.elapsed(host.clock.now - began)}",
        )
