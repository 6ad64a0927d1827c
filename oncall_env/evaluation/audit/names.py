"""The first leak check: nothing that an agent can read names the fault."""

import re
from collections.abc import Iterator

from oncall_env.cluster import logs
from oncall_env.commands import open_shell
from oncall_env.common.protocol import Diagnose
from oncall_env.evaluation.audit.case import Case
from oncall_env.faults.fault import scenarios_of
from oncall_env.host.inodes import Inode
from oncall_env.host.machine import Host

# Words of the simulation's own, which no real system would use of itself.
TELL_TALES = ("bystander", "chaos", "culprit", "decoy", "false_alarm", "faulty", "hog", "injected", "leaky")
_SYSTEMDS_OWN = "start-limit-hit"  # which it says of any unit that fails too often
_EVERY_OBJECT = "kubectl --context breakglass get all,cm,pvc,netpol,nodes,events -A -o json"


def leaked_names(case: Case) -> Iterator[str]:
    """A plain word such as `hard` gives away only its own task."""
    ids = [scenario.task_id for scenario in scenarios_of(case.scenario.kind) if "_" in scenario.task_id]
    names = {*TELL_TALES, *ids, *(fault.task_id.lower() for fault in case.faults)}
    for place, text in _readable(case):
        words = " ".join(set(text.split()))  # far fewer, since logs repeat themselves
        plain = words.lower().replace(_SYSTEMDS_OWN, "").replace("-", "_")
        for name in sorted(name for name in names if name in plain):
            if re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", plain):
                yield f"{name} can be read in {place}"


def files_on_disk(host: Host) -> Iterator[tuple[str, Inode]]:
    """/proc is slow to walk, and only restates the processes."""
    for name, _ in host.fs.listdir("/"):
        if name != "proc":
            yield from host.fs.walk(f"/{name}")


def _readable(case: Case) -> Iterator[tuple[str, str]]:
    incident, first, expert = case.incident, case.start.seen, case.expert
    # The rules that follow the page list every cause and verdict.
    yield (
        "the page",
        "\n".join([incident.briefing.partition("\n\n")[0], first.output, *first.available_services]),
    )
    steps = zip(expert.actions[:-1], expert.outputs, strict=False)
    yield "what the expert saw", "\n".join(text for action, text in steps if not isinstance(action, Diagnose))
    machine = getattr(incident, "station", incident.world)
    if isinstance(machine, Host):
        files = (
            f"{path}\n{node.target}\n{node.data.decode(errors='replace')}"
            for path, node in files_on_disk(machine)
        )
        yield "a file", "\n".join(files)
        yield (
            "the journal",
            "\n".join(f"{e.unit} {e.identifier} {e.message}" for e in machine.journal.entries()),
        )
        yield "a process", "\n".join(" ".join([p.user, p.unit, *p.argv]) for p in machine.processes)
    if case.scenario.kind != "host":
        yield "a log", "\n".join(line.labelled for line in logs.lines(incident.world))
    if case.scenario.kind == "cluster":
        shell = open_shell(machine.fork())
        try:
            yield "an object", shell.run(_EVERY_OBJECT).output
        finally:
            shell.close()
