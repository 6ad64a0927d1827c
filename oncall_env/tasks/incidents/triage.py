"""An incident in a graph of services, of which the agent sees only the logs."""

from oncall_env.causes import Cause
from oncall_env.cluster.provision.graph import build_graph
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import Streams
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Injection
from oncall_env.faults.triage.common.fault import Triage
from oncall_env.tasks.incidents.incident import ERROR_TYPES, Incident, InjectedFault

_RULES = f"""\
You are on call, and have only the logs: read_log and search_logs. The page names the service that users \
call. Find the service where the trouble starts; the loudest one is not always it. Some pages are false \
alarms. A diagnosis counts only if you have read the evidence for it.

Diagnose once, naming the service and one error_type of: {ERROR_TYPES}. For a false alarm both are none, \
which ends the episode. Otherwise go on to suggest_fix, in words: the first change that you name is tried on \
a copy of the system."""


def stage_for_triage(task: Triage, streams: Streams, difficulty: int) -> Incident[Cluster]:
    draw = streams.named(task.task_id)
    cast = task.cast(draw, difficulty)
    culprit, service_fault = cast.blueprints[cast.culprit], cast.service_fault
    if service_fault:
        cast.blueprints[cast.culprit] = culprit._replace(env=service_fault.env)
    cluster = build_graph(draw, cast.blueprints, difficulty)
    before = cluster.fork()
    cluster.advance(1)
    injected = InjectedFault(task.task_id, Cause.NONE, Injection("none", (), (), frozenset()))
    if service_fault:
        name = culprit.program.name
        service_fault.strike(cluster, draw, name)
        cluster.settle()
        injection = Injection(name, (), (), frozenset(), other_causes=service_fault.other_causes)
        injected = InjectedFault(service_fault.name, service_fault.cause, injection)
    cluster.advance(draw.randrange(2 * MINUTE, 5 * MINUTE))

    plan, page = cluster.plan, task.draw_page(streams.named(f"page of {task.task_id}"))
    text = page.text(plan.domain, f"service={plan.entry}", streams.named("page wording"))
    return Incident(task, streams.seed, f"{text}\n\n{_RULES}", cluster, before, cluster, (injected,))
