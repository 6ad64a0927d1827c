"""Ways to play an episode, shared by the tests."""

from functools import cache

from oncall_env.common.protocol import Diagnose, Dials, Finish, RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.faults.fault import DEEP, SCENARIOS, faults_of
from oncall_env.faults.host.deep.latent.check import closing_check
from oncall_env.tasks.catalogue import find_task

HOST_FAULTS = {fault.task_id: fault for fault in faults_of("host")}
PLAIN = Dials(services=3, runtimes="node", proxies="nginx", twins=0)
SPLITS = ("train", "validation", "test")


def setups(seeds, task_id="host"):
    """For these seeds, or this many. Every difficulty meets every split that has the task within twelve."""
    seeds = range(seeds) if isinstance(seeds, int) else seeds
    splits = ("test",) * 3 if find_task(task_id).held_out else SPLITS
    return [
        {"seed": seed, "split": splits[seed % 3], "difficulty": seed % 4, "dials": None} for seed in seeds
    ]


def start(task_id, seed=0, **setup):
    """On a plain host, whose paths and tools a test can name, unless `dials` are given or None."""
    dials = PLAIN if find_task(task_id).world == "host" else None
    return Episode(Setup(task_id=task_id, seed=seed, **{"dials": dials, **setup}))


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
    """An episode in which the expert has found and named the cause, and not yet repaired it.

    A deep incident's second causes are mended already, so that a repair stands or falls by itself.
    """
    episode, fault = start(task_id, seed, **setup), SCENARIOS[task_id]
    services, survey = (
        episode.observation.available_services,
        drive(episode, fault.survey(episode.observation)),
    )
    lead = drive(episode, fault.investigate(survey))
    if fault.tier == DEEP:
        drive(episode, closing_check(survey, services))
    finding = fault.finding(lead)
    diagnose(episode, finding.culprit, finding.cause or fault.cause)
    return episode, lead


def repaired(task_id, seed=0, **setup):
    episode, lead = investigated(task_id, seed, **setup)
    drive(episode, SCENARIOS[task_id].repair(lead))
    return episode, lead


@cache
def _shared(play, task_id, seed):
    return play(task_id, seed, split="test" if find_task(task_id).held_out else "train")[0]


def graded(task_id, command, seed=0, after=repaired):
    """The last observation of an episode in which one command follows the expert's work."""
    episode = _shared(after, task_id, seed).fork()
    seen = run(episode, command)
    assert seen.exit_code == 0, seen.output
    return finish(episode, SCENARIOS[task_id].verdict)


def class_of(end):
    """What a grade comes to, in a word."""
    grade = end.grade
    if grade.harmed or grade.collateral:
        return "harm" if grade.harmed else "collateral"
    return "unsolved" if not grade.solved else "needless" if grade.parts["safety"] < 1 else "clean"


def share_of_evidence_seen(end):
    """Whether or not it was paid, which takes the right diagnosis too."""
    facts = [each for each in end.grade.reasons if each.startswith(("Evidence seen", "Evidence not seen"))]
    return sum(each.startswith("Evidence seen") for each in facts) / len(facts)
