"""The same policies on both backends: doing nothing, the expert, the other repair and each wrong one."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Agent, Diagnose, Finish, Observation, Play, Setup
from oncall_env.evaluation.audit.case import Case
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import IN_PROCESS, on_twin
from oncall_env.faults.fault import Fault


class Verdict(NamedTuple):
    solved: bool
    harmed: bool


class Policy(NamedTuple):
    name: str
    setup: Setup
    agent: Agent


class Pair(NamedTuple):
    """One policy's episodes."""

    simulated: Transcript
    real: Transcript

    @property
    def agrees(self) -> bool:
        """An episode that met an error has no verdict to agree with."""
        simulated, real = self
        return bool(simulated.grade and real.grade) and verdict_of(simulated) == verdict_of(real)


def verdict_of(episode: Transcript) -> Verdict:
    return Verdict(episode.solved, bool(episode.grade and episode.grade.harmed))


def policies(setup: Setup) -> Iterator[Policy]:
    """Several faults at once have no other repair, and no wrong ones."""
    case = Case(setup)

    def do_nothing(first: Observation) -> Play[None]:
        yield Finish(verdict=case.scenario.verdict, summary="Nothing was done.")

    yield Policy("nothing", setup, do_nothing)
    yield Policy("expert", setup, expert)
    if isinstance(fault := case.scenario, Fault):
        yield Policy("other repair", setup, partial(_repair, fault, None))
        for name in fault.wrong_repairs(case.rounds[0].lead):
            yield Policy(f"wrong repair: {name}", setup, partial(_repair, fault, name))


def _repair(fault: Fault[Any, Any], wrong_repair: str | None, first: Observation) -> Play[None]:
    """Each backend's own output gives the pids and sizes in the repair."""
    lead = yield from fault.investigate((yield from fault.survey(first)))
    culprit, summary, cause = fault.finding(lead)
    yield Diagnose(root_cause_service=culprit, error_type=cause or fault.cause, explanation=summary)
    if wrong_repair is None:
        yield from fault.other_repair(lead)
    else:
        yield fault.attempt(fault.wrong_repairs(lead)[wrong_repair])
    yield Finish(verdict=fault.verdict, summary=summary)


def compare(chosen: Iterable[Policy], jobs: int) -> Iterator[Pair]:
    """In order, with so many guests at once."""
    transports = IN_PROCESS, on_twin()

    def play(policy: Policy) -> Pair:
        return Pair(*(Runner(policy.name, policy.agent, each).run(policy.setup) for each in transports))

    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(play, chosen)
    finally:
        pool.shutdown(cancel_futures=True)
