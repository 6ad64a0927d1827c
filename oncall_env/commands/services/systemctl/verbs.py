"""systemctl's command line, and `service`, which is another way to write it."""

import re
from collections.abc import Callable
from functools import partial

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services import power, wording
from oncall_env.commands.services.systemctl import installation, jobs, listings, properties, status, units
from oncall_env.host.unit_files import BOOT_TARGET, installed_units
from oncall_env.host.unit_process import SEARCH_PATH
from oncall_env.host.unit_state import UnitError

_OPTIONS = (
    "a|all t|type= state= failed p|property= P= value n|lines= o|output= q|quiet now plain no-legend "
    "reverse after before s|signal= kill-whom|kill-who= no-block l|full no-pager no-ask-password "
    "system user version runtime wait"
)
_ONLY_FOR = {
    "o": ("output", ("status", "list-units", "list-unit-files")),
    "runtime": ("runtime", ("set-property",)),
    "wait": ("wait", ("start", "is-system-running")),
}
_VERBS: dict[str, Callable[[Invocation, list[str]], None]] = {
    "status": status.status,
    "cat": status.cat,
    "is-active": status.is_active,
    "is-enabled": status.is_enabled,
    "is-failed": status.is_failed,
    "is-system-running": status.is_system_running,
    "show": properties.show,
    "list-units": listings.list_units,
    "list-unit-files": listings.list_unit_files,
    "list-dependencies": listings.list_dependencies,
    "list-timers": listings.list_timers,
    "list-sockets": listings.list_sockets,
    "list-jobs": lambda run, _: run.print("No jobs running."),
    "show-environment": lambda run, _: run.print(f"LANG=C.UTF-8\nPATH={SEARCH_PATH}"),
    "get-default": lambda run, _: run.print(BOOT_TARGET),
    **{verb: partial(jobs.run_jobs, verb) for verb in jobs.JOBS},
    "kill": jobs.kill,
    "reset-failed": jobs.reset_failed,
    "daemon-reload": jobs.daemon_reload,
    "daemon-reexec": jobs.daemon_reload,
    **{verb: partial(installation.change_files, verb) for verb in installation.CHANGES},
    "set-property": installation.set_property,
    "edit": installation.edit,
    "reboot": lambda run, _: power.restart_host(run),
    "poweroff": lambda run, _: power.refuse_to_power_off(run),
    "halt": lambda run, _: power.refuse_to_power_off(run),
}


@command("systemctl", _OPTIONS, reports=True)
def systemctl(run: Invocation) -> None:
    verb, *words = run.operands or ["list-units"]
    if "version" in run.options:
        run.print(wording.VERSION)
    elif "user" in run.options:
        units.complain(run, "Failed to connect to bus: No medium found")
    elif verb not in _VERBS:
        raise UsageError(f"unsupported command verb '{verb}'")
    elif refused := [
        name for key, (name, verbs) in _ONLY_FOR.items() if key in run.options and verb not in verbs
    ]:
        raise UsageError(f"unsupported option '--{refused[0]}' for {verb}")
    else:
        try:
            _VERBS[verb](run, words)
        except UnitError as error:
            units.complain(run, str(error), error.status)


@command("invoke-rc.d", directory="/usr/sbin", reports=True)
@command("service", "status-all full-restart", directory="/usr/sbin", reports=True)
def service(run: Invocation) -> None:
    if "status-all" in run.options:
        for name in (name for name in installed_units(run.host.fs) if re.fullmatch(r"[^@]*\.service", name)):
            mark = "+" if run.host.systemd.main_process(run.host.site.unit_behind(name)) else "-"
            run.print(f" [ {mark} ]  {name.removesuffix('.service')}")
        return
    words = [*run.operands, *(["restart"] if "full-restart" in run.options else [])]
    if len(words) != 2:
        units.complain(
            run, "Usage: service < option > | --status-all | [ service_name [ command | --full-restart ] ]"
        )
    elif words == ["nginx", "configtest"] and run.host.fs.find("/etc/init.d/nginx"):
        run.exit_code = run.execute(run.call._replace(name="nginx", argv=["-t", "-q"]))
        run.print(f"Testing nginx configuration:{' failed!' if run.exit_code else '.'}")
    elif words == ["nginx", "rotate"] and run.host.fs.find("/etc/init.d/nginx"):
        run.execute(run.call._replace(name="nginx", argv=["-s", "reopen"]))
        run.print("Re-opening nginx log files: nginx.")
    elif words[1] != "status" and words[1] not in jobs.JOBS:
        raise UsageError(f"unsupported action '{words[1]}'")
    else:
        run.options = parse(_OPTIONS, words[::-1])
        systemctl(run)
