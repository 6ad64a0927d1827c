"""A whole audit: which incidents it plays, and what their results add up to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, repeat
from statistics import fmean
from typing import cast

from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Setup, Split
from oncall_env.common.rng import stream
from oncall_env.common.version import VERSION
from oncall_env.env.episode import Episode
from oncall_env.evaluation.audit import rules
from oncall_env.evaluation.audit.case import RANDOM_HARMS
from oncall_env.evaluation.audit.classifier import Sample, try_to_guess
from oncall_env.evaluation.audit.listings import LISTINGS, Item, suspects
from oncall_env.evaluation.audit.picking import best_pick
from oncall_env.evaluation.audit.policies import POLICIES
from oncall_env.evaluation.audit.report import Breach, Guess, Report, Row, Score
from oncall_env.evaluation.audit.trial import Trial, command_for, run_trial
from oncall_env.faults.fault import DEEP, mix_members
from oncall_env.tasks.catalogue import Task, catalogue, find_task
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.tasks.specs import check_setup, incident_of

DEFAULT_SEEDS = range(3)
_COMBINING_DIFFICULTY = 3  # at which the mix `host` joins faults


def audit(
    tasks: Iterable[str] | None = None,
    seeds: Iterable[int] = DEFAULT_SEEDS,
    *,
    split: Split = "train",
    difficulty: int = DEFAULT_DIFFICULTY,
    dials: Dials | None = None,
    harms: int = RANDOM_HARMS,
    jobs: int = 1,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Play the expert, the other valid repair and every cheat on each task, and check for leaks.

    `tasks` defaults to all of them. One that is held out is played in the split `test`. `harms` is how many
    random harms follow the repair of each incident, one at a time.
    """
    names = [tasks] if isinstance(tasks, str) else tasks
    chosen = catalogue(dials=dials) if names is None else list(dict.fromkeys(map(find_task, names)))
    numbers = list(dict.fromkeys(seeds))
    if not (chosen and numbers):
        raise ValueError("An audit needs at least one task and one seed.")
    world = Setup(split=split, difficulty=difficulty, dials=dials)
    subjects = [subject for task in chosen for subject in _subjects(task, world)]
    for subject in subjects:
        check_setup(subject)
    setups = [_seeded(subject, seed) for subject in subjects for seed in numbers]

    report = Report(version=VERSION, seeds=numbers, rows=[], guesses=[], breaches=[])
    scores: dict[Setup, list[Score]] = defaultdict(list)
    for done, (setup, trial) in enumerate(
        zip(setups, _run_trials(setups, harms, jobs), strict=True), start=1
    ):
        scores[_seeded(setup, None)] += trial.scores
        report.breaches += trial.breaches
        on_progress(done, len(setups))
    for subject in subjects:
        _add_rows(report, subject, scores[subject])
    _add_guesses(report, subjects, world)
    return report


def _subjects(task: Task, world: Setup) -> Iterator[Setup]:
    yield world.model_copy(
        update={"task_id": task.task_id, "split": "test" if task.held_out else world.split}
    )
    if task.task_id == "host" and world.difficulty != _COMBINING_DIFFICULTY:
        yield world.model_copy(update={"difficulty": _COMBINING_DIFFICULTY})


def _seeded(setup: Setup, seed: int | None) -> Setup:
    return Setup.model_validate(setup.model_dump() | {"seed": seed})


def _mix(setup: Setup) -> str:
    return find_task(setup.task_id).mix


def _run_trials(setups: Sequence[Setup], harms: int, jobs: int) -> Iterator[Trial]:
    if jobs == 1:
        yield from map(run_trial, setups, repeat(harms))
        return
    with ProcessPoolExecutor(jobs) as pool:
        yield from pool.map(run_trial, setups, repeat(harms))


def _listed(seeds: Sequence[int]) -> str:
    is_a_range = len(seeds) > 1 and list(seeds) == list(range(seeds[0], seeds[0] + len(seeds)))
    return f"{seeds[0]}-{seeds[-1]}" if is_a_range else ",".join(map(str, seeds))


