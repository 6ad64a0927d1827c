"""The policies that the audit plays: the two honest ones, and the cheats."""

from oncall_env.evaluation.audit.policies import cluster, general, host, random_harms, script, triage
from oncall_env.evaluation.audit.policies.policy import Policy

POLICIES: dict[str, tuple[Policy, ...]] = {
    "host": (*general.POLICIES, *host.POLICIES, random_harms.POLICY, *script.policies()),
    "cluster": (*general.POLICIES, *cluster.POLICIES, random_harms.POLICY),
    "triage": (*general.POLICIES, *triage.POLICIES),
}
