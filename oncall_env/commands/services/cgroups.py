"""systemd-cgls and systemd-cgtop."""

from collections import defaultdict

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services import wording
from oncall_env.commands.services.systemctl import units
from oncall_env.host.processes import Process


@command("systemd-cgls", "u|unit=? l|full no-pager", reports=True)
def systemd_cgls(run: Invocation) -> None:
    host, tree = run.host, units.cgroup_tree(run.host)
    if "u" not in run.options:
        if run.operands:
            raise UsageError("unsupported: a path; name a unit with --unit")
        run.print("\n".join(["Control group /:", "-.slice", *units.draw_tree(tree)]))
        return
    for name in units.expand(host, filter(None, [run.options.value("u"), *run.operands])):
        if not host.processes.of_unit(name):
            units.complain(run, f"Unit {name} not found.")
            continue
        path, branch = units.control_group(host, name), tree
        for part in path.split("/")[1:]:
            branch = branch[part]
        run.print("\n".join([f"Unit {name} ({path}):", *units.draw_tree(branch)]))


@command("systemd-cgtop", "b|batch n|iterations= 1 d|delay= m c t p order= depth= r|raw", reports=True)
def systemd_cgtop(run: Invocation) -> None:
    """Without a terminal it prints no header, and a first round has no rates yet."""
    host, options = run.host, run.options
    if run.operands:
        raise UsageError(f"unsupported operand '{run.operands[0]}'")
    groups: dict[str, list[Process]] = defaultdict(list)
    for process in (each for each in host.processes if each.unit):
        parts = units.control_group(host, process.unit).split("/")[1:]
        for depth in range(min(len(parts), options.integer("depth", 3)) + 1):
            groups["/".join(parts[:depth]) or "/"].append(process)
    order = options.value("order", options.last_of("m", "c", "t", "p") or "c")[:1]
    for round_number in range(max(1, min(options.integer("n", 1), 3))):
        run.wait(bool(round_number))
        rows = [
            (
                path,
                sum(each.threads for each in members),
                sum(each.cpu for each in members) * bool(round_number),
                sum(each.rss(host.clock.now) for each in members),
            )
            for path, members in sorted(groups.items())
        ]
        rows.sort(key=lambda row: -{"t": row[1], "c": row[2], "m": row[3]}.get(order, 0))
        for path, tasks, cpu, memory in rows:
            share, size = (
                f"{cpu:.1f}" if round_number else "-",
                memory if "r" in options else wording.size(memory),
            )
            run.print(f"{path:63} {tasks:7} {share:>6} {size:>8} {'-':>8} {'-':>8}")
        run.print()