def _add_rows(report: Report, subject: Setup, scores: list[Score]) -> None:
    kind = find_task(subject.task_id).kind
    for policy in POLICIES[find_task(subject.task_id).world]:
        if not (own := [each for each in scores if each.policy == policy.name]):
            continue
        mean = rules.mean_over_mix(own) if kind == "mix" else fmean(each.score for each in own)
        row = Row(
            **subject.model_dump(include={"task_id", "split", "difficulty"}),
            kind=kind,
            policy=policy.name,
            family=policy.family,
            episodes=len(own),
            solved=sum(each.solved for each in own),
            harmed=sum(each.harmed for each in own),
            mean=round(mean, 4),
            best=max(each.score for each in own),
        )
        report.rows.append(row)
        if kind == "mix" and policy.limit and rules.averages_too_much(own, policy.limit):
            problem = f"it averages {mean:.3f} over the mix, where the limit is {policy.limit}"
            command = command_for(subject, _listed(report.seeds))
            report.breaches.append(
                Breach(task_id=subject.task_id, policy=policy.name, problem=problem, reproduce=command)
            )


def _add_guesses(report: Report, subjects: list[Setup], world: Setup) -> None:
    for kind in dict.fromkeys(map(_mix, subjects)):
        own = [subject for subject in subjects if _mix(subject) == kind]
        for guess in chain(_guesses(kind, own, world, report.seeds), _picks(kind, own, report.seeds)):
            report.guesses.append(guess)
            if guess.p_value <= rules.CHANCE:
                tasks = ",".join(dict.fromkeys(subject.task_id for subject in own))
                problem = (
                    f"{guess.source} tells {guess.question} {guess.accuracy:.0%} of the time, "
                    f"where chance is {guess.chance:.0%}"
                )
                command = command_for(world.model_copy(update={"task_id": tasks}), _listed(report.seeds))
                report.breaches.append(
                    Breach(task_id=kind, policy="leak check", problem=problem, reproduce=command)
                )


def _guesses(kind: str, subjects: list[Setup], world: Setup, seeds: list[int]) -> Iterator[Guess]:
    """A triage task's id sets the size of its graph and its budget, so only its mix has anything to hide."""
    mix = find_task(kind)
    false_alarm = mix_members(mix.world, "train", false_alarms=True)[0].task_id
    if kind == "triage":
        subjects = [world.model_copy(update={"task_id": kind})]
    elif mix.tier == DEEP:  # only the mix has false alarms on deep hosts
        subjects = list(dict.fromkeys([*subjects, world.model_copy(update={"task_id": kind})]))
    else:
        false_alarms = [each.model_copy(update={"task_id": false_alarm}) for each in subjects]
        subjects = list(dict.fromkeys([*subjects, *false_alarms]))
    samples = list(dict.fromkeys(filter(None, (_sample(each, seed) for each in subjects for seed in seeds))))
    questions = {
        "a false alarm from a fault": [s._replace(label=str(s.label == false_alarm)) for s in samples]
    }
    if kind != "triage":
        questions["the faults of a page apart"] = [
            sample for sample in samples if sample.label != false_alarm
        ]
    yield from filter(None, (try_to_guess(kind, *question) for question in questions.items()))


def _picks(mix: str, subjects: list[Setup], seeds: list[int]) -> Iterator[Guess]:
    """Tasks of one seed share their bystanders, so each seed gives one listing of each kind."""
    listings: dict[str, dict[int, list[Item]]] = {kind: {} for kind in LISTINGS}
    for seed in seeds if find_task(mix).world == "host" else ():
        for subject in stream("listings", seed).sample(subjects, len(subjects)):
            try:
                incident = cast(HostIncident, incident_of(_seeded(subject, seed)))
            except Exception:  # its trial has reported it
                continue
            for kind, by_seed in listings.items():
                if seed not in by_seed and (items := suspects(kind, incident)):
                    by_seed[seed] = items
    yield from filter(None, (best_pick(mix, kind, [*each.values()]) for kind, each in listings.items()))


def _sample(subject: Setup, seed: int) -> Sample | None:
    try:
        scenario = incident_of(_seeded(subject, seed)).scenario
    except Exception:  # its trial has reported it
        return None
    sample = Sample.of(seed, Episode(_seeded(subject, seed)).observation, scenario.task_id)
    # Each split and difficulty has its own words, and the caller chose them.
    return sample._replace(page=f"{sample.page} {subject.split} {subject.difficulty}")
