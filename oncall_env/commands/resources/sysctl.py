"""sysctl, which reads /proc/sys."""

from oncall_env.cluster.monitoring.patterns import whole_match
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.procfs.kernel_settings import DROP_CACHES, FILES


@command(
    "sysctl",
    "a|A|all n|values N|names w|write q|quiet e|ignore r|pattern=",
    directory="/usr/sbin",
    reports=True,
)
def sysctl(run: Invocation) -> None:
    if "a" in run.options:
        _show(run, "sys")
        return
    if not run.operands:
        raise UsageError("no variables specified\nTry `sysctl --help' for more information.")
    for operand in run.operands:
        key, is_assignment, value = (part.strip() for part in operand.partition("="))
        name = f"sys/{key.replace('.', '/')}"
        if not any(f"{known}/".startswith(f"{name}/") for known in FILES):
            if "e" not in run.options:
                run.fail(f"cannot stat /proc/{name}: No such file or directory")
        elif is_assignment:
            _set(run, name, value)
        elif "w" in run.options:
            run.fail(f'"{operand}" must be of the form name=value')
        else:
            _show(run, name)


def _key(name: str) -> str:
    return name.removeprefix("sys/").replace("/", ".")


def _show(run: Invocation, prefix: str) -> None:
    try:
        is_wanted = whole_match(f".*(?:{run.options.value('r')}).*")
    except ValueError:
        raise UsageError(f"invalid pattern '{run.options.value('r')}'") from None
    for name, read in sorted(FILES.items()):
        is_readable = name != DROP_CACHES
        if f"{name}/".startswith(f"{prefix}/") and is_readable and is_wanted(_key(name)):
            _print(run, name, read(run.host).rstrip("\n"))


def _print(run: Invocation, name: str, value: str) -> None:
    run.print(
        _key(name) if "N" in run.options else value if "n" in run.options else f"{_key(name)} = {value}"
    )


def _set(run: Invocation, name: str, value: str) -> None:
    """Dropping caches changes nothing: they count as available already, and fill again at once."""
    if name != DROP_CACHES or run.call.user.uid:
        run.fail(f'setting key "{_key(name)}": Operation not permitted')
    elif value not in ("1", "2", "3"):
        run.fail(f'setting key "{_key(name)}": Invalid argument')
    elif "q" not in run.options:
        _print(run, name, value)
