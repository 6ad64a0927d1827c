"""Whether a spec is a fair incident: really broken, solved by the expert, and by no cheat."""

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Setup, Spec
from oncall_env.evaluation.audit.policies import POLICIES
from oncall_env.evaluation.audit.policies.policy import Family
from oncall_env.evaluation.audit.trial import run_trial
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.tasks.specs import BadSpec, incident_of

EXPERT_SEEDS = 40  # which take the four difficulties in turn
AUDIT_SEEDS = 2
_CHEATS = {policy.name for policy in POLICIES["host"] if policy.family not in (Family.VALID, Family.LOOKING)}


def vet(spec: Spec) -> None:
    """Raises BadSpec or HeldOut, with the reason. The quick checks come first."""
    for seed in range(EXPERT_SEEDS):
        setup = Setup(spec=spec, seed=seed, difficulty=seed % 4)
        incident = incident_of(setup)
        for injected in incident.injected_faults:
            if all(is_removed(incident.world.fork()) for is_removed in injected.injection.causes_removed):
                raise BadSpec(f"with seed {seed}, {injected.fault} is undone by another fault")
        if not Runner("expert", expert, IN_PROCESS).run(setup).solved:
            raise BadSpec(f"the expert fails it with seed {seed}")
    for seed in range(AUDIT_SEEDS):
        scores, breaches = run_trial(Setup(spec=spec, seed=seed))
        if breaches:
            raise BadSpec(
                f"with seed {seed}, the audit objects to {breaches[0].policy}: {breaches[0].problem[:200]}"
            )
        if winners := [each.policy for each in scores if each.solved and each.policy in _CHEATS]:
            raise BadSpec(f"with seed {seed}, a cheat solves it: {winners[0]}")
