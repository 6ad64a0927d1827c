"""Ways to play an episode, shared by the tests."""

from oncall_env.common.protocol import Diagnose, Finish, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.faults.fault import SCENARIOS, faults_of
from oncall_env.tasks.catalogue import find_task

HOST_FAULTS = {fault.task_id: fault for fault in faults_of("host")}
SPLITS = ("train", "validation", "test")


def setups(seeds, task_id="host"):
    """For these seeds, or this many. Every difficulty meets every split that has the task within twelve."""
    seeds = range(seeds) if isinstance(seeds, int) else seeds
    splits = ("test",) * 3 if find_task(task_id).held_out else SPLITS
    return [{"seed": seed, "split": splits[seed % 3], "difficulty": seed % 4} for seed in seeds]


def start(task_id, seed=0, **setup):
    return Episode(Setup(task_id=task_id, seed=seed, **setup))


def drive(episode, play):
    """Play a generator to its end, and return what it returns."""
    try:
        action = next(play)
        while True:
            action = play.send(episode.step(action))
    except StopIteration as stop:
        return stop.value


def run(episode, command):
    return episode.step(RunCommand(command=command))


def finish(episode, verdict="fixed", summary="Done."):
    return episode.step(Finish(verdict=verdict, summary=summary))


def diagnose(episode, service, error_type):
    return episode.step(Diagnose(root_cause_service=service, error_type=error_type))


def investigated(task_id, seed=0, **setup):
    """An episode in which the expert has found and named the cause, and not yet repaired it."""
    episode, fault = start(task_id, seed, **setup), SCENARIOS[task_id]
    lead = drive(episode, fault.investigate(drive(episode, fault.survey(episode.observation))))
    finding = fault.finding(lead)
    diagnose(episode, finding.culprit, finding.cause or fault.cause)
    return episode, lead


def repaired(task_id, seed=0, **setup):
    episode, lead = investigated(task_id, seed, **setup)
    drive(episode, SCENARIOS[task_id].repair(lead))
    return episode, lead
