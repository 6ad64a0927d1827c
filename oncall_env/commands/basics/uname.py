"""What machine this is: uname, arch and hostname."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command

_MACHINE = "x86_64"


@command(
    "uname",
    "a|all s|kernel-name n|nodename r|kernel-release v|kernel-version m|machine p|processor "
    "i|hardware-platform o|operating-system",
)
def uname(run: Invocation) -> None:
    if run.operands:
        raise UsageError(f"extra operand '{run.operands[0]}'")
    banner = run.host.fs.text("/proc/version").strip()
    facts = {"s": "Linux", "n": run.host.hostname, "r": banner.split()[2], "v": banner[banner.index("#") :]}
    facts |= {"m": _MACHINE, "p": "unknown", "i": "unknown", "o": "GNU/Linux"}
    wanted = "snrvmo" if "a" in run.options else [flag for flag in facts if flag in run.options] or "s"
    run.print(" ".join(facts[flag] for flag in wanted))


@command("arch")
def arch(run: Invocation) -> None:
    run.print(_MACHINE)


@command("hostname", "s|short f|fqdn|long i|ip-address I|all-ip-addresses d|domain A|all-fqdns")
def hostname(run: Invocation) -> None:
    if run.operands:
        raise UsageError("the host name is managed by cloud-init")
    choice, host = run.options.last_of("s", "i", "I", "d", "A"), run.host
    if choice in ("i", "I"):
        run.print(host.hardware.address + " " * (choice == "I"))
    elif choice == "d":
        run.write(f"{host.hostname.partition('.')[2]}\n".lstrip())
    else:
        run.print(host.hostname.partition(".")[0] if choice == "s" else host.hostname + " " * (choice == "A"))
