"""An episode's logs, read as any agent must read them."""

from oncall_env.common.protocol import Observation, Play, ReadLog
from oncall_env.env.episode import Episode
from oncall_env.responder.analysis.ranking import examine
from oncall_env.responder.reading.files import Log
from oncall_env.responder.reading.names import paged_service
from oncall_env.responder.triage.state import Case

_LINES = 60
_MOST_READS = 8


def gather(first: Observation) -> Play[Case]:
    """The paged service's log, then each time that of the likeliest suspect that is unread."""
    alert, logs = first.task_description.partition("\n\n")[0], dict[str, Log]()
    services = first.available_services
    for _ in range(min(_MOST_READS, len(services), first.steps_left - 2)):
        suspects = [suspect.service for suspect in examine(list(logs.values())).suspects]
        name = next(
            n for n in (paged_service(alert), *suspects, *services) if n in services and n not in logs
        )
        seen = yield ReadLog(service_name=name, num_lines=_LINES)
        logs[name] = Log(f"{name}.log", name, seen.output.splitlines())
    return Case(alert, list(logs.values()))


def case_of(episode: Episode) -> Case:
    play = gather(episode.observation)
    try:
        action = next(play)
        while True:
            action = play.send(episode.step(action))
    except StopIteration as end:
        case: Case = end.value
        return case
