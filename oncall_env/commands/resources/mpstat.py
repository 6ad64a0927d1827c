"""mpstat."""

from statistics import fmean

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.resources.sampling import intervals, sysstat_banner
from oncall_env.host.load import Load, LoadSinceBoot


def _print_shares(run: Invocation, cpus: list[str], names: list[str]) -> None:
    """Work is spread evenly, so every core shows the same shares, as in /proc/stat."""

    def print_rows(label: str, figures: list[float]) -> None:
        for cpu in cpus:
            run.print(f"{label:8}{cpu:>8}" + "".join(f"{figure:8.2f}" for figure in figures))

    def print_header(label: str) -> None:
        run.print(f"\n{label:8}{'CPU':>8}" + "".join(f"{'%' + name:>8}" for name in names))

    spans = intervals(run, run.operands)
    history: list[list[float]] = []
    run.print(sysstat_banner(run.host))
    for start, end in spans:
        cpu = (Load if run.operands else LoadSinceBoot)(run.host).cpu_shares()
        shares = {"usr": cpu.user, "sys": cpu.system, "iowait": cpu.iowait, "idle": cpu.idle}
        if not history or cpus[1:]:
            print_header(start)
        history.append([shares.get(name, 0.0) for name in names])
        print_rows(end, history[-1])
    if run.operands and history:
        if cpus[1:]:
            print_header("Average:")
        print_rows("Average:", [fmean(column) for column in zip(*history, strict=True)])


def chosen_cores(run: Invocation) -> list[str]:
    every = ["all", *map(str, range(run.host.hardware.cores))]
    wanted = run.options.value("P", "all")
    cpus = every if wanted == "ALL" else wanted.split(",")
    if not set(cpus) <= set(every):
        raise UsageError("Not that many processors!")
    return cpus


@command("mpstat", "P= u", reports=True)
def mpstat(run: Invocation) -> None:
    names = ["usr", "nice", "sys", "iowait", "irq", "soft", "steal", "guest", "gnice", "idle"]
    _print_shares(run, chosen_cores(run), names)
