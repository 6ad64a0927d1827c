"""Proposing and vetting, until there are enough."""

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.agents.completions import Model
from oncall_env.common.protocol import Spec
from oncall_env.common.rng import stream
from oncall_env.evaluation.design.proposals import by_model, by_search
from oncall_env.evaluation.design.vetting import vet
from oncall_env.evaluation.design.weaknesses import Weaknesses
from oncall_env.tasks.catalogue import HeldOut
from oncall_env.tasks.specs import BadSpec, outermost_first

_TRIES_BY_SEARCH, _TRIES_BY_MODEL = 40, 5  # for each spec that is wanted


class Proposal(NamedTuple):
    kept: Spec | None
    account: str


def design(weaknesses: Weaknesses, count: int, seed: int, model: Model | None = None) -> Iterator[Proposal]:
    """It may give up with fewer than `count` kept. No two join the same faults."""
    rng, accounts, tried, kept = stream(seed, "design"), list[str](), set[str](), set[str]()
    for _ in range(count * (_TRIES_BY_MODEL if model else _TRIES_BY_SEARCH)):
        faults = "a proposal"
        try:
            spec = by_model(weaknesses, model, accounts) if model else by_search(weaknesses, rng)
            faults = "+".join(fault.task_id for fault in outermost_first(spec.faults, "train"))
            if faults in tried or spec.name.lower() in kept:
                raise BadSpec("its faults or its name have been proposed already")
            tried.add(faults)
            vet(spec)
        except (BadSpec, HeldOut) as objection:
            proposal = Proposal(None, f"Dropped {faults}: {objection}")
        else:
            kept.add(spec.name.lower())
            proposal = Proposal(spec, f"Kept {faults}")
        accounts.append(proposal.account)
        yield proposal
        if len(kept) == count:
            return
